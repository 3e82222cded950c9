"""Reads the files in a dbt project's folder: its settings, and its artifacts."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qss.cli.files import display_name, read_file
from qss.model.errors import InvalidInput
from qss.sources.syntax import decode, json_documents, unpacked


def read_json(file: Path) -> dict[str, Any]:
    content = read_file(file)
    try:
        _, document = next(json_documents(decode(unpacked(content))), (0, None))
    except InvalidInput as error:
        raise InvalidInput(f"{display_name(file)}: {error}") from None
    return document if isinstance(document, dict) else {}


def read_yaml(file: Path) -> dict[str, Any]:
    import yaml

    try:
        document = yaml.safe_load(read_file(file))
    except yaml.YAMLError as error:  # its text quotes the line
        mark = getattr(error, "problem_mark", None)
        raise InvalidInput(f"{file}: not valid YAML" + (f" on line {mark.line + 1}" if mark else "")) from None
    return document if isinstance(document, dict) else {}


def setting(section: Mapping[str, Any], key: str, remedy: str) -> str | None:
    """The value, with its Jinja worked out. An error names the key only, since the value may be a password."""
    if section.get(key) is None:
        return None
    if "{" not in str(section[key]):
        return str(section[key])
    import jinja2.sandbox

    jinja = jinja2.sandbox.SandboxedEnvironment(undefined=jinja2.StrictUndefined)
    jinja.filters |= dict.fromkeys(("as_text", "as_number", "as_bool", "as_native"), str)
    try:
        return jinja.from_string(str(section[key])).render(env_var=_env_var)
    except (jinja2.TemplateError, TypeError, ValueError):
        raise InvalidInput(f"dbt's setting `{key}` uses more of Jinja than env_var(), so {remedy}") from None


def _env_var(name: str, default: object = None) -> object:
    if (value := os.environ.get(name, default)) is None:
        raise InvalidInput(f"dbt's settings need the environment variable {name}")
    return value
