"""Bytes to text, and text to JSON or YAML documents, within limits."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, NamedTuple

import yaml

from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import (
    MAX_BYTES,
    MAX_FAULTS,
    MAX_JSON_VALUES,
    MAX_YAML_CHARACTERS,
    MAX_YAML_DEPTH,
    MAX_YAML_VALUES,
)
from qss.model.validation import Repeated

_GZIP_START = b"\x1f\x8b"
_NOT_BLANK = re.compile(r"\S")
_NEXT_LINE = re.compile(r"(?!\[\s*+\{|\{\s*\n)[^\n]++\n(?:(?!\{)[^\n]*+\n)*+(?=\{)")
"""Skips from a broken line of JSON Lines to the next object, but not from an array or a multi-line object."""


def unpacked(content: bytes) -> bytes:
    """The content, unzipped if it is gzip. Raises TooLarge if it is over the size limit."""
    if content.startswith(_GZIP_START):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidInput(f"not valid gzip: {error}") from None
    if len(content) > MAX_BYTES:
        raise TooLarge(f"larger than the limit of {MAX_BYTES // 2**20} MiB, unpacked; split it")
    return content


def decode(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"line {line}: not UTF-8 text; save the file as UTF-8") from None


class Parsed(NamedTuple):
    line: int
    document: Any = None
    has_repeats: bool = False
    """Whether some of its values are `Repeated`."""
    error: InvalidInput | None = None


def json_documents(text: str) -> Iterator[tuple[int, Any]]:
    """Each document with the line that it starts on: one for JSON, many for JSON Lines."""
    for line, document, has_repeats, error in parse_json(text):
        if error:
            raise error
        if has_repeats:
            refuse_repeats(document, f"line {line}")
        yield line, document


def parse_json(text: str) -> Iterator[Parsed]:
    """As `json_documents`, but it leaves faults to the caller. In JSON Lines, a broken line costs only itself."""
    if len(text) > MAX_JSON_VALUES and sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise TooLarge(f"JSON is limited to {MAX_JSON_VALUES:,} values; split it")
    repeats: list[str] = []
    decoder = json.JSONDecoder(object_pairs_hook=partial(_marking_repeats, repeats))
    start = end = broken = 0
    line = 1
    while found := _NOT_BLANK.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        repeats.clear()
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            following = _NEXT_LINE.match(text, start)
            at = f"line {line}" if following and error.lineno > line else f"line {error.lineno}, column {error.colno}"
            yield Parsed(line, error=InvalidInput(f"{at}: not valid JSON: {error.msg}"))
            if not following or (broken := broken + 1) > MAX_FAULTS:
                return
            end = following.end()
        except RecursionError:
            raise TooLarge(f"line {line}: nested too deeply") from None
        except ValueError:
            raise TooLarge(f"line {line}: holds a number with too many digits") from None
        else:
            yield Parsed(line, document, bool(repeats))


def refuse_repeats(document: Any, place: str) -> None:
    waiting = [document]
    while waiting:
        if isinstance(value := waiting.pop(), Repeated):
            raise InvalidInput(f"{place}: the key {value.key[:100]!r} is given twice")
        waiting += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _marking_repeats(repeats: list[str], pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):  # JSON would keep the last one without a word
        differing = {key: Repeated(key) for key, value in pairs if value is not mapping[key] and value != mapping[key]}
        repeats += differing
        mapping |= differing
    return mapping


class _TextLoader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves scalars as text, so that a domain called `no` or a table called `2024.10` keeps its name."""

    yaml_implicit_resolvers: ClassVar = {
        first: [resolver for resolver in resolvers if resolver[0].endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:  # YAML would keep the last one without a word
                    raise InvalidInput(f"line {key.start_mark.line + 1}: the key {key.value!r} is given twice")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def yaml_documents(text: str) -> list[Any]:
    if len(text) > MAX_YAML_CHARACTERS:
        raise TooLarge(f"YAML is limited to {MAX_YAML_CHARACTERS:,} characters")
    try:
        _check_expanded_size(text)
        return list(yaml.load_all(text, Loader=_TextLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        starts_with_star = "alias" in f"{error.context} {error.problem}"
        hint = "; put a pattern that starts with * in quotes" if starts_with_star else ""
        raise InvalidInput(f"line {line}: not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InvalidInput(f"not valid YAML: {str(error).splitlines()[0]}") from None


def yaml_line(text: str, document: int, location: tuple[int | str, ...]) -> int:
    """The line of the value at a location, or of the nearest thing that holds it."""
    node = list(yaml.compose_all(text, Loader=_TextLoader))[document]
    line = node.start_mark.line
    for part in location:
        if isinstance(node, yaml.MappingNode):
            steps = {key.value: (key, value) for key, value in node.value if isinstance(key, yaml.ScalarNode)}
        else:
            items = node.value if isinstance(node, yaml.SequenceNode) else []
            steps = {index: (item, item) for index, item in enumerate(items)}
        if part in steps:
            key, node = steps[part]
            line = key.start_mark.line
    return int(line) + 1


def _check_expanded_size(text: str) -> None:
    """Count values as aliases would expand them, from the event stream: building first could exhaust the stack."""
    total = 0
    sizes: dict[str | None, int] = {}
    enclosing: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=_TextLoader):
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InvalidInput(f"line {line}: YAML tags such as !!bool are not supported")
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = enclosing.pop()
            sizes[anchor] = total - before
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in enclosing):
                raise InvalidInput(f"the YAML alias *{event.anchor} holds itself")
            total += sizes.get(event.anchor, 0)
        total += 1
        if len(enclosing) > MAX_YAML_DEPTH:
            raise TooLarge(f"YAML is limited to {MAX_YAML_DEPTH} levels of nesting")
        if total > MAX_YAML_VALUES:
            raise TooLarge(f"YAML is limited to {MAX_YAML_VALUES:,} values, with its aliases expanded")
