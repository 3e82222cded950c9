"""Parse a statement, and list the constructs that it uses.

sqlglot is made for translating, so it rewrites calls: it takes `day` in `date_trunc(day, d)` for a unit, and drops
arguments that it does not expect. Here it is kept from recognising a listed function, and every word that is missing
from its tree counts as a construct.
"""

import logging
import re
from collections.abc import Container, Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

import sqlglot
import sqlglot.optimizer.annotate_types  # the parser would import these as it works, and within a query's budget
import sqlglot.optimizer.normalize_identifiers
import sqlglot.optimizer.simplify
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from qss.model.limits import MAX_NAME, MAX_SEMICOLONS, MAX_SQL
from qss.sources.sql.budget import MAX_DEPTH, MAX_TOKENS, NODES_PER_TOKEN, Budget, Unproven
from qss.sources.sql.dialects import Dialect

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it cannot parse

_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END}
_JSON_ARROWS = {TokenType.ARROW, TokenType.DARROW, TokenType.HASH_ARROW, TokenType.DHASH_ARROW}
_QUOTED = {TokenType.STRING, TokenType.IDENTIFIER}
_NAMES = {TokenType.VAR, TokenType.IDENTIFIER}
_NOT_WORDS = {TokenType.STRING, TokenType.NUMBER, TokenType.COMMA, TokenType.DOT, TokenType.L_PAREN, TokenType.R_PAREN}
_BEFORE_A_TYPE = {TokenType.ALIAS, TokenType.DCOLON}
_EDGE = Token(TokenType.BREAK, "")
_PLAIN_NAME = re.compile(r"\w[\w$ -]*")

_PLACED = (exp.Identifier, exp.Star, exp.Var, exp.Alias, exp.Table, exp.DataType, exp.Tuple)
"""Nodes that are understood only in certain places. Elsewhere they may stand for columns."""
_CHOICES = {"kind", "side"}
"""Arguments of CREATE and JOIN whose value is a keyword that changes the meaning."""
_NOTES = {"nested", "nulls_first", "safe", "source_offset", "typed", "uses_session_timezone", "zero_based_dow"}
"""Arguments in which sqlglot notes a dialect's habits. They are not in the text."""


class Statement(NamedTuple):
    tree: exp.Expr
    constructs: set[str]
    """The constructs that it uses, named as in `qss.sources.sql.constructs`."""


def parse(sql: str, dialect: Dialect, budget: Budget | None = None) -> Statement:
    """The one statement in the text. A call of a listed function is an `Anonymous` node, named like `sum()`."""
    if len(sql) > MAX_SQL or sql.count(";") > MAX_SEMICOLONS:
        raise Unproven("too long")
    grammar, budget = sqlglot.Dialect.get_or_raise(dialect.grammar), budget or Budget()
    try:
        tokens = grammar.tokenize(sql)
    except sqlglot.TokenError as error:
        raise Unproven(f"not parsed: {error}") from error
    _check_tokens(sql, tokens)
    _simplify(tokens, dialect)
    try:
        parser = grammar.parser(max_nodes=NODES_PER_TOKEN * len(tokens))
        (tree,) = filter(None, budget.run_parser(lambda: parser.parse(tokens, sql), len(tokens)))
    except Exception as error:  # on odd input, sqlglot also raises Python's own errors
        raise Unproven(f"not parsed: {error}") from error
    constructs, names = _tree_constructs(tree)
    return Statement(tree, constructs.union(_words(tokens, names, parser.TYPE_TOKENS)))


def _check_tokens(sql: str, tokens: list[Token]) -> None:
    if len(tokens) > MAX_TOKENS:
        raise Unproven("too many tokens")
    depth = 0
    for token, following in pairwise([*tokens, _EDGE]):
        if token.token_type in _OPENING:
            depth += 1
            if depth > MAX_DEPTH:
                raise Unproven("nested too deeply")
        elif token.token_type in _CLOSING:
            depth = max(depth - 1, 0)
        elif len(token.text) > MAX_NAME and token.token_type in _NAMES:
            raise Unproven("a name is too long")
        elif token.token_type is TokenType.INTERVAL and following.text in ("+", "-"):
            raise Unproven("interval may be a column")
        if token.comments and any("/*" in comment for comment in token.comments):
            raise Unproven("engines differ on where a nested comment ends")
    if "\\'" in sql:
        raise Unproven("engines differ on whether a backslash escapes a quote")


def _simplify(tokens: list[Token], dialect: Dialect) -> None:
    for token, following in pairwise([*tokens, _EDGE]):
        token.comments = []  # some are instructions to sqlglot
        if following.token_type is TokenType.L_PAREN and token.token_type not in _QUOTED:
            if (call := f"{token.text.lower()}()") in dialect.constructs:
                token.token_type, token.text = TokenType.VAR, call
        elif token.token_type in _JSON_ARROWS and dialect.json_arrows:
            token.token_type = TokenType.DPIPE  # reads both sides too, and is never taken for a lambda


def _tree_constructs(tree: exp.Expr) -> tuple[set[str], set[int | None]]:
    """The constructs in the tree, and where in the text each of its names starts."""
    found, names, waiting = set[str](), set[int | None](), [tree]
    arguments = set[tuple[str, str, type | str]]()
    while waiting:
        node = waiting.pop()
        if type(node) is exp.Identifier:
            if not (isinstance(node.this, str) and _PLAIN_NAME.fullmatch(node.this)):
                raise Unproven(f"{node.name} may be a pattern, a position or a file")
            names.add(node.meta.get("start"))
            continue
        found.add(kind := type(node).__name__)
        if kind == "Anonymous":
            found.add(node.name if node.name.endswith("()") else f"unlisted {node.name}")
        for key, value in node.args.items():
            if value:
                for one in value if type(value) is list else (value,):
                    if isinstance(one, exp.Expr):
                        waiting.append(one)
                    arguments.add((kind, key, one if key in _CHOICES and type(one) is str else type(one)))
    found.update(filter(None, starmap(_argument, arguments)))
    return found, names


def _argument(node: str, key: str, value: type | str) -> str | None:
    """The construct that an argument is, given its keyword or its class. None if it needs no entry."""
    if isinstance(value, str):
        return f"{node}.{key}={value}" if node in ("Create", "Join") else f"{node}.{key}"
    if issubclass(value, _PLACED):
        return f"{node}.{key}={value.__name__}"
    return None if key in ("this", "expression") or key in _NOTES else f"{node}.{key}"


def _words(tokens: list[Token], names: set[int | None], types: Container[TokenType]) -> Iterator[str]:
    """The words that are not names in the tree: keywords, and any name that the parser took for one or dropped."""
    for before, token, after in zip([_EDGE, *tokens], tokens, [*tokens[1:], _EDGE], strict=False):
        kind = token.token_type
        if kind in _NOT_WORDS or token.start in names or not _PLAIN_NAME.fullmatch(token.text):
            continue
        if kind in types and (before.token_type in _BEFORE_A_TYPE or after.token_type is TokenType.STRING):
            continue
        yield from [f'"{token.text}"'] if kind is TokenType.IDENTIFIER else token.text.lower().split()
