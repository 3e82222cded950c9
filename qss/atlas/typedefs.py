"""Install or upgrade our type definitions."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any, NamedTuple

from ge_actions.atlas import NotAllowed
from qss.atlas.server import Atlas, lacks_type_read
from qss.model.errors import QssError


class Step(NamedTuple):
    category: str
    definition: dict[str, Any]
    added: list[str] | None
    """The attributes that an existing type lacks; None if the type is new."""

    def __str__(self) -> str:
        name = self.definition["name"]
        return f"create {name}" if self.added is None else f"add {', '.join(self.added)} to {name}"


def plan(atlas: Atlas) -> list[Step]:
    ours = json.loads(files("atlas_typedefs").joinpath("qss.json").read_bytes())
    theirs = atlas.definitions()
    if not any(one["name"] == "DataSet" for one in theirs.get("entityDefs") or ()):
        raise NotAllowed(lacks_type_read(["DataSet"]), 403)
    steps = list(_steps(ours, theirs))
    unlisted = [step.definition["name"] for step in steps if step.added is None]
    if withheld := list(filter(atlas.has_type, unlisted)):
        raise NotAllowed(lacks_type_read(withheld), 403)
    return steps


def carry_out(atlas: Atlas, steps: list[Step]) -> None:
    """Create the new types, then update the existing ones. Atlas refuses a request that mixes the two."""
    for is_new, send in (
        (True, atlas.client.typedef.create_atlas_typedefs),
        (False, atlas.client.typedef.update_atlas_typedefs),
    ):
        definitions: dict[str, list[Any]] = {}
        for step in steps:
            if (step.added is None) == is_new:
                definitions.setdefault(step.category, []).append(step.definition)
        if definitions:
            send(definitions)


def _steps(ours: dict[str, Any], theirs: Any) -> Iterator[Step]:
    for category, definitions in ours.items():
        installed = {definition["name"]: definition for definition in theirs.get(category) or ()}
        for definition in definitions:
            present = installed.get(definition["name"])
            if present is None:
                yield Step(category, definition, None)
                continue
            # An attribute can be added, but never removed or retyped. A site's own stay as they are.
            attributes = present.get("attributeDefs") or []
            types = {attribute["name"]: attribute["typeName"] for attribute in attributes}
            for attribute in definition.get("attributeDefs", ()):
                if types.get(attribute["name"], attribute["typeName"]) != attribute["typeName"]:
                    raise QssError(
                        f"Atlas has {definition['name']}.{attribute['name']} as {types[attribute['name']]}, not "
                        f"{attribute['typeName']}, and cannot change that; delete the type there first"
                    )
            if missing := [one for one in definition.get("attributeDefs", ()) if one["name"] not in types]:
                upgraded = present | {"attributeDefs": attributes + missing}
                yield Step(category, upgraded, [attribute["name"] for attribute in missing])
