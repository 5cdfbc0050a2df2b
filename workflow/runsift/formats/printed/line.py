"""What one printed line says: its metrics, its counters and its stage."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from runsift.formats.printed import vocabulary as words
from runsift.formats.textlog.lines import PROGRESS_END, RANK, RANK_PREFIX, match_record

# Where a number stands in its line.
Span = tuple[int, int]

LONGEST_LINE = 8000
_FIELD = "\x01"
_NUMBER = (
    r"[-+]?(?:\d{1,3}(?:,\d{3})+(?![\d.]*\d)|\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
    r"|[-+]?(?i:nan|inf(?:inity)?)"
)
_WORD = r"[^\W\d][\w@/]*+(?:[.-][\w@/]++)*+(?:\([^\W\d][\w/]{0,20}\))?"
# `other` is what holds numbers but no value: COCO's table, a list, a clock or a date.
_TOKEN = re.compile(
    rf"""(?P<other>@\[.*|\[\ *(?:np\.float\d+\(|')?(?:{_NUMBER})\)?'?,(?!\d)[^\]:=]*\]
        |\d+(?::\d\d){{1,2}}(?![\d.]*e)(?:\.\d+)?|\d+(?:[.-]\d+){{2,}})
    |(?P<wrapper>(?:tensor|array|np\.float\d+)\()
    |(?P<number>{_NUMBER})(?!\d)
        (?:\ *(?:/|of\ )\ *(?P<total>\d[\d,]*\d|\d)(?![\d.]*\d))?
        (?:(?P<unit>\ ?(?:ms|s|secs?|seconds|mins?|[KMG]i?B|\w*/s(?:ec|tep)?|s/it)\b(?![:=])
        |(?<=\d)[A-Za-z]+\b)
        |(?![^\W\d]))
        %?(?:\ *\(\ *(?P<average>{_NUMBER})%?\ *\))?
    |(?P<word>{_WORD})
    |(?P<stop>[,;|\t{{}})\]]|\ -+\ |\.[. ]+|(?<=\w)\ \((?=\d+\.))
    |(?P<colon>[:=]\t*)""",
    re.VERBOSE,
)
_OTHER_DIGITS = re.compile(r"[^\D0-9]")
_SRUN = re.compile(r" {0,4}(\d{1,5}): (?= |\[|\d{4}-)")
_TQDM = re.compile(r"\d+%\|[^|]*\| *(\d+)/(\d+) \[[^,\]]*(?:, *[\d.?]+ ?\w+/\w+)?")
_KERAS = re.compile(r" *(\d+)/(\d+) (?:\[[=>.]+\]|━+|(?=- \d+m?s))")
_BRACKETED_PAIR = re.compile(r"\[ *(\d+), +(\d+)\]")
_ROUND = re.compile(r"\[(\d+)\]\t")
_TRIPLE = re.compile(r" *(\d+) ([a-z_]+) (-?\d+\.\d+(?:e[-+]?\d+)?|nan|inf) *")
_STATEMENT = re.compile(r"\s*[a-z_]+ = |\s\s+['\"]?[a-z_]+['\"]?: \S+$")
_MOST_WORDS = 5


@dataclass
class PrintedLine:
    values: dict[str, Span] = field(default_factory=dict)
    # The keys among them that name a loss or a score.
    metrics: set[str] = field(default_factory=set)
    # Any of `step`, `batch` (a counter that need not run through the epochs), `total`, `epoch` and `rank`.
    counters: dict[str, Span] = field(default_factory=dict)
    # The last stage that the line names.
    stage: str = ""
    # A progress bar, whose values stand only once it is full.
    is_bar: bool = False
    # Its values are averages over the batches so far.
    is_average: bool = False
    # It could as well be an assignment or a line of a config.
    is_statement: bool = False

    @property
    def has_axis(self) -> bool:
        return not self.counters.keys().isdisjoint(("step", "batch", "epoch"))

    @property
    def evaluates(self) -> bool:
        """Whether the line is about validation or testing alone."""
        return all(map(evaluates, self.metrics or [self.stage]))


def evaluates(key: str) -> bool:
    return any(not found[0].startswith("train") for found in words.STAGE.finditer(key.lower()))


def by_patterns(line: str, patterns: Sequence[re.Pattern[str]]) -> str:
    """A line that one of the user's patterns matches, rewritten so that `parse_line` takes it as it is."""
    for pattern in patterns:
        if found := pattern.search(line[:LONGEST_LINE]):
            groups = {name: text.strip() for name, text in found.groupdict().items() if text}
            if "key" in groups and "value" in groups:
                groups[re.sub(r"\s+", "_", groups.pop("key"))] = groups.pop("value")
            return "".join(f"{_FIELD}{name} {text}" for name, text in groups.items())
    return line


def parse_line(text: str) -> PrintedLine | None:
    """None if the line says nothing about curves. Lines that differ only in their numbers parse alike."""
    if len(text) > LONGEST_LINE:
        return None
    text = text if text.isascii() else _OTHER_DIGITS.sub("?", text)
    if text.startswith(_FIELD):
        return _rewritten(text)
    line = PrintedLine()
    start = _skip_prefix(text, line)
    if triple := _TRIPLE.fullmatch(text, start):
        line.counters["step"], line.values[triple[2]] = triple.span(1), triple.span(3)
        line.metrics = {key for key in line.values if words.SHORT_METRIC.fullmatch(key) or _is_metric(key)}
        return line
    if words.SOURCE_CODE.match(text, start) or len(set(words.CONFIG.findall(text.lower()))) > 1:
        return None
    line.is_statement = bool(_STATEMENT.match(text, start))
    return line if _Parser(_without_bar(text, start, line), start, line).parse() else None


def _rewritten(text: str) -> PrintedLine:
    line = PrintedLine()
    for found in re.finditer(rf"{_FIELD}(\S+) ({_NUMBER})(?={_FIELD}|$)", text):
        (line.counters if found[1] in ("step", "epoch", "rank") else line.values)[found[1]] = found.span(2)
    line.metrics = set(line.values)
    return line


def _skip_prefix(text: str, line: PrintedLine) -> int:
    """Where the message begins, after a finished bar, a launcher's label and a logger's prefix."""
    start = 0
    while (bar := PROGRESS_END.search(text, start)) and text[bar.end() :].strip():
        start = bar.end()
    while label := RANK_PREFIX.match(text, start) or _SRUN.match(text, start):
        line.counters["rank"], start = label.span(label.lastindex or 0), label.end()
    if record := match_record(text[start:].lstrip()):
        message, logger = record["message"] or "", record.get("logger") or ""
        if rank := re.compile(r"\brank[ :=]{0,2}(\d+)").search(text, start, len(text) - len(message)):
            line.counters["rank"] = rank.span(1)
        start = len(text) - len(message)
        if words.STAGE.fullmatch(logger):
            line.stage = logger
    if label := RANK.match(text, start):
        line.counters["rank"], start = label.span(1), label.end()
    return start


def _without_bar(text: str, start: int, line: PrintedLine) -> str:
    """Takes the counters that are drawn and not named, and blanks them out."""
    if found := _TQDM.search(text, start) or _KERAS.match(text, start):
        line.is_bar = True
        line.counters |= {"batch": found.span(1), "total": found.span(2)}
    elif found := _BRACKETED_PAIR.match(text, start):
        line.counters |= {"epoch": found.span(1), "batch": found.span(2)}
    elif found := _ROUND.match(text, start):
        line.counters["step"] = found.span(1)
    else:
        return text
    return text[: found.start()] + "|" * len(found[0]) + text[found.end() :]


def _is_metric(name: str) -> bool:
    return bool(words.METRIC.search(name)) and not words.SETTING.search(name)


def _may_be_a_value(name: str, token: re.Match[str]) -> bool:
    """For a name that is no metric's. Whole numbers are mostly counts and labels."""
    if token["total"] or words.COUNT.search(name):
        return False
    return not token["number"].replace(",", "").isdigit() or bool(words.OPTIMISER.search(name))


class _Parser:
    """Goes through a line's words and numbers. The words since the last punctuation name a number."""

    def __init__(self, text: str, start: int, line: PrintedLine) -> None:
        self.text, self.start, self.line = text, start, line
        self.name: list[str] = []
        self.plural_step: Span | None = None
        self.averages: dict[str, Span] = {}
        # The metric in `Loss at step 10: 0.5`.
        self.subject: list[str] = []
        # The stage of the latest key that has one.
        self.key_stage = ""
        self.is_about_a_sample = False

    def parse(self) -> bool:
        after_colon = False
        for token in _TOKEN.finditer(self.text, self.start):
            if word := token["word"]:
                if not self.line.metrics and words.RECAP.match(word.lower()):
                    return False
                self._end_name(after_colon)
                self.name.append(word)
            elif token["number"]:
                self._number(token)
                self.name = []
            else:
                self._end_name(token.lastgroup in ("stop", "other"))
            after_colon = token.lastgroup == "colon" or (after_colon and token.lastgroup == "wrapper")
        self._end_name(True)
        return self._finish()

    def _end_name(self, ends: bool) -> None:
        if ends:
            self._take_stage()
            self.name = []

    def _take_stage(self) -> None:
        """A stage that is a word of its own holds for the rest of the line; `val_loss` keeps its own."""
        for word in self.name:
            for part in re.split(r"[()]", word.lower()):
                if words.STAGE.fullmatch(part):
                    self.line.stage = part

    def _number(self, token: re.Match[str]) -> None:
        self.name, self.subject = self.name or self.subject, []
        name = re.sub(r"[\W_]+", " ", " ".join(self.name).lower()).strip()
        if token["unit"] or (words.TIMING.search(name) and not _is_metric(name)):
            return
        self._take_stage()
        self.is_about_a_sample |= bool(words.SAMPLE.fullmatch(name))
        if self._counter(name, token):
            self.subject = (
                self.name[:-2] if _is_metric(name) and self.name[-2:-1] in (["at"], ["after"]) else []
            )
        elif name and len(self.name) <= _MOST_WORDS:
            self._value(name, token)

    def _counter(self, name: str, token: re.Match[str]) -> bool:
        counters, span = self.line.counters, token.span("number")
        bare = words.STAGE.sub("", name).strip()
        is_whole = token["number"].replace(",", "").isdigit()
        if words.SETTING.search(bare.removesuffix("num updates").removesuffix("iter num")):
            kind = None
        elif words.EPOCH.search(bare):
            kind = "epoch"
        elif words.STEP.search(bare) or (name == "s" and token.start() == self.start + 2):
            kind = "step" if is_whole else None
        else:
            kind = self._unnamed_counter(name, bare, token) if is_whole else None
        if is_whole and words.PLURAL_STEP.fullmatch(bare):
            self.plural_step = span
            return True
        # A global step outranks a step within the epoch.
        if kind and (kind not in counters or name.startswith("global")):
            counters[kind] = span
            if kind != "epoch" and (kind == "step" or "step" not in counters):
                counters.pop("total", None)
                counters |= {"total": token.span("total")} if token["total"] else {}
        return kind is not None

    def _unnamed_counter(self, name: str, bare: str, token: re.Match[str]) -> str | None:
        """`[3/9]` counts batches, but a number before such a counter is the epoch: `[3/9][20/500]`."""
        if not bare and re.match(r"\]? *\[ *\d+ */", self.text[token.end() :]):
            return "epoch"
        return "batch" if words.BATCH.search(bare) or (not bare and token["total"]) else None

    def _value(self, name: str, token: re.Match[str]) -> None:
        line = self.line
        is_short = line.has_axis and bool(words.SHORT_METRIC.fullmatch(name))
        is_metric = is_short or _is_metric(name)
        if words.PROSE.search(name) or not (is_metric or _may_be_a_value(name, token)):
            return
        # In `8955/10000 (89.55%)` the share is the value.
        span = token.span("average" if token["total"] else "number")
        if (key := self._key(name, is_metric)) in line.values or span[0] < 0:
            return
        line.values[key] = span
        if token["average"] and not token["total"]:
            self.averages[key] = token.span("average")
        if is_metric:
            line.metrics.add(key)

    def _key(self, name: str, is_metric: bool) -> str:
        parts = [word.lower() if word.istitle() else word for word in self.name]
        if len(parts) > 1 and parts[-1] == "value":
            parts.pop()
        if own := words.STAGE.search(name):
            self.key_stage = own[0]
        elif self.line.stage and (is_metric or not words.OPTIMISER.search(name)):
            parts.insert(0, self.line.stage)
        elif self.key_stage and "_".join(parts) in self.line.values:
            # The second `acc` of `train_loss=0.6 acc=0.7 val_loss=0.5 acc=0.8`.
            parts.insert(0, self.key_stage)
        return "_".join(parts)

    def _finish(self) -> bool:
        line = self.line
        if self.is_about_a_sample and not line.has_axis:
            return False
        if self.plural_step and line.metrics:
            line.counters.setdefault("step", self.plural_step)
        # In `* Acc@1 74.5 (25.5)` the second number is the error.
        is_summary = self.text[self.start :].lstrip().startswith("*")
        if self.averages and not is_summary and (line.evaluates or not line.has_axis):
            line.values |= self.averages
            line.is_average = True
        if not line.metrics:
            return self._finish_without_metrics()
        # `precision: 16` is a setting.
        return line.has_axis or not all(self.text[slice(*line.values[key])].isdigit() for key in line.metrics)

    def _finish_without_metrics(self) -> bool:
        line = self.line
        line.values = {
            key: span
            for key, span in line.values.items()
            if key.count("_") < 3
            and (line.has_axis or words.LEARNING_RATE.fullmatch(key.lower().replace("_", " ")))
        }
        return not line.is_statement and bool(line.values or line.has_axis or evaluates(line.stage))
