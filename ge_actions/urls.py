from __future__ import annotations

import re


def without_credentials(url: str) -> str:
    """An address that is safe to print."""
    return re.sub(r"(?<=://)[^/]*@", "", url)
