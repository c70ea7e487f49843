"""The seam between the model and whatever is added to it."""

from collections.abc import Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any, ClassVar, Self

from abm.config.settings import Choice, Settings, as_key
from abm.numerics.arrays import Floats
from abm.opinion import Opinion, Skill
from abm.pools import Pool
from abm.rules import Rule
from abm.views.page import Table, table_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.agents import Member
    from abm.experiments.run import RunResult
    from abm.model import GroupModel
    from abm.scenario.definition import Scenario

Summary = dict[str, Any]
"""An interaction's part of a run's JSON."""

_TAKEN = (
    *("format", "title", "seed", "trials", "rules", "model", "world", "loss", "members", "sweep"),
    *("tables", "baseline", "conclusion", "notes", "measures", "decision_times", "versions"),
)
"""The other keys of a scenario and of its results."""


class Component:
    """The places at which the model and its members ask what else should happen."""

    def obstacle(self, rule: Rule) -> str | None:
        """Why this rule's loss cannot be calculated. Return None only if no verdict is changed."""
        return "members interact"

    def begin_life(self, model: "GroupModel") -> None:
        """Called before the first decision of each life."""

    def before_votes(self, model: "GroupModel") -> None:
        """Called once `model.world` is drawn, and before anyone senses it."""

    def pool_for(self, model: "GroupModel", rule: Rule) -> Pool | None:
        """A pool to use in place of the rule's own."""
        return None

    def after_verdicts(self, model: "GroupModel") -> None:
        """Called once `model.verdicts` are priced."""

    def on_sense(self, member: "Member", opinion: Opinion) -> Opinion:
        """What becomes of the opinion that a member's sensor gave."""
        return opinion

    def on_known_skill(self, member: "Member", rule: Rule, skill: Skill) -> Skill:
        """What a member takes its skill to be."""
        return skill

    def on_believe(self, member: "Member", llr: Floats) -> Floats:
        """The confidence that a member feels."""
        return llr

    def on_report(self, member: "Member", llr: Floats) -> Floats:
        """The confidence that a member states, given what it feels."""
        return llr

    def on_weigh(self, member: "Member", rule: Rule, ballot: Floats) -> Floats:
        """What becomes of the ballot that a rule gave a member."""
        return ballot

    def fresh(self) -> Self:
        """Itself, or a copy for one model to use."""
        return self


class Interaction(Component, Choice):
    """Something that happens between members or between decisions, set by one scenario table.

    A subclass must give its `kind`, which names the table. Its fields are the table's keys, and
    become controls on the page. All the methods are optional. It is frozen, so keep what changes
    in `model.this_life` or `member.this_life`.

    Parameters
    ----------
    **fields
        The keys of its table.

    Examples
    --------
    >>> class Fatigue(abm.Interaction):
    ...     kind = "fatigue"
    ...     steps: int = 2
    ...     def after_verdicts(self, model):
    ...         for member in model.members:
    ...             member.become(accuracy=0)
    >>> scenario = {"members": {"lookout": {"accuracy": 1}}, "fatigue": {"steps": 4}}
    >>> abm.run(scenario).rules["majority"]["loss"]
    0.75
    """

    family = "interaction"
    steps: ClassVar[int]
    """How many decisions a group makes in its life: a constant or a field. Left out: one."""
    usual_rules: ClassVar[tuple[type[Rule], ...]] = ()
    """The rules to score if the scenario lists none. Left out: all the standard ones."""
    starter: ClassVar[dict[str, Any]] = {}
    """Values for its required keys, for when it is switched on in the page."""
    calculates: ClassVar[bool] = False
    """Whether its `summary` has something to say when nothing is sampled."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            if as_key(cls.kind) in _TAKEN:
                raise TypeError(f"{cls.__name__}: '{cls.kind}' is taken; choose another kind")
            cls.heading = f"[{cls.kind}]"

    @classmethod
    def of(cls, scenario: "Scenario") -> Self | None:
        """The scenario's table of this class, if it has one."""
        return next((each for each in scenario.tables.values() if isinstance(each, cls)), None)

    def check(self, scenario: "Scenario") -> None:
        """Raise `BadKey` if one of its keys makes no sense in this scenario."""

    def idle_keys(self, scenario: "Scenario") -> dict[str, str]:
        """Each of its keys that can have no effect in this scenario, and why."""
        return {}

    def extra_rules(self, rules: Sequence[Rule]) -> list[Rule]:
        """Rules to score besides these."""
        return []

    def summary(self, result: "RunResult") -> Summary:
        """Its part of the JSON, from `result.measures` or `result.rules`."""
        return {}

    def section(self, summary: Summary) -> list[str | Table]:
        """Its paragraphs and tables in a report. By default, a table of the summary's numbers."""
        table = table_of(self.kind, summary)
        return [table] if table.rows else []

    def plots(self, summary: Summary) -> "dict[str, Figure]":
        """Its plots in a report, by the names of their files. A figure's label is its caption."""
        return {}

    def columns(self, summary: Summary, rule: str) -> Summary:
        """Its cells in one rule's row of a sweep. By default, each number as `KIND.NAME`."""
        numbers = {name: x for name, x in summary.items() if not isinstance(x, dict | list)}
        return {f"{self.kind}.{name}": value for name, value in numbers.items()}

    def held(self, scenario: "Scenario") -> int:
        """About how many arrays it needs at once, which limits how long they may be."""
        return scenario.size

    def cost(self, scenario: "Scenario") -> float:
        """Roughly the time that it adds to a decision, in opinions of the `accuracy` sensor."""
        return 0.0

    def fresh(self) -> Self:
        copy = self.model_copy()
        # Or models would share a list in a private attribute.
        object.__setattr__(copy, "__pydantic_private__", deepcopy(self.__pydantic_private__))
        return copy

    def to_dict(self, resolved: bool = False) -> dict[str, Any]:
        return Settings.to_dict(self, resolved)  # the table's heading already names the kind
