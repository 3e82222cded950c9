"""What a manifest says of how each model is defined, and which definition an invocation's builds ran with."""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

from ge_actions.gx_checks import section
from qss.model.definitions import Definition, Version
from qss.model.limits import MAX_SQL, MAX_STEPS_PER_NODE
from qss.model.sources.dbt import Defined, Invocation, Project
from qss.sources.dbt.nodes import Node
from qss.sources.sql_text import run_values, sql_definition, text_digest, tokens_of

SAME_JOB = timedelta(hours=1)
"""How long after a run its job may write another manifest, as `dbt docs generate` does."""

_STORE_THE_QUERY = ("table", "view", "incremental", "materialized_view")
_JINJA_COMMENT = re.compile(r"\{#.*?(?:#\}|\Z)", re.DOTALL)
_PYTHON_COMMENT = re.compile(r"^[ \t]*+(?:#.*)?\n", re.MULTILINE)
_FULL_OR_INCREMENTAL = re.compile(r"is_incremental|should_full_refresh|flags \. full_refresh")


class _Code(NamedTuple):
    """A model's or a macro's own text."""

    digest: str
    hidden: list[str]
    branches: bool


class Definitions:
    """Works out each model's definition. One whose texts are as they were is taken from the stored project."""

    def __init__(self, nodes: Mapping[str, Node], macros: Mapping[str, Any], adapter: str) -> None:
        self._nodes, self._macros = nodes, macros
        # An upgrade of dbt changes its own macros. What that does to a model shows in the compiled code.
        self._built_in = ("macro.dbt.", f"macro.dbt_{adapter}.")
        self._part, self._code, self._digest = cache(self._read_part), cache(_code), cache(text_digest)

    def of(self, id_: str, stored: Defined | None) -> Defined:
        return self.of_node(self._nodes[id_], stored)

    def of_node(self, node: Node, stored: Defined | None = None) -> Defined:
        texts = self.included_texts(node)
        settings = text_digest(node.config.materialized, repr(node.config.row_settings), *_hooks(node))
        compiled = text_digest(node.compiled_code)
        key = text_digest(compiled, settings, node.raw_code, *sorted(map(self._digest, texts)))
        if stored and stored.key == key:
            return stored
        if node.language != "sql":  # dbt adds code of its own to a Python model
            return Defined(key, None, Definition(template=_python_digest(node.raw_code), settings=settings))
        definition = sql_definition(node.compiled_code) if node.compiled_code else Definition()
        if node.raw_code:
            codes = [_code(node.raw_code), *map(self._code, texts)]
            definition = definition._replace(
                template=text_digest(*sorted(one.digest for one in codes)),
                hidden=text_digest(*sorted(part for one in codes for part in one.hidden)),
                branches=any(one.branches for one in codes),
            )
        is_query = node.config.materialized in _STORE_THE_QUERY and not node.config.row_hooks
        replaces_rows = node.config.materialized != "incremental"
        return Defined(
            key, compiled, definition._replace(settings=settings, holds_query=is_query, replaces_rows=replaces_rows)
        )

    def included_texts(self, node: Node) -> list[str]:
        """The texts of the macros and ephemeral models that go into a model's SQL."""
        names, texts = [*node.macros, *node.parents], dict[str, str]()
        for name in names:  # the list grows meanwhile
            if name not in texts and (part := self._part(name)):
                texts[name] = part[0]
                names += part[1][: max(MAX_STEPS_PER_NODE - len(names), 0)]
        return [*texts.values()]

    def _read_part(self, name: str) -> tuple[str, list[str]] | None:
        """A macro's or an ephemeral model's text, and the names of what it uses."""
        if node := self._nodes.get(name):
            return (node.raw_code, [*node.macros, *node.parents]) if node.config.materialized == "ephemeral" else None
        if name.startswith(self._built_in) or not (macro := section(self._macros, name)):
            return None
        calls = section(macro, "depends_on").get("macros")
        return str(macro.get("macro_sql")), [*map(str, calls)] if isinstance(calls, list) else []


def versions_built(project: Project, invocation: Invocation) -> Iterator[Version]:
    """The definition that each of an invocation's builds ran with, as far as it and the stored manifest show."""
    writer = f"{project.source} on {invocation.target}" if invocation.target else project.source
    for id_, step in invocation.built.items():
        if step.wrote and id_ in project.definitions:
            definition = _ran_with(project.definitions[id_], project, invocation, invocation.compiled.get(id_))
            if definition.digest or definition.template:
                yield Version(project.tables[id_], "sql", writer, step.finished_at, step.finished_at, definition)


def _ran_with(defined: Defined, project: Project, invocation: Invocation, compiled: str | None) -> Definition:
    stated, age = defined.definition, invocation.time - project.generated_at
    is_own = invocation.id is not None and invocation.id == project.invocation
    if not compiled or defined.compiled is None:
        return stated if is_own or age >= timedelta() else Definition()
    ran = stated if text_digest(compiled) == defined.compiled else sql_definition(compiled)
    if is_own or (age >= -SAME_JOB and ran.digest == stated.digest):
        return stated._replace(digest=ran.digest, shape=ran.shape)
    # The manifest is of other code, or may be.
    return stated._replace(digest=ran.digest, shape=ran.shape, template=None, hidden=None, settings=None)


def _code(text: str) -> _Code:
    if len(text) > MAX_SQL:
        return _Code(text_digest(text), [], branches=False)
    plain = " ".join(tokens_of(_JINJA_COMMENT.sub(" ", text)))
    hidden = run_values(plain)
    if branch := _FULL_OR_INCREMENTAL.search(plain):
        end = plain.rfind("endif", branch.start())
        hidden.append(plain[branch.start() : end if end > 0 else None])
    return _Code(text_digest(plain), hidden, branch is not None)


def _python_digest(code: str) -> str:
    return text_digest(_PYTHON_COMMENT.sub("", code).rstrip())


def _hooks(node: Node) -> list[str]:
    """The hooks that may change rows, without their layout."""
    return [" ".join(tokens_of(hook)) for hook in node.config.row_hooks]
