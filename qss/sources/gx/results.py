"""GX results. They are read by the code that the action uses, so a file and a post give the same record."""

from typing import Any

from ge_actions.errors import MalformedResult
from ge_actions.gx_results import read_validations
from qss.model.errors import InvalidInput
from qss.model.sources.intake import Records
from qss.sources.context import Context
from qss.sources.plain.results import read_result


def read_gx(document: Any, place: str, context: Context, records: Records) -> None:
    try:
        validations = read_validations(document, records.notices.append, place, records.errors.append)
    except MalformedResult as error:
        raise InvalidInput(str(error)) from None
    for validation in validations:
        dataset = validation.mapped(context.datasets) or validation.table or validation.asset or context.dataset
        if dataset is None and validation.fallback:
            dataset = validation.fallback
            records.notices.append(f"a result names no table or asset, so it goes under {dataset!r}; see --dataset")
        records.results.append(read_result({**validation.result, "dataset": dataset}, validation.place, context))
