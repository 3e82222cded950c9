"""GX results. They are read by the code that the action uses, so a file and a post give the same record."""

from typing import Any

from ge_actions.errors import MalformedResult
from ge_actions.gx_results import read_validations
from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_CHECKS
from qss.model.sources.intake import Records
from qss.model.validation import too_many
from qss.sources.context import Context
from qss.sources.plain.results import read_result


def read_gx(document: Any, place: str, context: Context, records: Records) -> None:
    if _most_expectations(document) > MAX_CHECKS:  # before they are read, which would take seconds
        raise TooLarge(f"{place}results: {too_many(MAX_CHECKS)}")
    try:
        validations = read_validations(document, records.notices.append, place, records.errors.append)
    except MalformedResult as error:
        raise InvalidInput(str(error)) from None
    for validation in validations:
        dataset = validation.mapped(context.datasets) or validation.table or validation.asset or context.dataset
        if dataset is None and validation.fallback:
            dataset = validation.fallback
            records.notices.append(f"a result names no table or asset, so it goes under {dataset!r}; see --dataset")
        try:
            said = {**validation.result, "dataset": dataset}
            records.results.append(read_result(said, validation.place, context, records.errors))
        except InvalidInput as error:
            records.errors.append(str(error))


def _most_expectations(part: Any, depth: int = 3) -> int:
    """The length of the longest list of expectations in a suite's result, or within a checkpoint's."""
    if isinstance(part, dict) and isinstance(listed := part.get("results", part.get("expectations")), list):
        return len(listed)
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return max((_most_expectations(one, depth - 1) for one in inner), default=0) if depth else 0
