"""All the steps of one data set, as the context in which each of them is merged."""

from runsift.digest import digest
from runsift.shards.merge.plan import SIZE_HINT, Context, Note
from runsift.shards.merge.profile import SiblingEvaluations, may_be_sanity_check, pool
from runsift.shards.merge.survey import Survey


class DataSet:
    def __init__(
        self, split: str, surveys: dict[int, Survey], stated_size: int | None, beside: SiblingEvaluations
    ) -> None:
        self.split, self.surveys, self.beside = split, surveys, beside
        self.pooled = pool(split, surveys, stated_size, beside)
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
        if self.beside.may_be_cut and profile.size and not profile.size_is_stated:
            message = (
                f"Its only evaluation is taken as whole at {profile.size:,} samples; no line marks an end."
            )
            notes.append(Note(f"{message} {SIZE_HINT}", "info"))
        if self.beside.world and not profile.size_is_stated:
            message = f"The sanity check or another data set has {self.beside.world} ranks, and it has fewer."
            notes.append(Note(f"{message} It is taken as incomplete. {SIZE_HINT}", "info"))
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
