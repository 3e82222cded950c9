"""A random company: the SQL that builds each of its tables, and the checks that its teams happen to have.

docs/evaluation.md states the odds that are used here.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any, Literal

from qss.simulator.shapes import SHARES, ShapeName, make_shape
from qss.simulator.tables import Expect, Table, between, filled, rows, table, total, unique

Role = Literal["date", "ratio", "code", "amount"]

RATES = "reference.fx_rates"
UDF = "CREATE MACRO team_rounding(x) AS round(x, 2)"

_ROWS = 200
_DOMAINS = ("sales", "lending", "risk", "aml", "reporting")
_FIRST_NIGHT = datetime(2026, 1, 5, 1, tzinfo=UTC)
_NEW_VALUES: dict[Role, str] = {
    "date": "DATE '2026-01-01' + CAST(({id} * 7 + {{night}} + {salt}) % 28 AS INTEGER)",
    "ratio": "0.7 + ({id} * 37 + {{night}} * 13 + {salt}) % 101 / 100.0",
    "code": "'C' || CAST(1000 + ({id} * 11 + {{night}} + {salt}) % 900 AS VARCHAR)",
    "amount": "10.0 + ({id} * 53 + {{night}} * 17 + {salt}) % 500",
}
_FILTERS: dict[Role, str] = {
    "date": "{} >= DATE '2026-01-03'",
    "ratio": "{} < 2.6",
    "code": "CAST({} AS VARCHAR) NOT LIKE 'C10%'",
    "amount": "{} > 30",
}


@dataclass
class Model:
    name: str
    sql: str
    """With `{night}` and `{now}` to fill in."""
    columns: dict[str, Role]
    parents: list[str] = field(default_factory=list)
    feedback: str | None = None
    weekly: bool = False
    """It is not built on the night of the fault."""
    checked: list[str] = field(default_factory=list)

    @property
    def domain(self) -> str:
        return self.name.partition(".")[0]


class Company:
    def __init__(self, size: int, seed: int, shape: ShapeName | None = None) -> None:
        self._chance = Random(seed)
        self.shape = shape or self._chance.choices(list(SHARES), list(SHARES.values()))[0]
        layout = make_shape(self.shape, size - 1, self._chance)
        names = [f"{_DOMAINS[n * len(_DOMAINS) // (size - 1)]}.t{n}" for n in range(size - 1)]
        rates = "SELECT i AS id, {now} AS loaded_at, 0.8 + i / 10.0 + {night} / 100.0 AS rate FROM range(4) t(i)"
        self.models = [Model(RATES, rates, {"rate": "amount"})]
        for number, parents in enumerate(layout.parents):
            feedback = names[layout.feedback[number]] if number in layout.feedback else None
            self.models.append(self._model(names[number], [self.models[one + 1] for one in parents], feedback))
        for model in self.models:
            if self._chance.random() < 0.8:
                model.checked = [name for name in ("id", "loaded_at", *model.columns) if self._chance.random() < 0.7]

    def time_of(self, model: Model, night: int) -> datetime:
        """When it is built. It is checked a minute later."""
        return _FIRST_NIGHT + timedelta(days=night, minutes=2 * self.models.index(model))

    def table(self, model: Model, night: int, usual: Any = None) -> Table:
        """Its team has set the bounds of its checks by `usual`, a DataFrame of an earlier night."""
        now = self.time_of(model, night).replace(tzinfo=None)
        sql = model.sql.format(night=night, now=f"TIMESTAMP '{now}'")
        if usual is None or not model.checked:
            return table(model.name, sql)
        checks = (_check(name, model.columns.get(name), usual[name], now) for name in model.checked)
        return table(model.name, sql, rows(len(usual) // 2), *filter(None, checks))

    def _model(self, name: str, parents: list[Model], feedback: str | None) -> Model:
        chance, number = self._chance, len(self.models)
        sources = [f"{parents[0].name} AS p0" if parents else f"range({_ROWS}) AS p0(id)"]
        picked: dict[str, tuple[Role, str]] = {}
        for at, parent in enumerate(parents):
            sources += [f"LEFT JOIN {parent.name} AS p{at} ON p{at}.id = p0.id"] * bool(at)
            for column, role in parent.columns.items():
                if column != "score" and chance.random() < (0.3 if at else 0.7):
                    picked.setdefault(
                        column, (role, f"p{at}.{column}" + " * 1.19" * (role == "amount" and chance.random() < 0.3))
                    )
        roles = list(_NEW_VALUES)
        for salt, role in enumerate(chance.sample(roles, 2) if parents else roles * 2):
            picked[f"{role}_{number}_{salt}"] = role, _NEW_VALUES[role].format(id="p0.id", salt=number + salt)
        inputs = [parent.name for parent in parents]
        if number == 1:
            sources.append(f"JOIN {RATES} AS fx ON fx.id = p0.id % 4")
            picked["amount_eur"], inputs = ("amount", "(10.0 + p0.id % 90) * fx.rate"), [RATES]
        if feedback:
            sources.append(f"LEFT JOIN {feedback} AS later ON later.id = p0.id")
            picked[f"last_score_{number}"] = "amount", "coalesce(later.score, 0)"
        numeric = [sql for role, sql in picked.values() if role in ("ratio", "amount")]
        score = chance.choice(numeric) if numeric else "1.0"
        picked["score"] = "amount", f"team_rounding({score})" if chance.random() < 0.1 else score

        where = ""
        if parents and chance.random() < 0.2:
            column, role = chance.choice(list(parents[0].columns.items()))
            where = f" WHERE {_FILTERS[role].format(f'p0.{column}')} OR p0.id < 40"
        groups = bool(parents) and chance.random() < 0.1
        values = [
            f"{'avg' if role in ('ratio', 'amount') else 'max'}({sql}) AS {column}" if groups else f"{sql} AS {column}"
            for column, (role, sql) in picked.items()
        ]
        key, grouping = ("p0.id % 100", " GROUP BY 1") if groups else ("p0.id", "")
        sql = f"SELECT {key} AS id, {{now}} AS loaded_at, {', '.join(values)} FROM {' '.join(sources)}{where}{grouping}"
        columns = {column: role for column, (role, _) in picked.items()}
        return Model(name, sql, columns, inputs, feedback, weekly=bool(parents) and chance.random() < 0.1)


def _check(column: str, role: Role | None, usual: Any, now: datetime) -> Expect | None:
    if column == "id":
        return unique(column)
    if column == "loaded_at":
        recent = {"column": column, "min_value": now - timedelta(hours=6)}
        return Expect("expect_column_max_to_be_between", recent, dimension="timeliness")
    if role == "date":
        return filled(column) if usual.notna().all() else None
    if role == "code":
        return Expect("expect_column_values_to_match_regex", {"column": column, "regex": r"^C\d{4}$"})
    if role == "ratio":
        return Expect("expect_column_mean_to_be_between", {"column": column, "min_value": 0.9, "max_value": 1.5})
    return between(column, 0, 5) if column == "rate" else total(column, 0, 2 * float(usual.sum()) or None)
