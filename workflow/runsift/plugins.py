"""Finding and importing a user's own code, named as a `.py` file or as a module."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from runsift.digest import digest


def plugin_file(plugin: str) -> Path | None:
    """The source file, or None if there is none."""
    if plugin.endswith(".py"):
        return Path(plugin) if os.path.isfile(plugin) else None
    try:
        spec = importlib.util.find_spec(plugin)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def existing_plugins(plugins: list[str]) -> list[str]:
    """Each plug-in once, files by their absolute path. Raises ValueError for one that is missing."""
    found = [os.path.abspath(os.path.expanduser(p)) if p.endswith(".py") else p for p in plugins]
    for plugin in found:
        if plugin_file(plugin) is None:
            raise ValueError(f"there is no {'file' if plugin.endswith('.py') else 'module'} {plugin}.")
    return list(dict.fromkeys(found))


def import_plugin(plugin: str) -> ModuleType:
    if not plugin.endswith(".py"):
        return importlib.import_module(plugin)
    spec = importlib.util.spec_from_file_location(f"runsift_plugin_{digest(plugin)}", plugin)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
