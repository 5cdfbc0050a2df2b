"""The results folder: where things are, how they are written, and their columns."""
