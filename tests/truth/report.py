"""The figures, the targets, and a story step by step."""

from collections.abc import Iterator, Sequence

from tests.truth.judge import Judgement, Observation
from tests.truth.story import Story
from tests.truth.truth import MUST_ALLOW, MUST_HOLD, State

_MOST_HELD = 0.01


def figures(judgement: Judgement) -> Iterator[str]:
    seen = judgement.observations
    tools = sorted({one.story.tool for one in seen})
    rows = [["held, of the datasets that are", "all", *tools]]
    for state in State:
        these = _in(seen, state)
        by_tool = [[one for one in these if one.story.tool == tool] for tool in tools]
        rows.append([state.value, *map(_held, [these, *by_tool])])
    yield from _aligned(rows)
    yield ""
    rows = [["held, by kind", "bad and caught", "sound and cleared"]]
    for tool, kind in sorted({_kind(one) for one in seen}):
        these = [one for one in seen if _kind(one) == (tool, kind)]
        rows.append([f"{tool} {kind}", _held(_in(these, *MUST_HOLD)), _held(_in(these, State.CLEARED))])
    yield from _aligned(rows)


def missed_targets(judgement: Judgement) -> Iterator[str]:
    """The share of sound tables is taken twice, so that those which no failure came near cannot dilute it."""
    seen = judgement.observations
    if allowed := sum(not one.answer.held for one in _in(seen, *MUST_HOLD)):
        yield f"{allowed} of {len(_in(seen, *MUST_HOLD))} datasets with a caught bad row were allowed"
    for state in MUST_ALLOW:
        these = _in(seen, state)
        if sum(one.answer.held for one in these) > _MOST_HELD * len(these):
            yield f"{_held(these)} were held that are {state.value}"
    if judgement.refusals:
        yield f"the files of {len(judgement.refusals)} steps were refused"


def step_by_step(story: Story, judgement: Judgement) -> Iterator[str]:
    for table in story.tables:
        made = f", {table.shape} of {' and '.join(table.parents)}" if table.parents else ""
        yield f"{table.name}: {table.kind}{made}" + (f", {table.test} test" if table.test else "")
    cells = {(one.number, one.table): _cell(one) for one in judgement.observations if one.story == story}
    names = [table.name for table in story.tables if table.kind != "ephemeral"]
    rows = [
        [f"{number:2} {step}", *(cells.get((number, name), "-") for name in names)]
        for number, step in enumerate(story.steps, start=1)
    ]
    yield from _aligned([[story.name, *names], *rows])


def _cell(one: Observation) -> str:
    return f"{one.state.name.lower()} {'HOLD' if one.answer.held else 'allow'}{' !!' if one.is_wrong else ''}"


def _kind(one: Observation) -> tuple[str, str]:
    return one.story.tool, one.story[one.table].kind


def _in(observations: Sequence[Observation], *states: State) -> list[Observation]:
    return [one for one in observations if one.state in states]


def _held(observations: Sequence[Observation]) -> str:
    held = sum(one.answer.held for one in observations)
    return f"{held} of {len(observations)} ({held / len(observations):.1%})" if observations else "-"


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
