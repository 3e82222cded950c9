"""Matches the folders of a dbt project to those that the policy lists under `dbt_folders`."""

from collections.abc import Iterator

ONLY_ITS_FILES = "/*"
"""Ends a folder that is listed without its subfolders. No other character is a wildcard."""


def folder_key(listed: str) -> str:
    return listed.casefold().strip("/")


def covering(folder: str) -> Iterator[str]:
    """The keys of all entries that would cover a folder, the closest first."""
    key = folder_key(folder)
    yield key + ONLY_ITS_FILES
    while key:
        yield key
        key = key.rpartition("/")[0]
