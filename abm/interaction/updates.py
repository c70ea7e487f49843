"""How a member takes in what its neighbours think (Reina, Bose, Srivastava & Marshall 2023)."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from abm.config.errors import InputError
from abm.config.kinds import is_built_in, overridden, owner
from abm.config.settings import Choice
from abm.interaction.learning import Learning
from abm.numerics.arrays import Array, Floats
from abm.pools import Pool
from abm.rules import Rule
from abm.sensors import Accuracy, Diffusion, Sensor

if TYPE_CHECKING:
    from abm.interaction.deliberation import Deliberation
    from abm.model import GroupModel
    from abm.scenario.definition import Scenario

_FORMING_A_VOTE = {"step", "sense", "believe", "report", "weigh", "vote"}


@dataclass
class Heard:
    """What members hear of their neighbours. Each array has an entry for each listener.

    Parameters
    ----------
    _rng
        The source of `luck`.
    yes, no
        How many hold each view.
    total
        The sum of their views.
    count
        How many were heard, with those who have no view. In turn, it is those who have voted.

    Examples
    --------
    >>> heard = abm.Heard(np.random.default_rng(1), *np.array([[2.0], [1.0], [0.8], [3.0]]))
    >>> (heard.yes - heard.no).tolist(), heard.luck.shape
    ([1.0], (1,))
    """

    _rng: np.random.Generator = field(repr=False)
    yes: Floats
    no: Floats
    total: Floats
    count: Floats

    def __post_init__(self) -> None:
        for values in (self.yes, self.no, self.total, self.count):
            values.flags.writeable = False  # they may be running sums

    @cached_property
    def luck(self) -> Floats:
        """A draw from 0 to 1 for each listener, for an update that acts by chance."""
        from abm.numerics import kernels

        return kernels.uniforms(kernels.fresh_key(self._rng), self.count.size)


class Update(Choice):
    """How a member's view answers to its neighbours' views, in either order of deliberation.

    A view is a number: yes above 0, no below, and none at 0. Members open with h ln(a/(1-a)).
    A subclass must give its `kind`, and define `view` so that it treats each entry by itself.

    Parameters
    ----------
    **fields
        Its keys, as in `update = { update = "KIND", KEY = 1 }`.

    Examples
    --------
    >>> class Outvoted(abm.Update):
    ...     kind = "outvoted"
    ...     def view(self, own, heard):
    ...         return np.where(heard.no > 0, -1.0, own)
    >>> scenario = {"members": {"all": {"count": 3, "accuracy": 1}}}
    >>> scenario["deliberation"] = {"update": "outvoted", "order": "in-turn"}
    >>> abm.run(scenario).rules["consensus"]["loss"]
    0.0
    """

    family = "update"
    orders: ClassVar[tuple[str, ...]] = ("together", "in-turn")
    """Those in which it has a meaning. The first is its default."""

    def view(self, own: Floats, heard: Heard) -> Array:
        """A member's new view, from its present one and what it hears."""
        raise NotImplementedError

    def check(self, scenario: "Scenario") -> None:
        """Raise `BadKey` or `ValueError` if it makes no sense in this scenario."""

    def pool(self, model: "GroupModel", rule: Rule, talk: "Deliberation") -> Pool:
        """The pool that plays out the deliberation."""
        from abm.interaction.talk import Talk
        from abm.interaction.turns import Turns

        if talk.in_turn:
            return Turns(model, self)
        graphs = model.this_life["graphs"]
        return Talk(model.replicates, graphs, self, talk.rounds, model.stream("talk"))

    def checked_view(self, own: Floats, heard: Heard) -> Floats:
        """Its `view`, with 0 for one that is only the rounding left when others cancel its own."""
        from abm.numerics.kernels import tidy_views

        views = np.asarray(self.view(own.copy(), heard))
        if views.shape == own.shape and views.dtype.kind in "if":
            views, valid = tidy_views(views.astype(float, copy=False), own)
            if valid:
                return views
        raise InputError(
            f"update '{self.kind}': `view` must give a number for each entry, above 0 for yes and "
            "below 0 for no; it gave NaN, truth values or another shape"
        )


class WeightedBayes(Update):
    """Adds its neighbours' views to its own."""

    kind = "weighted-bayes"

    def view(self, own: Floats, heard: Heard) -> Array:
        return own + heard.total


class Belief(Update):
    """Takes the mean of its own view and its neighbours'."""

    kind = "belief"

    def view(self, own: Floats, heard: Heard) -> Array:
        return (own + heard.total) / (1 + heard.count)


class LocalMajority(Update):
    """Takes the majority of its own and its neighbours' votes; a tie keeps its own."""

    kind = "majority"

    def view(self, own: Floats, heard: Heard) -> Array:
        return np.sign(1.5 * np.sign(own) + heard.yes - heard.no)


class Herding(Update):
    """Adds what the earlier votes reveal to its own evidence (Bikhchandani et al. 1992)."""

    kind = "herding"
    orders = ("in-turn",)

    def check(self, scenario: "Scenario") -> None:
        from abm.interaction.deliberation import Deliberation

        talk, refusal = Deliberation.of(scenario), f"cannot be '{self.kind}'"
        if talk and talk.network.kind != "complete":
            problem = "everyone must hear everyone, to know what each voter had heard"
            raise ValueError(f"{refusal}: {problem}; remove the network")
        for name, cohort in scenario.cohorts.items():
            own = type(cohort.sensor)
            unknown = f"{refusal}: nobody could tell what a vote of '{name}' reveals"
            lister = owner(own, "outcomes")
            if own.sense is not Accuracy.sense and (
                lister is Sensor or "sense" in overridden(own, lister)
            ):
                raise ValueError(f"{unknown}, as the {own.kind} sensor does not list its outcomes")
            if any(each.confidence_noise != 0 for each in cohort.in_every_case()):
                raise ValueError(f"{unknown}, given its confidence_noise; remove that")

    def pool(self, model: "GroupModel", rule: Rule, talk: "Deliberation") -> Pool:
        from abm.interaction.herding import Herd

        _refuse_what_it_would_ignore(self, model, {"weigh"})
        return Herd(model, rule)


class Cascade(Update):
    """Diffusion members decide at their own pace, and each decision pushes the neighbours."""

    kind = "cascade"
    orders = ("together",)

    def check(self, scenario: "Scenario") -> None:
        if reason := _against_a_cascade(scenario):
            raise ValueError(f"cannot be '{self.kind}': {reason}")

    def pool(self, model: "GroupModel", rule: Rule, talk: "Deliberation") -> Pool:
        from abm.interaction.cascade import CascadePool

        _refuse_what_it_would_ignore(self, model, _FORMING_A_VOTE)
        traits = [member.traits for member in model.members]
        return CascadePool(model.world, model.this_life["graphs"], traits, model.stream("cascade"))


def _against_a_cascade(scenario: "Scenario") -> str | None:
    for name, varied in scenario.cohorts.items():
        who = f"the {varied.sensor.kind} members of '{name}'"
        for cohort in varied.in_every_case():
            if not isinstance(cohort.sensor, Diffusion):
                return f"{who} do not gather evidence over time"
            if changed := overridden(type(cohort.sensor)):
                return f"it draws its own paths, and would ignore `{min(changed)}` of {who}"
            if cohort.follows_shared_cue != 0:
                return "following the shared cue takes no time"
            for key in ("non_decision_time", "confidence_delay"):
                if getattr(cohort.sensor, key) != 0:
                    return f"a decision is heard the instant that it is made; remove {name}'s {key}"
    if Learning.of(scenario):
        return "under [learning] members do not know the worth of their evidence"
    return None


def _refuse_what_it_would_ignore(update: Update, model: "GroupModel", methods: set[str]) -> None:
    """Its members decide inside compiled loops, which call none of these methods."""
    if type(update).view is not Update.view:
        raise InputError(f"update '{update.kind}': never calls `view`; subclass abm.Update instead")
    ignored = methods | {f"on_{method}" for method in methods}
    for own in {type(each) for each in (*model.members, *model.interactions)}:
        if not is_built_in(own) and (changed := overridden(own) & ignored):
            raise InputError(
                f"{model.setup.source}: deliberation.update: cannot be '{update.kind}': it forms "
                f"its own votes, and would ignore {own.__name__}.{min(changed)}; choose another"
            )
