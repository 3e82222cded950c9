"""The manual's references, made from the code. `make docs` writes them, and a test keeps them current."""

import ast
import inspect
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import typer

from qss.cli.main import app
from qss.documents.operations import EVERYONE
from qss.documents.requests import Content
from qss.model.times import duration_text
from qss.policy import rules
from qss.service.dispatch import USE_CASES
from qss.settings import Settings

ROOT = Path(__file__).parents[1]
MARK = "<!-- generated below: make docs -->\n"


def commands(group=None, path="qss"):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if not hasattr(command, "commands") or command.invoke_without_command:
            yield f"{path} {name}", command
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")


def _commands():
    for path, command in commands():
        about, _, example = command.help.partition("Example:")
        arguments = [one.metavar for one in command.params if one.param_type_name == "argument"]
        yield f"\n## {' '.join([path, *arguments])}\n\n{' '.join(about.split())}\n\n    {example.strip()}\n"
        for option in (one for one in command.params if one.param_type_name == "option"):
            spelled = " / ".join(option.opts + option.secondary_opts)
            yield f"- `{spelled}{f' {option.metavar}' if option.metavar else ''}`: {option.help}"


def _routes():
    yield "\n| route | does | parameters | roles |\n|---|---|---|---|"
    for operation in USE_CASES:
        fields = operation.request.model_fields
        named = [
            f"**`{name}`**" if fields[name].is_required() else f"`{name}`"
            for name in fields
            if name not in ("id", "content")
        ]
        parameters = ", ".join(["a file as the body"] * issubclass(operation.request, Content) + named)
        roles = "all" if operation.roles == EVERYONE else ", ".join(operation.roles)
        yield f"| `{operation.method} {operation.path}` | {operation.summary} | {parameters} | {roles} |"


def _keys(model, spell=str):
    """From the docstring under each of the class's own fields. One without is an error."""
    body = [*ast.parse(inspect.getsource(model)).body[0].body, None]
    yield "\n| name | default | meaning |\n|---|---|---|"
    for field, after in pairwise(body):
        if isinstance(field, ast.AnnAssign):
            assert isinstance(after, ast.Expr), f"{model.__name__}.{field.target.id} has no docstring"
            default = _default(model.model_fields[field.target.id])
            yield f"| `{spell(field.target.id)}` | {default} | {' '.join(after.value.value.split())} |"


def _default(field):
    value = field.default
    if field.is_required() or not (value or value is False):
        return "required" * field.is_required()
    text = (
        duration_text(value) if isinstance(value, timedelta) else ", ".join(value) if isinstance(value, list) else value
    )
    return f"`{str(text).lower() if isinstance(text, bool) else text}`"


def _policy():
    sections = {
        "Keys for `defaults` and for a domain": rules.Rules,
        "Only in `defaults`": rules.Defaults,
        "Only in a domain": rules.Domain,
        "A rule under `checks`": rules.CheckRule,
        "A rule under `monitors`": rules.MonitorRule,
        "A webhook under `notify`": rules.Webhook,
    }
    for title, model in sections.items():
        yield f"\n## {title}"
        yield from _keys(model)


def references():
    """By page, its whole text."""
    parts = {
        "commands": _commands(),
        "api": _routes(),
        "policy": _policy(),
        "settings": _keys(Settings, lambda name: f"QSS_{name.upper()}"),
    }
    pages = {ROOT / f"docs/reference/{name}.md": "\n".join(lines) + "\n" for name, lines in parts.items()}
    return {page: page.read_text().partition(MARK)[0] + MARK + text for page, text in pages.items()}


if __name__ == "__main__":
    for page, text in references().items():
        page.write_text(text)
