"""Who hears whom. Members take their places on a graph at random, unless it lists them."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, GetPydanticSchema, StrictInt, StrictStr

from abm.config.errors import BadKey, InputError, suggest
from abm.config.settings import Choice, Share

MOST_EDGES = 10_000_000


@dataclass
class Graphs:
    """Graphs on the same members. Node g × members + i is member i in graph g."""

    members: int
    reuse: int
    """How many replicate groups in a row use each graph."""
    starts: np.ndarray
    """Node n's neighbours, as member numbers, are neighbours[starts[n]:starts[n + 1]]."""
    neighbours: np.ndarray
    components: np.ndarray
    """The connected component of each node."""
    directed: bool = False
    """Whether a member may hear a neighbour who does not hear it. There is then only one graph."""

    @property
    def is_complete(self) -> bool:
        """Whether everyone hears everyone."""
        return self.neighbours.size == self.components.size * (self.members - 1)

    def reversed(self) -> "Graphs":
        """With those who hear a member as its neighbours."""
        if not self.directed:
            return self
        from scipy.sparse import csr_array

        heard = np.ones(self.neighbours.size, bool), self.neighbours, self.starts
        links = csr_array(heard, (self.members,) * 2).T.tocsr()
        starts, neighbours = links.indptr.astype(np.int64), links.indices.astype(np.int32)
        return replace(self, starts=starts, neighbours=neighbours)

    def edges(self, replicate: int) -> list[tuple[int, int]]:
        """The links in one replicate group. If it is directed, the first hears the second."""
        first = replicate // self.reuse * self.members
        return [
            (i, int(j))
            for i in range(self.members)
            for j in self.neighbours[self.starts[first + i] : self.starts[first + i + 1]]
            if i < j or self.directed
        ]


class Network(Choice):
    """A family of graphs."""

    family = "graph"
    fixed: ClassVar[bool] = False
    """Whether every replicate group has the same graph and the same places on it."""

    @property
    def one_way(self) -> bool:
        """Whether the second member of an edge hears the first, and not the first the second."""
        return False

    def mean_degree(self, members: int) -> float:
        """About how many neighbours a member has."""
        raise NotImplementedError

    def check(self, sizes: dict[str, int]) -> None:
        """Raise `BadKey` if no such graph fits cohorts of these sizes."""
        members = sum(sizes.values())
        if (edges := members * self.mean_degree(members) / 2) > MOST_EDGES:
            cure = "choose a sparser graph"
            raise BadKey("graph", f"has {edges:,.0f} edges, over {MOST_EDGES:,}; {cure}")

    def draw(self, sizes: dict[str, int], rng: np.random.Generator, count: int) -> list[Any]:
        """`count` arrays of edges, each (edges, 2)."""
        members = sum(sizes.values())
        return [self.one(members, rng) for _ in range(count)]

    def one(self, members: int, rng: np.random.Generator) -> np.ndarray:
        """One graph's edges."""
        raise NotImplementedError

    def graphs(
        self, sizes: dict[str, int], rng: np.random.Generator, replicates: int, reuse: int
    ) -> Graphs:
        """Enough graphs for these replicate groups."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        members, reuse = sum(sizes.values()), replicates if self.fixed else reuse
        drawn = self.draw(sizes, rng, -(-replicates // reuse))
        nodes = np.arange(members * len(drawn)).reshape(-1, members)
        places = nodes if self.fixed else rng.permuted(nodes, axis=1)
        pairs = np.concatenate([row[edges] for row, edges in zip(places, drawn, strict=True)])
        ends = (pairs[:, ::-1] if self.one_way else np.concatenate([pairs, pairs[:, ::-1]])).T
        links = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (nodes.size,) * 2).tocsr()
        _, components = connected_components(links, directed=False)
        neighbours = (links.indices % members).astype(np.int32)
        starts = links.indptr.astype(np.int64)
        return Graphs(members, reuse, starts, neighbours, components, self.one_way)


class Complete(Network):
    """Everyone hears everyone."""

    kind = "complete"
    fixed = True

    def mean_degree(self, members: int) -> float:
        return members - 1

    def graphs(
        self, sizes: dict[str, int], rng: np.random.Generator, replicates: int, reuse: int
    ) -> Graphs:
        members = sum(sizes.values())
        others = np.arange(members - 1, dtype=np.int32)
        neighbours = others + (others >= np.arange(members)[:, None])
        starts = np.arange(members + 1) * (members - 1)
        return Graphs(members, replicates, starts, neighbours.ravel(), np.zeros(members, np.int32))


class Cliques(Network):
    """Subgroups as equal in size as may be. A member hears all of its own, and nobody else."""

    kind = "cliques"
    groups: int = Field(default=3, ge=1, description="The number of subgroups.")

    def mean_degree(self, members: int) -> float:
        return max(members / self.groups - 1, 0)

    def check(self, sizes: dict[str, int]) -> None:
        if self.groups > (members := sum(sizes.values())):
            raise BadKey("groups", f"is {self.groups}, but there are only {members} members")
        super().check(sizes)

    def draw(self, sizes: dict[str, int], rng: np.random.Generator, count: int) -> list[Any]:
        cliques = np.array_split(np.arange(sum(sizes.values())), self.groups)
        pairs = [each[np.transpose(np.triu_indices(each.size, 1))] for each in cliques]
        return [np.concatenate(pairs)] * count


class Sparse(Network):
    """A graph with a set number of neighbours for each member, at least on average."""

    even: ClassVar[bool] = True
    degree: float = Field(default=4, gt=0, description="The mean number of neighbours.")

    def mean_degree(self, members: int) -> float:
        return self.degree

    def check(self, sizes: dict[str, int]) -> None:
        super().check(sizes)
        if self.even and self.degree % 2:
            raise BadKey("degree", f"must be an even whole number for a {self.kind} graph")
        if self.degree > (members := sum(sizes.values())) - 1:
            raise BadKey("degree", f"is {self.degree:g}; it must be below the {members} members")


def _edges_of(generator: str, rng: np.random.Generator, *arguments: float) -> np.ndarray:
    import networkx as nx

    graph = getattr(nx, generator)(*arguments, seed=int(rng.integers(2**63)))
    return np.array(list(graph.edges), dtype=int).reshape(-1, 2)


def _ring(members: int, degree: int) -> np.ndarray:
    steps, first = np.divmod(np.arange(members * (degree // 2)), members)
    return np.column_stack([first, (first + steps + 1) % members])


class Ring(Sparse):
    """A circle on which each member hears the nearest `degree`."""

    kind = "ring"
    degree: float = Field(default=2, gt=0, description="The number of neighbours.")

    def draw(self, sizes: dict[str, int], rng: np.random.Generator, count: int) -> list[Any]:
        return [_ring(sum(sizes.values()), int(self.degree))] * count


class Random(Sparse):
    """Each pair is linked by chance (Erdős and Rényi). It may come in several pieces."""

    kind = "random"
    even = False

    def one(self, members: int, rng: np.random.Generator) -> np.ndarray:
        return _edges_of("fast_gnp_random_graph", rng, members, self.degree / (members - 1))


class SmallWorld(Sparse):
    """A ring with some edges moved at random (Watts and Strogatz)."""

    kind = "small-world"
    rewiring: Share = Field(default=0.1, description="The chance that an edge is moved.")

    def one(self, members: int, rng: np.random.Generator) -> np.ndarray:
        """As networkx's, which takes longer to build than a whole cascade takes to run."""
        edges = _ring(members, int(self.degree))
        moved = np.flatnonzero(rng.random(len(edges)) < self.rewiring)
        degrees, changed = [int(self.degree)] * members, dict[tuple[int, int], bool]()

        def linked(first: int, second: int) -> bool:
            near = min((first - second) % members, (second - first) % members) <= self.degree / 2
            return changed.get((first, second), near)

        targets = []
        for (own, old), new in zip(
            edges[moved].tolist(), rng.integers(members, size=moved.size).tolist(), strict=True
        ):
            if degrees[own] == members - 1:
                targets.append(old)
                continue
            while linked(own, new):
                new = int(rng.random() * members)
            changed |= {(own, old): False, (old, own): False, (own, new): True, (new, own): True}
            degrees[old], degrees[new] = degrees[old] - 1, degrees[new] + 1
            targets.append(new)
        edges[moved, 1] = targets
        return edges


class ScaleFree(Sparse):
    """Each newcomer links to degree/2 members, favouring the well linked (Barabási and Albert)."""

    kind = "scale-free"

    def one(self, members: int, rng: np.random.Generator) -> np.ndarray:
        return _edges_of("barabasi_albert_graph", rng, members, int(self.degree) // 2)


class Geometric(Sparse):
    """Members in the unit square hear those within √(degree/πN); redrawn until connected."""

    kind = "geometric"
    even = False

    def draw(self, sizes: dict[str, int], rng: np.random.Generator, count: int) -> list[Any]:
        from abm.interaction.geometry import connected_pairs
        from abm.numerics.kernels import fresh_key

        members = sum(sizes.values())
        radius, tries = np.sqrt(self.degree / (np.pi * members)), max(100, 1_000_000 // members)
        found = []
        for _ in range(count):
            found.append(connected_pairs(fresh_key(rng), members, radius, tries))
            if len(found[-1]) < members - 1:
                raise InputError(
                    f"deliberation.network.degree: {tries:,} geometric graphs in a row of "
                    f"degree {self.degree:g} on {members:,} members were not connected; "
                    f"raise it to about {1.6 * np.log(members) + 2:.0f}"
                )
        return found


Edge = tuple[StrictInt | StrictStr, StrictInt | StrictStr]
# Editors see a file's name, which loading turns into edges before they are validated.
_OR_A_FILE = GetPydanticSchema(
    get_pydantic_json_schema=lambda edges, build: {"anyOf": [build(edges), {"type": "string"}]}
)


class Edges(Network):
    """The user's own graph."""

    kind = "edges"
    fixed = True

    edges: Annotated[tuple[Edge, ...], _OR_A_FILE] = Field(
        description='Pairs of members, by name ("experts.1") or by number in the file\'s order; '
        "or the name of a file with one pair a line."
    )
    first: int = Field(default=1, ge=0, le=1, description="The number of the first member.")
    directed: bool = Field(
        default=False, description="Whether a link runs one way: the second hears the first."
    )

    @property
    def one_way(self) -> bool:
        return self.directed

    def mean_degree(self, members: int) -> float:
        return 2 * len(self.edges) / members

    def check(self, sizes: dict[str, int]) -> None:
        self.draw(sizes, np.random.default_rng(0), 1)

    def draw(self, sizes: dict[str, int], rng: np.random.Generator, count: int) -> list[Any]:
        def names(cohorts: Any) -> list[str]:
            return [f"{name}.{i + 1}" for name in cohorts for i in range(sizes[name])]

        named = {name: place for place, name in enumerate(names(sorted(sizes)))}
        places: dict[int | str, int] = dict(named.items())
        places |= {number: named[name] for number, name in enumerate(names(sizes), self.first)}
        for pair in self.edges:
            if pair[0] in places and pair[1] in places and places[pair[0]] != places[pair[1]]:
                continue
            stray = next((end for end in pair if end not in places), None)
            if stray is None:
                problem = "links a member to itself; remove it"
            elif isinstance(stray, str):
                problem = f"names no member; {suggest(stray, named)}"
            else:
                problem = f"is outside members {self.first} to {len(named) - 1 + self.first}"
                problem += "; to count from 0, set first = 0" if stray == 0 else ""
            raise BadKey("edges", f"the edge {list(pair)} {problem}")
        return [
            np.array([[places[end] for end in pair] for pair in self.edges], int).reshape(-1, 2)
        ]
