"""Train tiny models, some with a real fault, and keep only their curves: `SEED FILE.zip`.

The seed also draws each run's learning rate, size and length. This needs torch, transformers, accelerate,
lightning, keras, stable-baselines3, scikit-learn and catboost, which runsift itself does not.
"""

import argparse
import os
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

CURVE_FILES = ("trainer_state.json", "metrics.csv", "progress.csv", "training.csv", "*_error.tsv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("archive", type=Path)
    options = parser.parse_args()
    os.environ |= {"KERAS_BACKEND": "torch", "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    from benchmarks.trained import classic, hugging_face, keras_fit, lightning_fit, reinforcement

    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(options.archive, "w") as archive:
        for tool in (classic, keras_fit, lightning_fit, hugging_face, reinforcement):
            for number, recipe in enumerate(tool.RECIPES):
                name, began = f"{tool.NAME}-{number:02}-{recipe}", time.process_time()
                folder = Path(scratch, name)
                folder.mkdir()
                tool.train(recipe, np.random.default_rng([options.seed, *name.encode()]), folder)
                for file in sorted(file for pattern in CURVE_FILES for file in folder.rglob(pattern)):
                    entry = zipfile.ZipInfo(f"{name}/{file.name}")
                    archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
                print(f"{name}: {time.process_time() - began:.1f} s", flush=True)


if __name__ == "__main__":
    main()
