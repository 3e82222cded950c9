"""Finds a table's entry among a dbt project's properties files, and writes suggested tests into it."""

from pathlib import Path

import yaml

from qss.advice.suggestions.dbt_merging import merged
from qss.advice.suggestions.dbt_tests import properties
from qss.advice.suggestions.rules import parsed_version
from qss.cli.files import files_in, read_file
from qss.documents.suggestions import Suggestions
from qss.model.errors import InvalidInput, NotFound
from qss.model.words import count

_NOT_ITS_OWN = {"target", "dbt_packages", "dbt_modules", "site-packages"}


def add_tests(path: Path, answer: Suggestions, tool_version: str | None) -> str:
    """Returns what was done, in words."""
    entry = answer.dbt_entry
    assert entry
    if entry.version:
        raise InvalidInput(f"{entry.name} has versions, and a version's tests replace the model's; add them by hand")
    table = properties(entry, answer.suggestions, parsed_version(tool_version))
    for file in files_in(path, (".yml", ".yaml")):
        if _NOT_ITS_OWN & set(file.relative_to(path).parts) or entry.name.encode() not in (content := read_file(file)):
            continue
        try:
            if not (result := merged(content.decode(), entry, table)):
                continue
            if result.added:
                file.write_bytes(result.text.encode())
        except OSError as error:
            raise InvalidInput(f"{file}: cannot be written: {error.strerror}") from None
        except (InvalidInput, yaml.YAMLError, UnicodeError, RecursionError) as error:
            raise InvalidInput(f"{file}: {' '.join(str(error).split())}") from None
        return f"Added {count(result.added, 'test')} to {entry.name} in {file}."
    raise NotFound(f"{path} has no entry for {entry.name} under `{entry.section}`; without --into, this prints one")
