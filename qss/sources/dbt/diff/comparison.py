"""All that two manifests show of a change."""

from qss.documents.dbt_diff import DiffRequest
from qss.model.errors import InvalidInput
from qss.model.words import listed
from qss.sources.dbt.diff.code import Code
from qss.sources.dbt.diff.notices import not_judged, notices
from qss.sources.dbt.diff.pairing import drop_other_targets, pair_up
from qss.sources.dbt.diff.reach import Reach
from qss.sources.dbt.diff.sides import BUILT, Side
from qss.sources.dbt.diff.tests import Tests


def compare(old: Side, new: Side) -> DiffRequest:
    try:
        return _compare(old, new)
    except ValueError as error:  # a name that cannot be one
        raise InvalidInput(f"{old.name} or {new.name}: {str(error)[:300]}") from None


def _compare(old: Side, new: Side) -> DiffRequest:
    warnings = []
    if left_out := drop_other_targets(old, new):
        warnings.append(f"Not compared, since the new manifest's target disables them: {listed(left_out)}.")
    pair_up(old, new)
    code = Code(old, new)
    reach = Reach(old, new, code)
    tables = {
        id_: edit
        for id_, edit in reach.edits.items()
        if id_ in old.nodes and old.nodes[id_].resource_type in (*BUILT, "source")
    }
    warnings += notices(old, new, code, tables)
    if reach.is_widened:
        warnings.append(
            "The change is too wide to follow by column, so some tables count as changed in all their values."
        )
    return DiffRequest(
        project=old.project,
        tables=[edit.document(id_, old) for id_, edit in tables.items()],
        new_tables=sorted(new.label(id_) for id_ in new.nodes.keys() - old.nodes.keys() if new.table(id_)),
        readers=reach.readers,
        tests=[*Tests(old, new, code, reach.edits).weaker()],
        not_judged=[*not_judged(old, new, code, tables)],
        notices=warnings,
    )
