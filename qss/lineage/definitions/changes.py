"""Tells the changes in one job's versions from what differs between its runs anyway."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from qss.model.columns import WHOLE
from qss.model.definitions import Definition, DefinitionChange, Outline, Version

OutlineOf = Callable[[Definition], Outline]

REPEATS = 3
"""A literal that is new in this many builds in a row is a parameter. A switch between two queries that is made this
often is a job with several statements. Neither is a change."""
_NAMED_COLUMNS = 3
_LONGEST_TYPE = 60
"""A longer one, such as a struct, is left out of a description."""


class _Step(NamedTuple):
    """A version, with the one that it is compared with."""

    old: Definition
    new: Version
    parts: frozenset[str]
    """The columns whose SQL differs, and WHOLE if that of the rows does or may."""

    @property
    def switch(self) -> tuple[str | None, ...]:
        return self.old.digest, self.new.definition.digest, self.new.definition.template

    @property
    def only_in_literals(self) -> bool:
        new = self.new.definition
        return self.old.shape == new.shape and self.old.digest != new.digest and not _differ(self.old, new, "template")


def sql_changes(versions: Sequence[Version], outline_of: OutlineOf) -> Iterator[DefinitionChange]:
    steps = [_step(versions[:place], versions[place], outline_of) for place in range(1, len(versions))]
    switches = Counter(step.switch for step in steps if not _differ(step.old, step.new.definition, "template"))
    for step, parameters in zip(steps, _parameters(steps), strict=True):
        old, new, time = step.old, step.new.definition, step.new.first_at
        if _differ(old, new, "settings"):
            yield DefinitionChange("sql", time, (WHOLE,), "its configuration changed")
        elif _differ(old, new, "hidden"):
            yield DefinitionChange("sql", time, (WHOLE,), "its SQL changed")
        elif (parts := step.parts - parameters) and switches[step.switch] < REPEATS:
            yield _sql_change(time, parts, outline_of(old), outline_of(new))


def schema_changes(versions: Sequence[Version]) -> Iterator[DefinitionChange]:
    known: Mapping[str, str] = versions[0].definition.types or {}
    for version in versions[1:]:
        types = {name: kind or known.get(name, "") for name, kind in (version.definition.types or {}).items()}
        said = {name: f"{_called(name)} was removed" for name in known if name not in types}
        for name, kind in types.items():
            if name not in known:
                said[name] = f"{_called(name)} was added"
            elif known[name] and known[name].casefold() != kind.casefold():
                said[name] = f"{_called(name)} changed from {known[name]} to {kind}"
                if max(len(known[name]), len(kind)) > _LONGEST_TYPE:
                    said[name] = f"the type of {_called(name)} changed"
        if said:
            columns = (WHOLE,) if WHOLE in said else tuple(sorted(said))
            yield DefinitionChange("schema", version.first_at, columns, _some_of([*said.values()]))
        known = types


def _step(earlier: Sequence[Version], version: Version, outline_of: OutlineOf) -> _Step:
    old, new = earlier[-1].definition, version.definition
    if old.template is None and new.template is not None:  # results that came without their manifest say less
        last = next((one.definition for one in reversed(earlier) if one.definition.template), old)
        old = old._replace(hidden=last.hidden, settings=last.settings)
    like = _on_the_same_branch(earlier, new, outline_of) if new.branches else old
    return _Step(old, version, _differing_parts(like, new, outline_of))


def _on_the_same_branch(earlier: Sequence[Version], new: Definition, outline_of: OutlineOf) -> Definition:
    """What to compare a model with, whose SQL for a full build differs from that for an increment."""
    last, rows = earlier[-1].definition, outline_of(new).rows
    for old in (one.definition for one in reversed(earlier)):
        if _differ(old, last, "template"):
            break
        if old.shape == new.shape or (rows is not None and outline_of(old).rows == rows):
            return old
    return new if new.template is not None and new.template == last.template else last


def _differing_parts(old: Definition, new: Definition, outline_of: OutlineOf) -> frozenset[str]:
    if old.digest is None or new.digest is None:
        return frozenset([WHOLE] if _differ(old, new, "template") else [])
    if old.digest == new.digest:
        return frozenset()
    before, after = outline_of(old), outline_of(new)
    if before.rows is None or after.rows is None:
        return frozenset([WHOLE])
    columns = {name for name, _ in before.columns.items() ^ after.columns.items()}
    return frozenset(columns if before.rows == after.rows else {*columns, WHOLE})


def _parameters(steps: Sequence[_Step]) -> list[set[str]]:
    """For each step, the parts that hold a literal which is new in every build, such as a batch's number."""
    found = [set[str]() for _ in steps]
    for start in range(len(steps) - REPEATS + 1):
        some = steps[start : start + REPEATS]
        all_new = len({some[0].old.digest, *(step.new.definition.digest for step in some)}) > REPEATS
        each_once = all(step.new.first_at == step.new.last_at for step in some[:-1])
        if all_new and each_once and all(step.only_in_literals for step in some):
            for parts in found[start : start + REPEATS]:
                parts |= frozenset.intersection(*(step.parts for step in some))
    return found


def _differ(old: Definition, new: Definition, field: str) -> bool:
    one, other = getattr(old, field), getattr(new, field)
    return one is not None and other is not None and one != other


def _sql_change(time: datetime, parts: frozenset[str], before: Outline, after: Outline) -> DefinitionChange:
    if WHOLE in parts:
        is_outlined = before.rows is not None and after.rows is not None
        return DefinitionChange(
            "sql", time, (WHOLE,), "the SQL that picks its rows changed" if is_outlined else "its SQL changed"
        )
    columns = sorted(parts)
    edited = [name for name in columns if name in before.columns and name in after.columns]
    said = [f"the SQL of {_some_of(edited)} changed"] if edited else []
    said += [f"{name} was removed" for name in columns if name not in after.columns]
    said += [f"{name} was added" for name in columns if name not in before.columns]
    return DefinitionChange("sql", time, tuple(columns), _some_of(said))


def _called(key: str) -> str:
    return "a column with an unusual name" if key == WHOLE else key


def _some_of(items: Sequence[str]) -> str:
    more = len(items) - _NAMED_COLUMNS
    return ", ".join(items[:_NAMED_COLUMNS]) + (f" and {more:,} more" if more > 0 else "")
