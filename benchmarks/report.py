"""Results as Markdown tables."""

from collections.abc import Iterable, Sequence

from benchmarks.measure import Cost

SIDE_BY_SIDE = ("Work", "Beside", "runsift", "Peer", "Ratio", "Target", "runsift's peak", "Peer's peak")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row appears as soon as it is measured."""
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def judged(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"


def megabytes(cost: Cost) -> str:
    return f"{cost.peak_mb:,.0f} MB"


def faster(work: str, peer: str, ours: Cost, theirs: Cost, least: float) -> list[str]:
    ratio = theirs.seconds / ours.seconds
    return _row(
        work, peer, ours, theirs, f"{ratio:.2f}x as fast", judged(f"at least {least}x", ratio >= least)
    )


def slower(work: str, peer: str, ours: Cost, theirs: Cost, most: float | None = None) -> list[str]:
    ratio = ours.seconds / theirs.seconds
    target = "none" if most is None else judged(f"at most {most}x", ratio <= most)
    return _row(work, peer, ours, theirs, f"{ratio:.2f}x its time", target)


def _row(work: str, peer: str, ours: Cost, theirs: Cost, ratio: str, target: str) -> list[str]:
    times = f"{ours.seconds:.2f} s", f"{theirs.seconds:.2f} s"
    return [work, peer, *times, ratio, target, megabytes(ours), megabytes(theirs)]
