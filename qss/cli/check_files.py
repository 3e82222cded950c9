"""Writes suggested checks into a GX suite, or into a table's entry among a dbt project's properties files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from qss.advice.suggestions.dbt_merging import merged
from qss.advice.suggestions.dbt_tests import properties
from qss.advice.suggestions.gx_suite import merged_suite
from qss.advice.suggestions.rules import Merged, parsed_version
from qss.cli.files import files_in, read_file
from qss.documents.suggestions import DbtEntry, Suggestions
from qss.model.errors import InvalidInput, NotFound
from qss.model.words import count

_NOT_ITS_OWN = {"target", "dbt_packages", "dbt_modules", "site-packages"}


def add_checks(path: Path, answer: Suggestions, tool_version: str | None) -> str:
    """Returns what was done, in words."""
    entry = answer.dbt_entry
    if path.suffix and not path.exists() and not (entry and entry.exists):
        return _save(path, Merged(answer.file, len(answer.suggestions)))
    if entry:
        return _add_to_entry(path, entry, answer, tool_version)
    content = read_file(path)
    with _naming(path):
        result = merged_suite(content, answer.suggestions)
    return _save(path, result)


def _add_to_entry(path: Path, entry: DbtEntry, answer: Suggestions, tool_version: str | None) -> str:
    if entry.version:
        raise InvalidInput(f"{entry.name} has versions, and a version's tests replace the model's; add them by hand")
    table = properties(entry, answer.suggestions, parsed_version(tool_version))
    for file in files_in(path, (".yml", ".yaml")):
        if _NOT_ITS_OWN & set(file.relative_to(path).parts) or entry.name.encode() not in (content := read_file(file)):
            continue
        with _naming(file):
            result = merged(content.decode(), entry, table)
        if result:
            return _save(file, result)
    advice = "give the project's folder" if entry.exists else "name a new file to have one written"
    raise NotFound(f"{path} has no entry for {entry.name} under `{entry.section}`; {advice}")


def _save(file: Path, result: Merged) -> str:
    try:
        if result.added:
            file.write_bytes(result.text.encode())
    except OSError as error:
        raise InvalidInput(f"{file}: cannot be written: {error.strerror}") from None
    return f"Added {count(result.added, 'check')} to {file}."


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, yaml.YAMLError, UnicodeError, RecursionError) as error:
        raise InvalidInput(f"{file}: {' '.join(str(error).split())}") from None
