"""What Snakemake was asked to do. Nothing else reads its `workflow` object."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runsift.pipeline.plan import STAGES
from runsift.problems import UsageError
from runsift.settings import load

# The rules that write the files which can be targets.
_WRITERS = {".parquet": ("gather_tables", "compare_runs"), ".html": ("render_page",)}


@dataclass(frozen=True)
class Request:
    workflow: Any

    @property
    def is_main_process(self) -> bool:
        return bool(self.workflow.is_main_process)

    @property
    def is_graph(self) -> bool:
        """Options such as --rulegraph have no executor."""
        return not self.workflow.executor_plugin

    @property
    def executor(self) -> str:
        return str(self.workflow.executor_plugin.name)

    @property
    def is_dry(self) -> bool:
        return bool(self.workflow.dryrun or self.is_graph)

    @property
    def is_on_cluster(self) -> bool:
        # A dry run hides which executor was asked for, but only a cluster's comes with a number of nodes.
        workflow = self.workflow
        return bool(workflow.resource_settings.nodes if workflow.dryrun else not workflow.local_exec)

    @property
    def local_cores(self) -> int:
        return 0 if self.is_on_cluster else int(self.workflow.resource_settings.cores)

    @property
    def attempts(self) -> int:
        return 1 if self.is_dry else int(self.workflow.execution_settings.retries) + 1

    @property
    def uses_conda(self) -> bool:
        return any(method.name == "CONDA" for method in self.workflow.deployment_settings.deployment_method)

    @property
    def runs_jobs_here(self) -> bool:
        """On this host and in this environment: not in conda's, a container's or a `shell.prefix`'s."""
        is_local = not self.is_dry and self.executor == "local"
        has_prefix = self.workflow.globals["shell"]._process_prefix
        return is_local and not (self.workflow.deployment_settings.deployment_method or has_prefix)

    @property
    def forced(self) -> list[str]:
        """The rules that -F, -R or -f names, or whose files it does. A module's rules may have a prefix."""
        asked = self.workflow.dag_settings
        names = [str(name) for name in (*asked.forcerun, *(asked.targets if asked.forcetargets else ()))]
        names += [rule for name in names for rule in _WRITERS.get(Path(name).suffix, ())]
        return [rule for rule in STAGES if asked.forceall or any(name.endswith(rule) for name in names)]

    def as_typed(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """The config with names as the user wrote them, before Snakemake took them for numbers."""
        given = self.workflow.config_settings
        typed: dict[str, Any] = {}
        for path in given.configfiles:
            with suppress(UsageError):
                typed = load.merge(typed, load.read_file(Path(path)))
        typed = load.merge(typed, load.read_words(given.config_args or []))
        parsed = given.overwrite_config
        return {**config, **{k: typed[k] for k in typed if k in config and config[k] == parsed.get(k)}}
