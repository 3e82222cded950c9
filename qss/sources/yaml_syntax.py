"""Text to YAML documents, within limits."""

from typing import Any, ClassVar, NamedTuple

import yaml

from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_ALIASED_VALUES, MAX_YAML_CHARACTERS, MAX_YAML_DEPTH, MAX_YAML_VALUES
from qss.sources.syntax import refuse_json_comments, storable

_TOO_DEEP = f"YAML is limited to {MAX_YAML_DEPTH} levels of nesting"
_BEFORE_A_VALUE = (",", "[", "{", ": ", ":\n", ":\r", "- ", "-\n", "-\r", "? ")


class _TextLoader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves scalars as text, so that a domain called `no` or a table called `2024.10` keeps its name."""

    yaml_implicit_resolvers: ClassVar = {
        first: [resolver for resolver in resolvers if resolver[0].endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        return storable(super().construct_scalar(node))

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:  # YAML would keep the last one without a word
                    raise InvalidInput(f"line {key.start_mark.line + 1}: the key {key.value[:100]!r} is given twice")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def yaml_documents(text: str) -> list[Any]:
    if len(text) > MAX_YAML_CHARACTERS:
        raise TooLarge(f"YAML is limited to {MAX_YAML_CHARACTERS:,} characters")
    if sum(map(text.count, _BEFORE_A_VALUE)) > MAX_YAML_VALUES:  # parsing that many takes seconds
        raise TooLarge(f"YAML is limited to {MAX_YAML_VALUES:,} values")
    refuse_json_comments(text)
    try:
        _check_structure(text)
        return list(yaml.load_all(text, Loader=_TextLoader))
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and has a limit of its own
            raise TooLarge(_TOO_DEEP) from None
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


class _Size(NamedTuple):
    values: int
    characters: int


def _check_structure(text: str) -> None:
    """Check nesting, and what aliases would expand to, from the event stream: building first could exhaust memory."""
    values = characters = repeated = 0
    sizes: dict[str, _Size] = {}
    enclosing: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(text, Loader=_TextLoader):
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InvalidInput(f"line {line}: YAML tags such as !!bool are not supported")
        if isinstance(event, yaml.ScalarEvent):
            values, characters = values + 1, characters + len(event.value)
            if event.anchor:
                sizes[event.anchor] = _Size(1, len(event.value))
        elif isinstance(event, yaml.CollectionStartEvent):
            enclosing.append((event.anchor, values, characters))
            values += 1
            if len(enclosing) > MAX_YAML_DEPTH:
                raise TooLarge(_TOO_DEEP)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = enclosing.pop()
            if anchor:
                sizes[anchor] = _Size(values - values_before, characters - characters_before)
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _, _ in enclosing):
                raise InvalidInput(f"the YAML alias *{event.anchor} holds itself")
            size = sizes.get(str(event.anchor), _Size(0, 0))
            values, characters, repeated = values + size.values, characters + size.characters, repeated + size.values
            if repeated > MAX_ALIASED_VALUES:
                raise TooLarge(f"YAML's aliases are limited to repeating {MAX_ALIASED_VALUES:,} values")
            if characters > MAX_YAML_CHARACTERS:
                raise TooLarge(f"YAML is limited to {MAX_YAML_CHARACTERS:,} characters, with its aliases expanded")
