"""Owners' mail addresses. They come from manifests and catalogs, so only the plainest form is taken for one."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

_LONGEST = 254
# No quotes, comments or lists; and no `%` or `!`, by which some servers pass a mail on to another host.
_ADDRESS = re.compile(
    r"\w[\w+'-]*(\.[\w+'-]+)*@([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]+", re.ASCII | re.IGNORECASE
)
_WITH_A_NAME = re.compile(r"[^<>@\x00-\x1f]*<([^<>]*)>")


@lru_cache(maxsize=20_000)
def address_of(owner: str) -> str | None:
    """The one address in `ann@example.com` or `Ann <ann@example.com>`, in lower case. None for anything else."""
    text = named[1] if (named := _WITH_A_NAME.fullmatch(owner.strip())) else owner.strip()
    return text.lower() if len(text) <= _LONGEST and _ADDRESS.fullmatch(text) else None


def is_within(address: str, mail_domains: Sequence[str]) -> bool:
    """Whether it is in one of these domains, which may be patterns. With none, every address is."""
    domain = address.rpartition("@")[2]
    return not mail_domains or any(fnmatchcase(domain, one.lower().removeprefix("@")) for one in mail_domains)
