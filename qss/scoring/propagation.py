"""What `reach.py` finds for one dataset, worked out for the whole mesh at once. A property test holds them equal."""

from functools import cached_property
from itertools import count

import numpy as np

from qss.lineage.graph import UNREACHED
from qss.model.arrays import Flags, Floats, Nodes
from qss.scoring import trust
from qss.scoring.failures import Failures, risk

_NOTHING = -np.inf  # no scored dataset, as against a risk of 0; it survives both decay and maximum
_SEARCHES_WORTH_A_PASS = 100


class Propagation:
    """Each array is by dataset unless it says otherwise, and is worked out when it is first needed."""

    def __init__(self, failures: Failures) -> None:
        self.failures = failures
        self._searches = count()

    @cached_property
    def upstream(self) -> Floats:
        largest, _ = self.largest_risks
        return trust.upstream_score(np.where(largest == _NOTHING, np.nan, largest))

    @cached_property
    def largest_risks(self) -> tuple[Floats, Nodes]:
        """The largest risk at each dataset, and whose it is. On a cycle, that may name the dataset itself."""
        failures, (largest, origins) = self.failures, self._of_whole_datasets()
        # A sum over checks cannot be carried hop by hop as a maximum can, so these have searches of their own.
        starts = {node: sorted({one.places for one in failures.on(node)}) for node in sorted(failures.narrowed)}
        hops = failures.columns.hops_from_each(
            [places for some in starts.values() for places in some], failures.max_hops
        )
        factors = np.append(np.power(failures.decay, np.arange(failures.max_hops + 1)), 0)
        for origin, some in starts.items():
            decayed = {places: factors.take(next(hops)) for places in some}
            risks = risk(failures.on(origin), [decayed[one.places] for one in failures.on(origin)])
            risks[origin] = 0
            larger = np.flatnonzero(risks > np.maximum(largest, 0))
            largest[larger], origins[larger] = risks[larger], origin
        return largest, origins

    @cached_property
    def below_a_block(self) -> Flags:
        """By place: a blocking failure arrives."""
        return np.asarray(self.failures.columns.graph.hops_from(self._blocking_places) != UNREACHED)

    @cached_property
    def blocked_places(self) -> Flags:
        """By place: a blocking failure arrives, or it is exposed to one."""
        flags = self.below_a_block.copy()
        for one in self.failures.exposed.values():
            flags[one.places] = True
        return flags

    @cached_property
    def blocked(self) -> Flags:
        flags = np.zeros_like(self.failures.blocking)
        flags[self.failures.columns.owner[self.blocked_places]] = True
        return flags

    @cached_property
    def below_a_narrowed_block(self) -> Flags:
        """Where a blocking failure that column maps may stop would arrive without them."""
        causes = [node for node in self.failures.narrowed if self.failures.blocking[node]]
        return np.asarray(self.failures.columns.tables.hops_from(causes) != UNREACHED)

    def nearest_blocker(self, dataset: int) -> int | None:
        columns, (nearest, hops) = self.failures.columns, self._nearest_blocks
        reached = [
            (hops[one], columns.owner[nearest[one]]) for one in columns.within(dataset) if hops[one] != UNREACHED
        ]
        return int(min(reached)[1]) if reached else None

    def is_worth_asking(self) -> bool:
        """Whether `upstream` is quicker than a search. Just after a change, the first few should not wait for it."""
        return "upstream" in vars(self) or next(self._searches) >= _SEARCHES_WORTH_A_PASS

    @cached_property
    def scored(self) -> Flags:
        return np.asarray(~np.isnan(self.failures.own))

    @cached_property
    def losing(self) -> int:
        """How many datasets have lost points. With `lowest_own`, it tells a search when it can stop."""
        return int(np.count_nonzero(self.failures.own < 100))

    @cached_property
    def lowest_own(self) -> float:
        return float(np.fmin.reduce(self.failures.own, initial=100))

    @cached_property
    def _blocking_places(self) -> Nodes:
        blockers = np.flatnonzero(self.failures.blocking).tolist()
        return np.array([place for node in blockers for place in self.failures.places_on(node, True)], dtype=np.intp)

    @cached_property
    def _nearest_blocks(self) -> tuple[Nodes, Nodes]:
        return self.failures.columns.graph.nearest_above(self._blocking_places)

    def _of_whole_datasets(self) -> tuple[Floats, Nodes]:
        """Each round carries risks one hop further, along all edges at once.

        A cycle must not return a dataset's failure to it. So each dataset offers its children the largest risk
        that it knows, with that risk's origin, and the largest of any other origin to fall back on. Returns the largest
        risk that each receives, and the origin of the largest that it was offered, which may be itself.
        """
        failures, graph = self.failures, self.failures.columns.tables
        size, parents, decay = graph.size, graph.upstream, failures.decay
        largest, largest_origin = np.full(size, _NOTHING), np.arange(size)
        if not len(parents):
            return largest, largest_origin
        starts = np.flatnonzero(np.diff(graph.downstream, prepend=-1))
        children, fan_in = graph.downstream[starts], np.diff(starts, append=len(parents))

        first = np.nan_to_num(trust.risk(failures.own, 0, decay), nan=_NOTHING)
        first[list(failures.narrowed)] = np.minimum(first[list(failures.narrowed)], 0)
        origin, second = np.arange(size), np.full(size, _NOTHING)
        own_risk = first[children]
        for _ in range(failures.max_hops):
            offers, origins = first[parents], origin[parents]
            top = np.maximum.reduceat(offers, starts)
            top_origin = np.minimum.reduceat(np.where(offers == top.repeat(fan_in), origins, size), starts)
            others = np.where(origins == top_origin.repeat(fan_in), second[parents], offers)
            runner_up = decay * np.maximum.reduceat(others, starts)
            received = np.where(top_origin == children, runner_up, decay * top)

            own_is_worse = (own_risk > received) | ((own_risk == received) & (children <= top_origin))
            first[children] = np.maximum(own_risk, received)
            origin[children] = np.where(own_is_worse, children, top_origin)
            second[children] = np.where(own_is_worse, received, np.maximum(own_risk, runner_up))
            largest[children], largest_origin[children] = received, top_origin
        return largest, largest_origin
