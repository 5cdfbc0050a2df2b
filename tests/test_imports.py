"""Imports go one way, so a stage's code is only what it uses."""

import ast
from graphlib import TopologicalSorter

from runsift import bundle


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            # Freshness follows `from` imports only.
            assert not any(alias.name.startswith("runsift") for alias in node.names), path
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, path
            package, *inner = node.module.split(".")
            if package == "runsift":
                yield from inner[:1] or (alias.name for alias in node.names)


def test_packages_import_each_other_without_a_cycle():
    graph = {}
    for path in bundle.PACKAGE.rglob("*.py"):
        name = path.relative_to(bundle.PACKAGE).parts[0].removesuffix(".py")
        graph.setdefault(name, set()).update(set(imported_by(path)) - {name})
    order = list(TopologicalSorter(graph).static_order())
    flow = ["logfiles", "formats", "trainers", "discovery", "pipeline", "cli"]
    assert sorted(flow, key=order.index) == flow
    for stage in ("diagnosis", "compare", "pages"):
        assert graph[stage].isdisjoint({"formats", "discovery", "shards", "curves", "metadata"}), stage
