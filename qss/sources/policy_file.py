"""Policy files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from qss.documents.requests import PolicyFile
from qss.model.errors import InvalidInput
from qss.model.validation import Location, first_problem, place_text
from qss.policy.rules import HIDDEN_ROUTE, CheckRule, Defaults, Domain, EdgeRule, Policy, Rewrite, Rules, Webhook
from qss.sources.yaml_syntax import yaml_documents, yaml_line

Section = TypeVar("Section", bound=Rules)

_ITEMS: dict[str | int, type[BaseModel]] = {
    "checks": CheckRule,
    "ignore_edges": EdgeRule,
    "rewrite": Rewrite,
    "notify": Webhook,
}


@dataclass
class PolicyUpdate:
    """The sections that some files hold. Each replaces the stored one of its name."""

    defaults: Defaults | None = None
    domains: dict[str, Domain] = field(default_factory=dict)

    def applied_to(self, policy: Policy) -> Policy:
        replaced = {name.casefold() for name in self.domains}
        kept = {name: domain for name, domain in policy.domains.items() if name.casefold() not in replaced}
        given = {
            name: _with_stored_routes(f"domains.{name}", section, policy.domains.get(policy.spelling(name), Domain()))
            for name, section in self.domains.items()
        }
        defaults = _with_stored_routes("defaults", self.defaults or policy.defaults, policy.defaults)
        return Policy(defaults=defaults, domains=dict(sorted((kept | given).items())))


def _with_stored_routes(place: str, section: Section, stored: Rules) -> Section:
    """The section with the stored routes, in their order, in place of the hidden ones."""
    if not (hidden := section.notify.count(HIDDEN_ROUTE)):
        return section
    if hidden != len(stored.notify):
        advice = "to remove a route, write out the others" if hidden < len(stored.notify) else "write out each new one"
        raise InvalidInput(
            f"{place}.notify: each {HIDDEN_ROUTE} keeps one of this section's stored routes, "
            f"and it has {len(stored.notify) or 'none'}, not {hidden}; {advice}"
        )
    routes = iter(stored.notify)
    return section.model_copy(
        update={"notify": [next(routes) if one == HIDDEN_ROUTE else one for one in section.notify]}
    )


def read_policy(files: Sequence[PolicyFile]) -> PolicyUpdate:
    update = PolicyUpdate()
    given: set[str] = set()
    for file in files:
        try:
            for part in _parts(file.text):
                sections = [f"domains.{name.casefold()}" for name in part.domains]
                update.domains.update(part.domains)
                if "defaults" in part.model_fields_set:
                    sections.append("defaults")
                    update.defaults = part.defaults
                for section in sections:
                    if section in given:
                        raise InvalidInput(f"{section}: this section is given twice")
                    given.add(section)
        except InvalidInput as error:
            raise type(error)(f"{file.name}: {error}") from None
    return update


def _parts(text: str) -> Iterator[Policy]:
    documents = yaml_documents(text)
    if not any(documents):
        raise InvalidInput("holds neither `defaults` nor `domains`")
    for index, document in enumerate(documents):
        try:
            yield Policy.model_validate(_without_empty_keys(document or {}))
        except ValidationError as error:
            location, _ = first_problem(error, ())
            _, cause = first_problem(error, _keys_beside(location))
            if len(location) == 3 and location[0] == "domains" and location[2] in _only_in_defaults():
                cause = "this is the same for the whole mesh, and belongs under `defaults`"
            place = [f"line {yaml_line(text, index, location)}", place_text(location), cause]
            raise InvalidInput(": ".join(filter(None, place))) from None


def _without_empty_keys(document: Any) -> Any:
    """`defaults:` or `hr:` with nothing under it is an empty section."""
    if not isinstance(document, dict):
        return document
    filled: dict[Any, Any] = {key: {} if value is None else value for key, value in document.items()}
    if isinstance(filled.get("domains"), dict):
        filled["domains"] = {name: {} if keys is None else keys for name, keys in filled["domains"].items()}
    return filled


def _only_in_defaults() -> set[str]:
    return Defaults.model_fields.keys() - Domain.model_fields.keys()


def _keys_beside(location: Location) -> list[str]:
    if len(location) <= 1:
        return list(Policy.model_fields)
    if len(location) > 3 and location[-3] in _ITEMS:
        return list(_ITEMS[location[-3]].model_fields)
    return list((Defaults if location[0] == "defaults" else Domain).model_fields)
