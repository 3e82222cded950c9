"""The ranking of `qss coverage` again, naively: sets of names, and every column worked out anew at every step."""

from dataclasses import dataclass, field


@dataclass
class Plan:
    """A mesh. A column is (dataset, name)."""

    columns: dict = field(default_factory=dict)
    """By dataset. Those with none have unknown columns."""
    maps: dict = field(default_factory=dict)
    """By (input, output): the pairs of a column that is read and one that is fed or `*`; None for no map."""
    critical: set = field(default_factory=set)
    checks: dict = field(default_factory=dict)
    """By column: `unique`, `not_null` or `column_exists`."""

    def of(self, dataset):
        return [(dataset, name) for name in self.columns[dataset] or [None]]

    def weight(self, datasets):
        return sum(10 if dataset in self.critical else 1 for dataset in datasets)

    def fed_by(self, column):
        links = [((up, read), (down, fed)) for (up, down), pairs in self.maps.items() for read, fed in pairs or ()]
        found = {fed for read, fed in links if read == column}
        namesakes = {
            (dataset, column[1]) for dataset, name in found if name == "*" and column[1] in self.columns[dataset]
        }
        return (found | namesakes - {fed for _, fed in links}) - {column}

    def unmapped_readers(self, dataset):
        return {output for (source, output), pairs in self.maps.items() if source == dataset and pairs is None}

    def readers(self, dataset):
        return {output for source, output in self.maps if source == dataset}


def closure(starts, step):
    found = set(starts)
    while more := {other for one in found for other in step(one)} - found:
        found |= more
    return found


def reach(plan, column, stops):
    """The datasets that maps show it to reach, and the others that it may."""
    places = closure([column], lambda one: () if one in stops else plan.fed_by(one))
    passed = {dataset for dataset, name in places - stops if name != "*"}
    proven = {dataset for dataset, _ in places} | closure((one for one, name in places if name == "*"), plan.readers)
    return proven, closure((one for dataset in passed for one in plan.unmapped_readers(dataset)), plan.readers) - proven


def ranking(plan, among):
    every = {column for dataset in plan.columns for column in plan.of(dataset)}
    stops = {column for column, kind in plan.checks.items() if kind == "unique"}
    left = {one for one in every if one[0] in among and plan.checks.get(one) not in ("unique", "not_null")}
    unmapped = {output for (_, output), pairs in plan.maps.items() if pairs is None}
    fed = {other for one in every for other in plan.fed_by(one)}
    origins = (one for one in every if one not in fed or one[0] in unmapped)
    lowered = every - closure(origins, lambda one: () if one in stops else plan.fed_by(one) & every)
    credited = {dataset: set() for dataset in plan.columns}

    def made_from(column):
        by_table = (other for reader in plan.unmapped_readers(column[0]) for other in plan.of(reader))
        return (plan.fed_by(column) & every).union(by_table)

    def tenths(column):
        proven, assumed = reach(plan, column, stops)
        less = proven | assumed if column in lowered else assumed & credited[column[0]]
        return 10 * plan.weight((proven | assumed) - less) + plan.weight(less)

    while left:
        best = min(left, key=lambda one: (-tenths(one), one))
        proven, assumed = reach(plan, best, stops)
        yield *best, len(proven | assumed), tenths(best) / 10, bool(assumed)
        left.remove(best)
        stops.add(best)
        credited[best[0]] |= set() if best in lowered else assumed
        lowered |= closure(made_from(best), made_from)
