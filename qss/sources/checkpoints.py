"""The operator's file of the checkpoints that may be run on demand."""

import re
from pathlib import Path

from qss.documents.pipelines import Checkpoint
from qss.model.errors import InvalidInput
from qss.model.validation import validated
from qss.sources.syntax import decode
from qss.sources.yaml_syntax import yaml_documents


def read_checkpoints(file: Path) -> dict[str, Checkpoint]:
    """Read the checkpoints, by dataset. Paths are relative to the file."""
    try:
        document = next(iter(yaml_documents(decode(file.read_bytes()))), None) or {}
        if not isinstance(document, dict):
            raise InvalidInput("must map each dataset's id to its project and checkpoint")
        found = {str(name): validated(Checkpoint, terms, f"{name}.") for name, terms in document.items()}
    except (OSError, InvalidInput) as error:
        raise InvalidInput(f"QSS_CHECKPOINTS: {getattr(error, 'strerror', error)}") from None
    return {
        name: one.model_copy(
            update={
                "project": str(file.parent.absolute() / one.project),
                "python": one.python and str(file.parent.absolute() / one.python),
                "batch_parameters": _with_numbers(one.batch_parameters),
                "expectation_parameters": _with_numbers(one.expectation_parameters),
            }
        )
        for name, one in found.items()
    }


def _with_numbers(parameters: dict[str, object]) -> dict[str, object]:
    """Turn numeric text into numbers, as our YAML loader does not. `02` stays text: GX names a file's month so."""
    number = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?")
    return {
        key: (float if "." in value else int)(value) if isinstance(value, str) and number.fullmatch(value) else value
        for key, value in parameters.items()
    }
