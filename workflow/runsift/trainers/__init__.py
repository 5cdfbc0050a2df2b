"""What each training tool writes: one module a tool, mostly data. Importing it needs no polars or numpy."""

from runsift.trainers.recognition import Recognition, recognise
from runsift.trainers.registry import load_trainers, trainers_of
from runsift.trainers.trainer import Boundary, Sign, Trainer

__all__ = ["Boundary", "Recognition", "Sign", "Trainer", "load_trainers", "recognise", "trainers_of"]
