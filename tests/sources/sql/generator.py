"""Seeded queries over `t` and `u`. Names are few, so aliases, columns, tables and keywords often collide."""

from random import Random

from tests.sources.sql.engines import TABLES

ALIASES = ["a", "b", "c", "d", "x", "y", "z", "day", "a_1"]
SCALARS = [
    "{} + {}",
    "({} - {})",
    "{} * {} % 5",
    "abs({})",
    "coalesce({}, {})",
    "nullif({}, {})",
    "greatest({}, {})",
    "cast({} as int)",
    "case when {} > {} then {} else 0 end",
    "case {} when 1 then {} when 2 then {} end",
]
CONDITIONS = ["{} > 1", "{} <= {}", "{} <> {}", "{} is not null", "{} in (1, 3, {})", "{} between 2 and {}"]
AGGREGATES = ["sum({})", "min({})", "max({})", "count(*)", "count(distinct {})", "sum({}) filter (where {} > 1)"]
WINDOWS = ["row_number()", "rank()", "sum({})", "count(*)", "lag({})", "first_value({})", "ntile(3)"]
JOINS = ["join", "join", "left join", "right join", "full join"]
SET_OPERATIONS = ["union all", "union all", "union all", "union", "intersect", "except"]
ENGINES_OWN = {
    "duckdb": {"aliases", "qualify", "all", "exclude", "distinct on", "lateral", "bare lateral", "::"},
    "postgres": {"distinct on", "lateral", "::"},
    "spark": {"aliases", "all", "::"},
    "trino": set(),
}
COLLECTING = {
    "duckdb": ["list({})[1]", "first({})", "arg_max({}, {})", "list({} order by {})[2]"],
    "postgres": ["(array_agg({}))[1]", "(array_agg({} order by {}))[2]"],
    "spark": ["any_value({})", "max_by({}, {})"],
    "trino": [],
}


class Generator:
    """All values are integers, so any name fits anywhere. Not every query is valid."""

    def __init__(self, seed, dialect):
        self._chance, self._own, self._collecting = Random(seed), ENGINES_OWN[dialect], COLLECTING[dialect]
        self._count = 0

    def statement(self):
        return self.query(2, {name: list(TABLES[name]) for name in "tu"}, [])[0]

    def query(self, depth, tables, outer, width=None):
        """Its text, and the names of its columns."""
        ctes = []
        while depth and len(ctes) < 2 and self._maybe(0.25):
            name, (sql, columns) = self._fresh("w"), self.query(depth - 1, tables, [])
            if self._maybe(0.2):
                columns = self._chance.sample(ALIASES, min(len(columns), len(ALIASES)))
                ctes.append(f"{name}({', '.join(columns)}) as ({sql})")
            else:
                ctes.append(f"{name} as ({sql})")
            tables = tables | {name: columns}
        prefix = f"with {', '.join(ctes)} " if ctes else ""
        if not self._maybe(0.15):
            sql, columns = self._select(depth, tables, outer, width)
            return prefix + sql, columns
        width = width or self._pick([1, 2, 3])
        branches = [self._select(max(depth - 1, 0), tables, outer, width) for _ in range(self._pick([2, 2, 3]))]
        sql = f"({branches[0][0]})" + "".join(f" {self._pick(SET_OPERATIONS)} ({one})" for one, _ in branches[1:])
        ending = self._pick(["", "", "", f" order by {width}", " order by 1 desc limit 5", " limit 7"])
        return prefix + sql + ending, branches[0][1]

    def _select(self, depth, tables, outer, width):
        source, own = self._from(depth, tables, outer)
        columns = self._references(own)
        grouped, window = self._maybe(0.25), self._maybe(0.1) and self._fresh("win")
        keys = [self._scalar(columns, 0.3) for _ in range(self._pick([0, 1, 1, 2]) * grouped)]
        items, names = self._star(own) if not (width or grouped) and self._maybe(0.25) else ([], [])
        aliases = []
        for at in range(width or self._pick([0, 1] if items else [2, 3, 4])):
            usable = columns + outer[:2] + (aliases * 2 if "aliases" in self._own else [])
            if grouped:
                item = keys[at] if at < len(keys) else self._aggregate(columns)
            else:
                item = self._value(depth, tables, usable, window)
            name = self._pick([one for one in ALIASES if one not in names] if self._maybe(0.95) else ALIASES)
            bare = item.removesuffix("::int").rpartition(".")[2]
            if bare.isidentifier() and bare not in names and self._maybe(0.6):
                name = bare
            elif not self._maybe(0.04):
                item = f"{item} as {name}"
                aliases.append(name)
            else:
                name = item.partition("(")[0] if item.partition("(")[0].isidentifier() else "unnamed"
            items.append(item)
            names.append(name)

        usable = columns + outer + (aliases if "aliases" in self._own and not grouped else [])
        distinct = self._pick([""] * 10 + ["distinct "])
        if not grouped and self._may("distinct on", 0.06):
            distinct = f"distinct on ({self._pick([*columns, *aliases, '1'])}) "
        sql = f"select {distinct}{', '.join(items)} from {source}"
        if self._maybe(0.3):
            sql += f" where {self._condition(depth, tables, usable)}"
        if keys:
            sql += f" group by {self._grouping(keys, names)}"
        if grouped and self._maybe(0.3):
            sql += f" having {self._aggregate(columns)} > 1"
        if window and not grouped:
            sql += f" window {window} as ({self._window(usable)})"
        if not grouped and self._may("qualify", 0.08):
            sql += f" qualify row_number() over {window or f'({self._window(usable)})'} < 3"
        if self._maybe(0.2):
            sortable = [*names, str(len(names)), "1"] + ([] if grouped or distinct else columns)
            sql += f" order by {self._pick(sortable)}{self._pick(['', ' desc', ' nulls first'])}"
        return sql + self._pick([""] * 8 + [" limit 5", " limit 6 offset 2"]), names

    def _from(self, depth, tables, outer):
        """Its text, and each table's alias with its columns."""
        sql, own = "", {}
        for _ in range(self._pick([1, 1, 1, 2, 2])):
            before, lateral = self._references(own), own and depth and self._may("lateral", 0.2)
            if lateral or (depth and self._maybe(0.4)):
                alias, (inner, columns) = self._fresh("s"), self.query(depth - 1, tables, before if lateral else outer)
                table = f"{'lateral ' if lateral and not self._may('bare lateral', 0.5) else ''}({inner}) as {alias}"
            else:
                name = self._pick([*tables, *list(tables)[2:] * 3])
                alias = name if name not in own and self._maybe(0.6) else self._fresh("s")
                table, columns = name if alias == name else f"{name} as {alias}", tables[name]
            shared = [one for one in columns if one in before]
            if not own:
                sql = table
            elif lateral or self._maybe(0.15):
                sql += f"{self._pick([',', ' cross join'])} {table}"
            elif shared and self._maybe(0.25):
                sql += f" {self._pick(JOINS)} {table} using ({self._pick(shared)})"
            else:
                left = self._pick([one for one in before if "." in one])
                sql += f" {self._pick(JOINS)} {table} on {left} = {alias}.{self._pick(columns)}"
            own[alias] = columns
        return sql, own

    def _references(self, own):
        every = [column for columns in own.values() for column in columns]
        qualified = [f"{alias}.{column}" for alias, columns in own.items() for column in columns]
        renamed = [f"{column}_1" for columns in own.values() for column in columns if columns.count(column) > 1]
        return qualified + [column for column in every if every.count(column) == 1] * 2 + renamed

    def _star(self, own):
        alias = self._pick(list(own))
        star, names = f"{alias}.*", list(own[alias])
        if self._maybe(0.8 if len(own) == 1 else 0.2):
            star, names = "*", [column for columns in own.values() for column in columns]
        if len(names) > 1 and self._may("exclude", 0.25):
            star += f" exclude ({names.pop(self._chance.randrange(len(names)))})"
        return [star], names[:6]

    def _value(self, depth, tables, columns, window):
        if self._maybe(0.5 if window else 0.12):
            return f"{self._fill(self._pick(WINDOWS), columns)} over {window or f'({self._window(columns)})'}"
        if depth and self._maybe(0.08):
            inner = self.query(depth - 1, tables, columns, width=2)[0]
            return f"(select max(m) from ({inner}) as {self._fresh('s')}(m, n))"
        return f"{self._pick(columns)}::int" if self._may("::", 0.08) else self._scalar(columns, 0.4)

    def _scalar(self, columns, share):
        if not self._maybe(share):
            return self._pick(columns)
        form = self._pick(SCALARS)
        return form.format(*(self._scalar(columns, share / 3) for _ in range(form.count("{}"))))

    def _aggregate(self, columns):
        return self._fill(self._pick(AGGREGATES + self._collecting), columns)

    def _condition(self, depth, tables, columns):
        if depth and self._maybe(0.3):
            test = self._pick(["exists", "not exists", f"{self._pick(columns)} in"])
            return f"{test} ({self.query(depth - 1, tables, columns, width=1 if test.endswith('in') else None)[0]})"
        return self._fill(self._pick(CONDITIONS), columns)

    def _window(self, columns):
        forms = ["partition by {} order by {}", "order by {}", "order by {} desc", "partition by {}", ""]
        return self._fill(self._pick([*forms, "order by {} rows between 1 preceding and current row"]), columns)

    def _grouping(self, keys, names):
        listed, positions = ", ".join(keys), ", ".join(str(at + 1) for at in range(len(keys)))
        forms = [listed, listed, positions, ", ".join(names[: len(keys)]), f"rollup ({listed})", f"cube ({listed})"]
        return self._pick(forms + ["all"] * 2 * ("all" in self._own))

    def _fill(self, form, columns):
        return form.format(*(self._pick(columns) for _ in range(form.count("{}"))))

    def _fresh(self, prefix):
        self._count += 1
        return f"{prefix}{self._count}"

    def _pick(self, choices):
        return self._chance.choice(choices)

    def _maybe(self, share):
        return self._chance.random() < share

    def _may(self, feature, share):
        return feature in self._own and self._maybe(share)
