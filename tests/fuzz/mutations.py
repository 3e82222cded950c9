"""Changes that keep an input's syntax, and so reach far more of a reader than changed bytes do."""

import json
import re
from copy import deepcopy

import yaml

from tests.fuzz.seeds import DOCUMENTS_BY_FORMAT, QUERIES
from tests.sources.documents import MARKS, ODD, places

_ODD = [
    *ODD,
    False,
    2**31,
    2**63,
    10**400,
    1e-320,
    float("nan"),
    float("inf"),
    "x" * 1000,
    "36500d",
    "0s",
    "1970-01-01",
]
_ODD += [json.loads("[" * 300 + "]" * 300)]
_MARKS = [*MARKS, "\ud800", "/", "@", "=", "?", "%", "{}", "\\", "ß", "İ"]
_KNOWN = [(key, holder[key]) for holder, key in places(DOCUMENTS_BY_FORMAT) if isinstance(key, str)]
_WORD = re.compile(r"\w+|\W")
_SQL_WORDS = [_WORD.findall(sql) for sql in QUERIES]


def changed_document(content, chance):
    """JSON or YAML with a few values, keys or items changed. None if it cannot be parsed."""
    is_json = content.startswith((b"{", b"["))
    try:
        document = json.loads(content) if is_json else yaml.load(content, yaml.CBaseLoader)
        for _ in range(chance.randint(1, 3)):
            _change(list(places(document)), chance)
        return (json.dumps(document) if is_json else yaml.dump(document, Dumper=yaml.CSafeDumper)).encode()
    except (ValueError, IndexError, RecursionError, yaml.YAMLError):
        return None


def _change(every, chance):
    (holder, key), (other, others_key) = chance.choice(every), chance.choice(every)
    value, way = holder[key], chance.randrange(8)
    if way == 0:
        del holder[key]
    elif way == 1:
        holder[key] = deepcopy(other[others_key])
    elif way == 2 and isinstance(holder, dict):
        holder[_changed_text(key, chance)] = holder.pop(key) if chance.random() < 0.5 else deepcopy(value)
    elif way == 2:
        holder += [deepcopy(value) for _ in range(chance.choice([1, 1, 20]))]
    elif way == 3 and isinstance(holder, dict):
        holder.update([deepcopy(chance.choice(_KNOWN))])
    elif way == 4:
        holder[key] = deepcopy(chance.choice([known for name, known in _KNOWN if name == key] or [[value]]))
    elif way < 7 and isinstance(value, str):
        holder[key] = _changed_text(value, chance)
    else:
        holder[key] = deepcopy(chance.choice(_ODD))


def _changed_text(text, chance):
    start = chance.randint(0, len(text))
    part = chance.choice([chance.choice(_MARKS), text[start : start + chance.randint(1, 8)]])
    return text[:start] + part * chance.choice([0, 1, 1, 1, 300]) + text[start + chance.choice([0, 0, 1, 1000]) :]


def changed_query(content, chance):
    """SQL with some words replaced by another query's, or with a part repeated or nested within itself."""
    words, others = _WORD.findall(content[1:].decode(errors="replace")), chance.choice(_SQL_WORDS)
    a, b, c, d = sorted(chance.randint(0, len(words)) for _ in range(4))
    times, start = chance.choice([0, 2, 2, 6, 18]), chance.randrange(len(others))
    middle = chance.choice(
        [words[a:b] * times + words[b:c] + words[c:d] * times, others[start : start + 8] + words[b:d]]
    )
    return bytes([chance.randrange(256)]) + "".join(words[:a] + middle + words[d:]).encode()
