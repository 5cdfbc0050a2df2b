"""All the steps of one data set, as the context in which each of them is merged."""

from runsift.digest import digest
from runsift.shards.merge.plan import SIZE_HINT, Context, Note
from runsift.shards.merge.profile import may_be_sanity_check, pool
from runsift.shards.merge.survey import Survey


class DataSet:
    def __init__(self, split: str, surveys: dict[int, Survey], stated_size: int | None) -> None:
        self.split, self.surveys = split, surveys
        self.pooled = pool(split, surveys, stated_size)
        self.profile_digest = digest(vars(self.pooled.profile))
        steps = sorted(surveys)
        worlds = [None, *(len(surveys[step].shape.lengths) for step in steps), None]
        self.neighbours = {step: (worlds[index], worlds[index + 2]) for index, step in enumerate(steps)}

    def context(self, step: int) -> Context:
        return Context(self.pooled.profile, *self.neighbours[step], may_be_sanity_check(self.split, step))

    def digest(self, step: int, with_neighbours: bool) -> str:
        """Changes whenever that part of the step's context does."""
        return f"{self.profile_digest} {self.neighbours[step]}" if with_neighbours else self.profile_digest

    def is_current(self, step: int, earlier_digest: str) -> bool:
        return earlier_digest in (self.digest(step, False), self.digest(step, True))

    def notes(self) -> list[Note]:
        """What is left open about the data set as a whole."""
        pooled, profile = self.pooled, self.pooled.profile
        notes = []
        if pooled.open_sizes and profile.size:
            count = profile.size - pooled.open_sizes[0]
            message = (
                f"Up to {count} of its {profile.size:,} lines may be the sampler's padding, but neither "
                f"descriptions nor values tell, so they are kept. {SIZE_HINT}"
            )
            # Descriptions that all differ most likely mean what they seem to: there is no padding.
            is_unlikely = all(survey.keys_are_distinct for survey in self.surveys.values())
            notes.append(Note(message, "info" if is_unlikely else "warning"))
        if pooled.contested:
            message = f"Its steps differ in length, and {profile.size:,} samples are taken as a whole pass."
            totals = {sum(survey.shape.lengths) for step, survey in self.surveys.items() if step}
            may_be_doubled = any(2 * total in totals for total in totals)
            notes.append(Note(f"{message} {SIZE_HINT}", "warning" if may_be_doubled else "info"))
        if profile.cyclic:
            message = "Its descriptions start over within every step, which is taken as part of the data set."
            notes.append(
                Note(f"{message} If those are passes, name shards.identity or shards.sizes.", "info")
            )
        return notes
