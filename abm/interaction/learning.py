"""Members who start ignorant of their accuracy and learn it (Berend & Kontorovich)."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from abm.config.errors import BadKey
from abm.config.settings import Settings, as_kind
from abm.opinion import Skill
from abm.task import Values
from abm.world import Share


class Learning(Settings):
    """Each replicate group stays together for `steps` decisions and keeps score."""

    heading = "[learning]"

    steps: int = Field(ge=1, le=100_000, description="Decisions in the life of one group.")
    feedback: Annotated[Literal["truth", "verdict"], BeforeValidator(as_kind)] = Field(
        default="truth", description="What a vote is scored against."
    )
    feedback_rate: Share = Field(
        default=1.0, description="The share of decisions that give feedback."
    )
    forgetting: Share = Field(
        default=0.0, description="The share of a record that fades at each step."
    )
    drift: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="The sd of each step of a random walk in members' ability.",
    )
    prior_right: float = Field(default=2.0, ge=1e-6, le=1e6, description="α: imagined right votes.")
    prior_wrong: float = Field(default=1.0, ge=1e-6, le=1e6, description="β: imagined wrong votes.")

    @property
    def counts_whole_marks(self) -> bool:
        """Whether, after m steps, a record can only be one of 0 … m right of m."""
        return self.feedback == "truth" and self.feedback_rate == 1 and not self.forgetting

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if self.feedback == "verdict" and self.prior_right == self.prior_wrong:
            raise BadKey(
                "prior_right",
                "equals prior_wrong, so every weight starts at 0 and there is never a verdict "
                "to learn from; make it larger",
            )
        return self


@dataclass
class Record:
    """One member's score in each replicate group: k right of m seen."""

    learning: Learning
    right: Values
    seen: Values = 0.0

    def skill(self) -> Skill:
        """The accuracy (α + k)/(α + β + m), whose log-odds are ln((α + k)/(β + m - k))."""
        alpha, beta = self.learning.prior_right, self.learning.prior_wrong
        accuracy = (alpha + self.right) * (1 / (alpha + beta + self.seen))
        return Skill(accuracy, accuracy)

    def score(self, vote: Values, answer: Values, shown: Values) -> None:
        """`answer` runs from -1 to +1, so a tie gives half a mark; `shown` is 1 or 0."""
        from abm.numerics.kernels import keep_score

        kept = 1 - self.learning.forgetting
        keep_score(self.right, vote, answer, shown, kept)
        self.seen = kept * self.seen + shown
