"""A run's per-example files: which they are, where each belongs, and its parts."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from runsift import formats, limits
from runsift.digest import digest
from runsift.formats.examples.columns import Columns
from runsift.formats.examples.paths import STEP, SUFFIX, PathFacts, facts_of, rule_for, stated_facts
from runsift.formats.examples.records import first_records
from runsift.formats.head import Head, read_head
from runsift.formats.readers import examples
from runsift.logfiles.listing import Listing
from runsift.problems import InputError, Problem
from runsift.settings import Settings
from runsift.shards.examples import harness, tables
from runsift.shards.examples.model import Part
from runsift.shards.files import key_refusal
from runsift.shards.model import Key


@dataclass
class Source:
    """What is known of a file that may hold examples."""

    # Its size and times when it was last looked at, and its kind then; None if it holds no examples.
    state: list[int] = field(default_factory=list)
    kind: examples.Kind | None = None
    first_id: str = ""
    # A fingerprint of all that its last reading depended on, and what that gave.
    read: str = ""
    keys: list[Key] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class ExampleSources:
    def __init__(self, listing: Listing, settings: Settings) -> None:
        self.listing, self.settings = listing, settings

    def candidates(self) -> list[str]:
        rules, folder = self.settings.shards.examples, self.listing.folder
        names = (
            name for name in self.listing.files if not name.startswith(("metric/", "batch_info/", "../"))
        )
        return [
            name
            for name in sorted(names)
            if (SUFFIX.search(name) and formats.may_hold_logs(name)) or rule_for(f"{folder}/{name}", rules)
        ]

    def look_at(self, name: str, source: Source) -> None:
        """Tell the file's kind if it has changed. The curves' stage reports one that will not open."""
        if source.state == (state := list(self.listing.files[name])):
            return
        try:
            head = self._head(name)
            source.kind = None if head.options.reader else examples.kind_of(head)
            if source.kind == "table" and facts_of(name).number is not None:
                columns = examples.examine(head)
                ids = columns.ids if isinstance(columns, Columns) else []
                source.first_id = digest([first_records(head, None)[0].get(column) for column in ids])
            source.state = state
        except OSError:
            source.kind = None

    def facts(self, sources: dict[str, Source]) -> dict[str, PathFacts]:
        """Numbers with no word are ranks if they count from 0 or 1 and the files begin with other ids."""
        found = {name: self._facts(name) for name, source in sources.items() if source.kind == "table"}
        alike = defaultdict(list)
        for name, facts in found.items():
            if facts.number is not None:
                alike[facts._replace(number=None)].append(name)
        for shared, names in alike.items():
            numbers = [found[name].number or 0 for name in names]
            differ = len({sources[name].first_id for name in names}) == len(names)
            are_ranks = shared.step is not None or (
                shared.rank is None and differ and max(numbers) <= len(names)
            )
            for name, number in zip(names, numbers, strict=True):
                found[name] = shared._replace(rank=number) if are_ranks else shared._replace(step=number)
        return found

    def read(
        self, name: str, kind: examples.Kind, facts: PathFacts | None
    ) -> tuple[list[tuple[Key, Part]], list[Problem]]:
        """Raises `InputError` or `OSError` for a file that cannot be read at all."""
        if facts:
            if (facts.rank or 0) >= limits.RANKS:
                raise InputError(f"at most {limits.RANKS:,} ranks are supported")
            parts, problems = tables.read_parts(self._head(name), name, facts)
        else:
            reader = harness.read_results if kind == "harness results" else harness.read_samples
            parts, problems = reader(self.listing.folder / name, name)
        refused = {key: refusal for key, _ in parts if (refusal := key_refusal(key))}
        problems += [Problem(name, refusal, "error") for refusal in sorted(set(refused.values()))]
        return [(key, part) for key, part in parts if key not in refused], problems

    def _head(self, name: str) -> Head:
        path = self.listing.folder / name
        options = formats.options_for(path, self.settings.curves, self.settings.shards.examples)
        return replace(read_head(path), options=options)

    def _facts(self, name: str) -> PathFacts:
        path = f"{self.listing.folder}/{name}"
        guessed = facts_of(name, self.listing.folder.name)
        top, _, rest = name.partition("/")
        if rest and STEP.search(top):
            # The folders of one model's checkpoints carry its name, which is no data set's.
            guessed = facts_of(rest)._replace(step=guessed.step, split=guessed.split)
        rule = rule_for(path, self.settings.shards.examples)
        return stated_facts(path, rule, guessed) if rule else guessed
