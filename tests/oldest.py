"""Prints each dependency of both packages pinned to its lower bound, for `make test-oldest`.

Pins are stricter than asking for the lowest versions that resolve: a bound that was never released, or that another
dependency rules out, fails the install and does not go untested.
"""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
_TOOLS = ("test", "dev")
_BOUNDED = re.compile(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)(?:[,;].*)?")


def pins(*files, skipped="python_version <"):
    """By default for the service's Python, so without what is only for older ones."""
    found = set()
    for file in files:
        project = tomllib.loads(file.read_text())["project"]
        extras = [listed for name, listed in project.get("optional-dependencies", {}).items() if name not in _TOOLS]
        for requirement in (one for listed in (project["dependencies"], *extras) for one in listed):
            if skipped in requirement:
                continue
            if bounded := _BOUNDED.fullmatch(requirement):
                found.add(f"{bounded[1]}=={bounded[2]}")
            elif not requirement.startswith(f"{project['name']}["):
                raise SystemExit(f"{file}: give {requirement} a lower bound, as name>=version")
    return sorted(found)


if __name__ == "__main__":
    print(*pins(ROOT / "pyproject.toml", ROOT / "ge_actions/pyproject.toml"), sep="\n")
