"""Bytes to text, and text to JSON documents, within limits."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import (
    MAX_BYTES,
    MAX_FAULTS,
    MAX_JSON_VALUES,
    MAX_PARTS,
    MAX_VALUES_PER_PACKED_BYTE,
    MIN_CHARACTERS_PER_OBJECT,
)
from qss.model.validation import Repeated

_TOO_DEEP = "nested too deeply; the limit is about 1,000 levels"
_GZIP_START = b"\x1f\x8b"
_VALUES_OF_ANY_FILE = 100_000
_NOT_BLANK = re.compile(r"\S")
_NEXT_LINE = re.compile(r"(?!\[\s*+\{|\{\s*\n)[^\n]++\n(?:(?!\{)[^\n]*+\n)*+(?=\{)")
"""Skips from a broken line of JSON Lines to the next object, but not from an array or a multi-line object."""
_COMMENTS = re.compile(r"(?:\s*+(?://[^\n]*+|/\*.*?(?:\*/|\Z)))++", re.DOTALL)
# Not "[draft] lineage", a CSV's title, nor "[{upstream: a", which is YAML.
_JSON_START = re.compile(rf"(?:{_COMMENTS.pattern})?+\s*+(?!\[[^\W\d]|\[?+\s*+\{{\s*+\w++: )[\[{{]", re.DOTALL)
_MAY_BE_UNSTORABLE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u0000|u[dD][89a-fA-F]))")
"""An escaped backslash, a whole surrogate pair, or else, as its group, a NUL or half of a pair."""
_NO_COMMENTS = "JSON cannot hold comments; remove this one"


def unpacked(content: bytes) -> bytes:
    """The content, unzipped if it is gzip. Raises TooLarge if it is over the size limit."""
    packed_size = len(content)
    if is_packed := content.startswith(_GZIP_START):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidInput(f"not valid gzip: {error}") from None
    if len(content) > MAX_BYTES:
        raise TooLarge(f"larger than the limit of {MAX_BYTES // 2**20} MiB, unpacked; split it")
    if is_packed:
        refuse_dense_packing(content, packed_size)
    return content


def refuse_dense_packing(content: bytes, packed_size: int) -> None:
    """Refuse what unpacks to far more values than a real file does, so that work stays in step with the bytes sent."""
    most = _VALUES_OF_ANY_FILE + MAX_VALUES_PER_PACKED_BYTE * packed_size
    if len(content) > most and sum(map(content.count, b",[{\n")) > most:
        raise TooLarge(
            f"it unpacks to more than {MAX_VALUES_PER_PACKED_BYTE} values for each of its bytes; send it uncompressed"
        )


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


def is_json(text: str) -> bool:
    """Whether the text is meant as JSON, valid or not."""
    return _JSON_START.match(text) is not None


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
    if text.count("{") > max(MAX_PARTS, len(text) // MIN_CHARACTERS_PER_OBJECT):
        raise TooLarge(f"JSON is limited to {MAX_PARTS:,} objects, or one in {MIN_CHARACTERS_PER_OBJECT} characters")
    text = _with_storable_strings(text)
    repeats: list[str] = []
    decoder = json.JSONDecoder(object_pairs_hook=partial(_marking_repeats, repeats))
    start = end = broken = 0
    line = 1
    while found := _NOT_BLANK.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        if broken > MAX_FAULTS:
            cause = f"reading stops after {MAX_FAULTS} broken lines, so the rest was not read"
            yield Parsed(line, error=TooLarge(f"line {line}: {cause}"))
            return
        repeats.clear()
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            following = _after_broken(text, start, error.pos)
            cause, at_line, column = _cause(error)
            at = f"line {line}" if following and at_line > line else f"line {at_line}, column {column}"
            yield Parsed(line, error=InvalidInput(f"{at}: not valid JSON: {cause}"))
            end, broken = following or len(text), broken + 1
        except RecursionError:
            raise TooLarge(f"line {line}: {_TOO_DEEP}") from None
        except ValueError:
            raise TooLarge(f"line {line}: holds a number with too many digits") from None
        else:
            broken += not isinstance(document, dict | list)
            yield Parsed(line, document, bool(repeats))


@contextmanager
def refusing_deep_nesting() -> Iterator[None]:
    """For readers. They start deeper in the stack than the parser, so they may fail on what it has just taken."""
    try:
        yield
    except RecursionError:
        raise TooLarge(_TOO_DEEP) from None


def refuse_json_comments(text: str) -> None:
    """For text that is to be read as YAML, which takes JSON too, but would take its comments for keys."""
    if is_json(text):
        first = next(parse_json(text), None)
        if first and first.error and str(first.error).endswith(_NO_COMMENTS):
            raise first.error


def _cause(error: json.JSONDecodeError) -> tuple[str, int, int]:
    """Why JSON is broken, with the line and column. Python says only what it expected instead."""
    text, at, cause = error.doc, error.pos, error.msg
    if text.startswith(("//", "/*"), at):
        cause = _NO_COMMENTS
    elif text.startswith(("]", "}"), at) and (comma := text.rfind(",", 0, at)) > 0 and not text[comma + 1 : at].strip():
        error = json.JSONDecodeError(cause, text, comma)
        cause = f"JSON allows no comma before {text[at]!r}; remove it"
    return cause, error.lineno, error.colno


def _after_broken(text: str, start: int, fault: int) -> int | None:
    """Where to read on after a broken document, if anywhere. What is commented out is never read."""
    comment = _COMMENTS.match(text, fault)
    if comment and fault == start:
        return comment.end()
    following = _NEXT_LINE.match(text, start)
    return following and max(following.end(), comment.end() if comment else 0)


def storable(text: str) -> str:
    """The text with each NUL and lone surrogate spelt out, as `\\u0000`. No store or answer can hold those."""
    return text.replace("\0", "\\u0000").encode(errors="backslashreplace").decode()


def _with_storable_strings(text: str) -> str:
    """JSON text whose keys and values will be `storable`. It can hold those characters only as escapes."""
    if not _MAY_BE_UNSTORABLE.search(text):
        return text
    return _ESCAPE.sub(lambda escape: f"\\{escape[0]}" if escape[1] else escape[0], text)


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
