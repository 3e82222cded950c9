"""The SQL of a model that dbt has not compiled, where the manifest alone decides it.

That covers `ref`, `source`, `config`, `this`, `is_incremental`, Jinja's own statements, and macros made of those.
Whatever asks the warehouse, the target or a variable gives no SQL, unless a variable is plainly one value.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

from jinja2 import StrictUndefined, Template, nodes
from jinja2.sandbox import SandboxedEnvironment

from ge_actions.gx_checks import section
from qss.model.limits import MAX_SQL
from qss.sources.dbt.diff.sides import Side
from qss.sources.sql_text import text_digest, tokens_of

_VARIABLE = "qss_variable_"
_MAX_CALLS = 20_000
_BEFORE_A_VALUE = ("=", "<", ">", "limit", "between", "interval")

_JINJA = SandboxedEnvironment(undefined=StrictUndefined, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
del _JINJA.tests["defined"], _JINJA.tests["undefined"]  # dbt defines more than is defined here


class _Returned(Exception):
    """Carries the value of a macro's `return`."""


def rendered(side: Side, id_: str, relation: Callable[[str], str]) -> str | None:
    """As for an incremental run, which reads the most. `relation` gives the name to write for a node."""
    node = side.nodes[id_]
    if node.language != "sql" or not 0 < len(node.raw_code) <= MAX_SQL:
        return None
    try:
        sql = _Rendering(side, id_, relation).text()
    except Exception:  # a template can raise anything
        return None
    return sql if _VARIABLE not in sql or _has_only_values(sql) else None


class _Rendering:
    def __init__(self, side: Side, id_: str, relation: Callable[[str], str]) -> None:
        self._side, self._node, self._relation, self._calls = side, side.nodes[id_], relation, 0
        self._given = {
            "ref": self._ref,
            "source": self._source,
            "this": relation(id_),
            "is_incremental": lambda: self._node.config.materialized == "incremental",
            "return": _return,
        }

    def text(self) -> str:
        template, names = _compiled(self._node.raw_code)
        parts, length = [], 0
        for part in template.generate(self._context(names, self._node.macros)):
            parts.append(part)
            if (length := length + len(part)) > MAX_SQL:
                raise OverflowError
        return "".join(parts)

    def _context(self, names: frozenset[str], calls: list[str]) -> dict[str, Any]:
        context: dict[str, Any] = {"adapter": SimpleNamespace(dispatch=partial(self._dispatch, calls))}
        for name in names:
            first, _, macro = name.partition(".")
            for package in (first,) if macro else ("dbt", self._side.project, self._node.package_name):
                if (id_ := f"macro.{package}.{macro or name}") not in self._side.macros:
                    continue
                if macro:
                    setattr(context.setdefault(package, SimpleNamespace()), macro, partial(self._call, id_))
                else:
                    context[name] = partial(self._call, id_)
        return context | self._given

    def _call(self, id_: str, /, *arguments: Any, **named: Any) -> Any:
        self._calls += 1
        if self._calls > _MAX_CALLS:
            raise OverflowError
        macro = self._side.macros[id_]
        template, names = _compiled(macro["macro_sql"])
        module = template.make_module(self._context(names, section(macro, "depends_on").get("macros", [])))
        try:
            return getattr(module, macro["name"])(*arguments, **named)
        except _Returned as returned:
            return returned.args[0]

    def _dispatch(self, calls: list[str], macro_name: str, *_: Any, **__: Any) -> Callable[..., Any]:
        """dbt has noted the adapter's own macro among those that the caller depends on."""
        (chosen,) = (id_ for id_ in calls if id_.rpartition(".")[2].partition("__")[2] == macro_name)
        return partial(self._call, chosen)

    def _ref(self, *names: str, v: Any = None, version: Any = None) -> str:
        parents = ((id_, self._side.nodes[id_]) for id_ in dict.fromkeys(self._node.parents))
        fits = [
            id_
            for id_, node in parents
            if not node.source_name and names in ((node.name,), (node.package_name, node.name))
        ]
        if len(fits) > 1:
            wanted = v or version or self._side.details(fits[0]).latest_version
            fits = [id_ for id_ in fits if str(self._side.raw[id_].get("version")) == str(wanted)]
        (id_,) = fits
        return self._relation(id_)

    def _source(self, source_name: str, table_name: str) -> str:
        parents = ((id_, self._side.nodes[id_]) for id_ in self._node.parents)
        (id_,) = {id_ for id_, node in parents if (node.source_name, node.name) == (source_name, table_name)}
        return self._relation(id_)


@lru_cache(maxsize=4_096)
def _compiled(text: str) -> tuple[Template, frozenset[str]]:
    """The template, and the names in it that may be macros, such as `cents` or `dbt_utils.star`."""
    tree = _JINJA.parse(text)
    for output in tree.find_all(nodes.Output):
        output.nodes = [*map(_without_settings, output.nodes)]
    names = {one.name for one in tree.find_all(nodes.Name)}
    names |= {f"{one.node.name}.{one.attr}" for one in tree.find_all(nodes.Getattr) if isinstance(one.node, nodes.Name)}
    return _JINJA.from_string(tree.set_environment(_JINJA)), frozenset(names)  # type: ignore[arg-type]


def _without_settings(printed: nodes.Expr) -> nodes.Expr:
    """`config` prints nothing, and a variable prints a word that stands for it."""
    called = printed.node.name if isinstance(printed, nodes.Call) and isinstance(printed.node, nodes.Name) else None
    if called == "config":
        return nodes.TemplateData("", lineno=printed.lineno)
    if called in ("var", "env_var") and len([*printed.find_all(nodes.Name)]) == 1:
        letters = text_digest(repr(printed)).translate(str.maketrans("0123456789", "ghijklmnop"))  # or it is a run's id
        return nodes.TemplateData(_VARIABLE + letters, lineno=printed.lineno)
    return printed


def _has_only_values(sql: str) -> bool:
    """Whether each variable stands in a string or where a value must. Elsewhere it may be a list of columns."""
    tokens = tokens_of(sql)
    return all(
        token.startswith("'") or before in _BEFORE_A_VALUE
        for before, token in zip(["", *tokens], tokens, strict=False)
        if _VARIABLE in token
    )


def _return(value: Any) -> None:
    raise _Returned(value)
