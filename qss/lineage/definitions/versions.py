"""Adds builds to one job's versions of a dataset, in whatever order they arrive."""

from collections.abc import Sequence

from qss.model.definitions import Definition, Version

MAX_VERSIONS = 50
"""How many of one job's newest versions are kept."""

_DIGESTS = ("digest", "template", "hidden", "settings", "types")


def with_build(versions: Sequence[Version], build: Version) -> list[Version]:
    """The versions, oldest first, with one more build. A build that is known already keeps its definition."""
    time = build.first_at
    before = [one for one in versions if one.first_at <= time]
    after = list(versions[len(before) :])
    if before and time <= (around := before[-1]).last_at:
        if both := _combined(around.definition, build.definition):
            return [*before[:-1], around._replace(definition=both), *after]
        if time in (around.first_at, around.last_at):
            return list(versions)
        # Only the ends of a stretch are kept, so its last build is the first that is known to follow this one.
        before[-1] = around._replace(last_at=around.first_at)
        after.insert(0, around._replace(first_at=around.last_at))

    if before and (both := _combined(before[-1].definition, build.definition)):
        before[-1] = before[-1]._replace(last_at=time, definition=both)
    elif after and (both := _combined(after[0].definition, build.definition)):
        after[0] = after[0]._replace(first_at=time, definition=both)
    else:
        before.append(build)
    return [*before, *after][-MAX_VERSIONS:]


def _combined(known: Definition, new: Definition) -> Definition | None:
    """All that the two say, if they agree wherever both say something."""
    if known == new:
        return known
    pairs = [(getattr(known, name), getattr(new, name)) for name in _DIGESTS]
    shared = [one == other for one, other in pairs if one is not None and other is not None]
    if not all(shared) or known.copies != new.copies:
        return None
    both = Definition._make(other if one is None else one for one, other in zip(known, new, strict=True))
    return both if shared else None
