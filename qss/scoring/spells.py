"""From when to when a dataset's data was bad."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from qss.model.records import FAILING, Build, Result
from qss.scoring.judging import CurrentCheck
from qss.scoring.periods import EVER, NEVER, Period, is_table

_UNPUBLISHED = ("pre_stage", "post_stage")


class Spell(NamedTuple):
    """One check's unbroken run of failures, by the results' own times."""

    last: CurrentCheck
    passed_at: datetime | None
    """Since when unchecked data may have been there to read."""
    failed_at: datetime
    mended_at: datetime | None = None

    @property
    def outlasts_increments(self) -> bool:
        """An increment brings what was late. And a failure that stops nothing is not worth a full refresh."""
        return self.last.check.gating and self.last.check.dimension != "timeliness"

    def period(self, builds: Sequence[Build]) -> Period:
        """Data goes bad, and good again, when it is built, and not when it is checked."""
        times = [build.finished_at for build in builds if build.kind != "live"] if is_table(builds) else []
        before = [time for time in times if time <= self.failed_at]
        if self.passed_at:
            start = min((time for time in before if time > self.passed_at), default=self.failed_at)
        else:
            start = max(before, default=EVER)
        if self.mended_at is None:
            return start, NEVER
        return start, max((time for time in times if self.last.time < time <= self.mended_at), default=self.mended_at)


def spells_in(history: Iterable[tuple[Result, list[CurrentCheck]]], current: Iterable[CurrentCheck]) -> list[Spell]:
    """From a dataset's judged results, oldest first, and what fails now. One that was overridden is none."""
    running: dict[object, tuple[Spell, Result]] = {}
    ended: list[Spell] = []
    last_whole: dict[str, datetime] = {}
    last_pass: dict[object, datetime] = {}
    for result, checks in history:
        listed = {(one.identity, one.partition): one for one in checks}
        for key, (_, failed) in list(running.items()):
            status = listed[key].check.status if key in listed else "skipped" if result.partial else "passed"
            another_batch = result.run and result.run == failed.run and result.batch != failed.batch
            follows = (result.suite, result.partition) == (failed.suite, failed.partition) and result.time > failed.time
            if follows and status == "passed" and not another_batch:
                ended.append(running.pop(key)[0]._replace(mended_at=result.time))
        for key, one in listed.items():
            if one.check.status in FAILING and (one.weight or one.check.gating):
                before = last_pass.get(one.identity) or last_whole.get(result.suite)
                passed_at = result.time if result.stage in _UNPUBLISHED else before
                spell = running[key][0] if key in running else Spell(one, passed_at, result.time)
                running[key] = spell._replace(last=one), result
        last_pass |= {one.identity: result.time for one in checks if one.check.status == "passed"}
        if not result.partial:
            last_whole[result.suite] = result.time
    standing = {(one.identity, one.partition) for one in current}
    going_on = [spell for key, (spell, _) in running.items() if key in standing]
    return [spell for spell in (*ended, *going_on) if not spell.last.overridden]
