"""Single sign-on: its settings, and the rights that a person's groups give."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Self, get_args

from pydantic import BaseModel, ConfigDict, model_validator

from qss.model.access import Caller, Role, require_fitting_domains
from qss.model.errors import InvalidInput
from qss.model.fields import AnyCase, Names

PERSON = " (SSO)"
"""Ends the name of everyone who came by single sign-on, and that of no token."""


class Rights(BaseModel):
    """What the members of one group may do."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    role: Annotated[Role, AnyCase]
    domains: Names = []

    @model_validator(mode="after")
    def _domains_fit_the_role(self) -> Self:
        require_fitting_domains(self.role, self.domains)
        if joined := [domain for domain in self.domains if "," in domain]:
            raise ValueError(f"{joined[0]!r} would be one domain; give each its own quotes")
        return self


def group_name(text: str) -> str:
    """A group's name, as typed. It is matched exactly, so one that a slip has changed would let nobody in."""
    if not text or text != text.strip() or any(unicodedata.category(one).startswith("C") for one in text):
        raise InvalidInput(f"{text!r} cannot be a group's name; write a backslash twice, and no space at either end")
    return text


@dataclass(frozen=True)
class SignOn:
    """The operator's settings for OpenID Connect."""

    issuer: str
    client_id: str
    client_secret: str | None = field(repr=False)
    scopes: str
    name_claim: str
    groups_claim: str
    groups: Mapping[str, Rights]
    session_secret: str = field(repr=False)
    session_length: timedelta

    def caller(self, name: str, groups: Iterable[str]) -> Caller | None:
        """The person with their highest role, for the domains in which they have that role. None if they have none."""
        rights = [self.groups[group] for group in groups if group in self.groups]
        if not rights:
            return None
        role = max((one.role for one in rights), key=get_args(Role).index)
        domains = {domain for one in rights if one.role == role for domain in one.domains}
        return Caller(name + PERSON, role, tuple(sorted(domains)), over_api=True)
