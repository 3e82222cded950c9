"""What is kept of a model to recognise it under another name: a sketch of its code, and what its author says."""

import re
from collections.abc import Mapping
from zlib import crc32

from qss.model.sources.dbt import Project
from qss.sources.dbt.nodes import Node

_HASHES = 24
_DIGITS = 6
# What a rename itself changes, and comments. No pattern reads on past the start of another match.
_NOT_COMPARED = re.compile(r"\bref\s*\([^()]*\)|\{%-?\s*snapshot\s+\w+|--[^\n]*")
_WORD = re.compile(r"\w+")
_IN_EVERY_MODEL = frozenset(("select", "from", "as", "with", "config", "materialized"))


def sketches(nodes: Mapping[str, Node], stored: Project | None) -> dict[str, str]:
    """By unique_id. That of a model whose file is as it was is taken from the stored project."""
    known, checksums = (stored.sketches, stored.checksums) if stored else ({}, {})
    return {
        id_: known[id_] if id_ in known and node.checksum == checksums.get(id_) else _sketch(node.raw_code)
        for id_, node in nodes.items()
        if node.raw_code
    }


def former_names(nodes: Mapping[str, Node]) -> dict[str, str]:
    said = {id_: node.all_meta.get("renamed_from") for id_, node in nodes.items() if node.meta or node.config.meta}
    return {id_: name or "" for id_, name in said.items() if name is False or isinstance(name, str)}


def _sketch(code: str) -> str:
    """The smallest hashes of its distinct words, in hexadecimal."""
    words = set(_WORD.findall(_NOT_COMPARED.sub(" ref ", code.lower()))) - _IN_EVERY_MODEL
    hashes = sorted({crc32(word.encode(errors="replace")) >> 8 for word in words})
    return "".join(f"{one:0{_DIGITS}x}" for one in hashes[:_HASHES])


def likeness(one: str, other: str) -> float:
    """About what share of two models' words both have. It is exact for short models."""
    first, second = ({text[at : at + _DIGITS] for at in range(0, len(text), _DIGITS)} for text in (one, other))
    sample = sorted(first | second)[:_HASHES]
    return len(first.intersection(second, sample)) / len(sample) if sample else 0
