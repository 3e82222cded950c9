"""Combines what all OpenLineage events say about one dataset name."""

from collections.abc import Iterator
from datetime import UTC, datetime

from qss.model.records import Dataset, Job
from qss.model.sources.runs import COLUMNS, LINK, SOURCE, Fact, Facts, Run

_NEVER = Fact(0)


def life_facts(run: Run) -> Iterator[tuple[str, Facts]]:
    """Yield the writes, drops and renames that a run made. One that failed or is still running may have made none."""
    time = (run.completed_at or run.time).timestamp()
    if run.completed_at or run.streaming:
        yield from ((name, {"written": Fact(time)}) for name in run.written)
    if run.completed_at:
        yield from ((name, {"dropped": Fact(time)}) for name in run.drops)
        for old, new in run.renames:
            yield old, {"renamed_to": Fact(time, (new,)), "first_renamed": Fact(-time)}  # negated, as the newest stands
            yield new, {"renamed_from": Fact(time)}


def dataset_of(name: str, facts: Facts) -> Dataset:
    def fact(topic: str) -> Fact:
        return facts.get(topic, _NEVER)

    links = _standing_links(facts, fact("unlinked").time)
    # A name that has been written after a rename, as in load, swap, load, stays a table of its own from then on.
    renamed_at = abs(facts.get("first_renamed", fact("renamed_to")).time)
    moved = "renamed_to" in facts and renamed_at >= fact("written").time
    # A table that is dropped to make room for another under its name lives on as that one.
    dropped = not moved and fact("dropped").time > fact("renamed_from").time
    return Dataset(
        SOURCE,
        name,
        owners=fact("owners").value,
        aliases=tuple(topic.removeprefix(LINK) for topic in links),
        tags=fact("tags").value,
        dropped_at=_time(fact("dropped")) if dropped else None,
        written_at=_time(fact("written")),
        renamed_to=fact("renamed_to").value[0] if moved else None,
        local_names=tuple(local for one in (fact("local_name"), *links.values()) for local in one.value),
        columns=",".join(fact(COLUMNS).value) or None,
    )


def rename_job(record: Dataset, facts: Facts) -> Job:
    """The job for a rename. It has an edge only if the old name was written again, and so is a separate table."""
    key, rename = f"(rename) {record.name}", facts["renamed_to"]
    if record.renamed_to:
        return Job(SOURCE, key, [], [])
    return Job(SOURCE, key, [record.name], [*rename.value], _time(rename))


def _standing_links(facts: Facts, unlinked_at: float) -> Facts:
    """The current symlinks: the newest into each namespace. Two producers may each know one catalog's name."""
    links = {topic: link for topic, link in sorted(facts.items()) if topic.startswith(LINK) and link.time > unlinked_at}
    newest = {topic.rpartition("/")[0]: link.time for topic, link in sorted(links.items(), key=lambda item: item[1])}
    return {topic: link for topic, link in links.items() if link.time == newest[topic.rpartition("/")[0]]}


def _time(fact: Fact) -> datetime:
    return datetime.fromtimestamp(fact.time, UTC)
