"""`snakemake --logger runsift`: a progress bar and the errors on the terminal, and the rest in runsift's log.

Every Snakemake in this environment imports this module, so it loads runsift only when it is used.
"""

from logging import ERROR, LogRecord
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = False
    has_filter = True
    has_formatter = False
    needs_rulegraph = False

    def __post_init__(self) -> None:
        from runsift.pipeline.progress import Progress

        self._progress = Progress()
        self._receipts: dict[int, str] = {}
        self._has_failed_job = False

    def emit(self, record: LogRecord) -> None:
        from runsift.logbook import log

        fields: dict[str, Any] = vars(record)
        event = fields.get("event")
        if event == LogEvent.JOB_INFO:
            self._receipts[fields["jobid"]] = next(iter(fields["output"]), "")
            self._progress.start(self._receipts[fields["jobid"]])
        elif event == LogEvent.JOB_FINISHED:
            self._progress.finish(self._receipts.pop(fields["job_id"], ""))
        elif event == LogEvent.JOB_ERROR:
            self._has_failed_job = True
            self._progress.fail(self._receipts.pop(fields["jobid"], ""))

        text = self.format(record).strip()
        # A job says itself why it failed, and what Snakemake adds to that is for the log.
        is_about_a_job = (
            self._has_failed_job
            or event == LogEvent.GROUP_ERROR
            or fields.get("exception") == "RuleException"
        )
        if record.levelno >= ERROR and not is_about_a_job:
            log.error("%s", text)
        elif text and (self.common_settings.verbose or self.common_settings.printshellcmds):
            log.info("%s", text)
        elif text:
            log.debug("snakemake: %s", text)

    def close(self) -> None:
        self._progress.close()
        super().close()
