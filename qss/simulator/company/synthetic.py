"""A random company: the SQL that builds each of its tables, and the columns that its teams happen to check.

docs/evaluation.md states the odds that are used here.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from random import Random

from qss.model.records import Edge
from qss.simulator.company.queries import NUMERIC, ROWS, Query, Role, Value, draw, new_value, volume
from qss.simulator.company.shapes import SHARES, ShapeName, make_shape

RATES = "reference.fx_rates"
UDF = "CREATE MACRO team_rounding(x) AS round(x, 2)"

_DOMAINS = ("sales", "lending", "risk", "aml", "reporting")
_FILTERS: dict[Role, str] = {
    "date": "{} > current_date - 26",
    "ratio": "{} < 2.6",
    "code": "CAST({} AS VARCHAR) NOT LIKE 'C10%'",
    "amount": "{} > 30",
}


@dataclass
class Model:
    name: str
    query: Query
    """As it is now: edits replace it."""
    parents: list[str] = field(default_factory=list)
    feedback: str | None = None
    """A table that is built later, so that this one reads its last version."""
    weekly: bool = False
    checked: list[str] = field(default_factory=list)

    @property
    def domain(self) -> str:
        return self.name.partition(".")[0]

    @property
    def inputs(self) -> list[str]:
        return [*self.parents, *filter(None, [self.feedback])]

    @property
    def columns(self) -> list[str]:
        return ["id", "loaded_at", *self.query.values]


class Company:
    def __init__(self, size: int, seed: int, shape: ShapeName | None = None) -> None:
        self.seed, self._chance = seed, Random(seed)
        self.shape = shape or self._chance.choices(list(SHARES), list(SHARES.values()))[0]
        layout = make_shape(self.shape, size - 1, self._chance)
        names = [f"{_DOMAINS[n * len(_DOMAINS) // (size - 1)]}.t{n}" for n in range(size - 1)]
        rate = Value("amount", f"0.8 + p0.id / 10 + 0.02 * {draw(str(seed))}")
        self.models = [Model(RATES, Query({"rate": rate}, ("range(4) AS p0(id)",)))]
        for number, parents in enumerate(layout.parents):
            feedback = names[layout.feedback[number]] if number in layout.feedback else None
            self.models.append(self._model(names[number], [self.models[one + 1] for one in parents], feedback))
        for model in self.models:
            if self._chance.random() < 0.8:
                model.checked = [name for name in model.columns if self._chance.random() < 0.7]

    @property
    def edges(self) -> list[Edge]:
        return [Edge(name, model.name) for model in self.models for name in model.inputs]

    def hops_from(self, sources: Collection[str]) -> dict[str, int]:
        """The distance of each table at or below these."""
        hops, edges, distance = dict.fromkeys(sources, 0), self.edges, 0
        while ring := {down for up, down in edges if up in hops} - hops.keys():
            hops |= dict.fromkeys(ring, distance := distance + 1)
        return hops

    def _model(self, name: str, parents: list[Model], feedback: str | None) -> Model:
        chance, number = self._chance, len(self.models)
        inputs, values = [parent.name for parent in parents], self._kept(parents)
        sources = [f"{inputs[0]} AS p0" if parents else f"range({2 * ROWS}) AS p0(id)"]
        sources += [f"LEFT JOIN {table} AS p{at} ON p{at}.id = p0.id" for at, table in enumerate(inputs) if at]
        roles = list(_FILTERS)
        for at, role in enumerate(chance.sample(roles, 2) if parents else roles * 2):
            has_nulls = role in NUMERIC and chance.random() < 0.3
            values[f"{role}_{number}_{at}"] = new_value(role, f"{self.seed}.{number}.{at}", has_nulls)
        if number == 1:
            sources.append(f"JOIN {RATES} AS fx ON fx.id = p0.id % 4")
            values["amount_eur"], inputs = Value("amount", f"(10 + 90 * {draw(f'{self.seed}e')}) * fx.rate"), [RATES]
        if feedback:
            sources.append(f"LEFT JOIN {feedback} AS later ON later.id = p0.id")
            values[f"last_score_{number}"] = Value("amount", "coalesce(later.score, 0)")
        score = chance.choice([sql for role, sql in values.values() if role in NUMERIC] or ["CAST(1 AS DOUBLE)"])
        values["score"] = Value("amount", f"team_rounding({score})" if chance.random() < 0.1 else score)

        filters = [] if parents else [f"p0.id < {volume(str(self.seed))}"]
        if parents and chance.random() < 0.2:
            column, (role, _) = chance.choice(list(parents[0].query.values.items()))
            filters.append(f"{_FILTERS[role].format(f'p0.{column}')} OR p0.id < {ROWS // 5}")
        query = Query(values, tuple(sources), tuple(filters), groups=bool(parents) and chance.random() < 0.1)
        return Model(name, query, inputs, feedback, weekly=bool(parents) and chance.random() < 0.1)

    def _kept(self, parents: list[Model]) -> dict[str, Value]:
        """The columns that a table takes from its parents."""
        kept: dict[str, Value] = {}
        for at, parent in enumerate(parents):
            for column, (role, _) in parent.query.values.items():
                if column != "score" and self._chance.random() < (0.3 if at else 0.7):
                    is_taxed = role == "amount" and self._chance.random() < 0.3
                    kept.setdefault(column, Value(role, f"p{at}.{column}" + " * 1.19" * is_taxed))
        return kept
