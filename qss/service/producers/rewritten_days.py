"""A fault in every day of a table at once must not replace the history that would show it."""

from qss.model.profiles import Profile
from qss.monitors.history import LOOKBACK
from qss.monitors.judging import judge
from qss.monitors.series import Learner
from qss.service.core import Service
from qss.store.monitors import profiles


def days_held_back(service: Service, days: list[Profile]) -> list[Profile]:
    """The days that keep their stored numbers: all before the newest, if most have changed and, by those numbers, the
    newest is an outlier. They are replaced by the first run that finds it normal."""
    if len(days) == 1:
        return []
    newest = max(days, key=lambda day: day.time)
    with service.store.read() as db:
        earlier = profiles.batches_before(db, (newest.dataset, newest.series), newest.time, LOOKBACK)
    stored = {batch.profile.time: batch.profile for batch in earlier}
    sent_again = [day for day in days if day.time in stored]
    changed = [day for day in sent_again if day != stored[day.time]]
    if len(changed) <= max(1, len(sent_again) / 2):
        return []
    learner = Learner()
    learner.recall(earlier)
    is_outlier = any("medium" in one.bands for one in judge(learner.history, newest).outliers)
    return changed if is_outlier else []
