"""Members who talk on a network before the group decides (Reina, Bose, Srivastava & Marshall)."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PlainValidator

from abm.config.settings import Settings, as_kind
from abm.interaction.networks import Complete, Network
from abm.rules import LogOdds

Update = Literal["weighted-bayes", "belief", "majority", "cascade"]


class Deliberation(Settings):
    """How opinions spread, and along which links."""

    heading = "[deliberation]"

    update: Annotated[Update, BeforeValidator(as_kind)] = Field(
        default="belief", description="How a member takes in what its neighbours think."
    )
    rounds: int = Field(default=100, ge=0, le=1_000_000, description="The most rounds of talk.")
    network: Annotated[Network, PlainValidator(Network.choose)] = Field(
        default_factory=Complete, description="Who hears whom."
    )

    def graph_reuse(self, trials: int) -> int:
        """How many replicate groups use each graph, which takes far longer to draw than to use."""
        return 1 if self.network.fixed else min(max(trials // 250, 1), 32)


class Consensus(LogOdds):
    """The majority of opinions after deliberation, which starts from y = h ln(a/(1-a)).

    The model supplies its pool, since that needs the network.
    """

    kind = "consensus"
    deliberates = True
