"""The floor: read every shard on two processes and do nothing with it. Prints the number of bytes."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def read_run(run: Path) -> int:
    total = 0
    for folder, _, names in os.walk(run / "metric"):
        for name in names:
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                total += len(file.read())
    return total


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        print(sum(pool.map(read_run, sorted(Path(sys.argv[1]).glob("*/runs/*")))))
