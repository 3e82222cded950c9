"""The spellings of a path in a file system or an object store."""

import re

_SCHEMES = {"s3a": "s3", "s3n": "s3", "abfss": "abfs", "wasbs": "wasb", "gcs": "gs"}
_WITH_HOST = r"(s3[an]?|gc?s|hdfs|viewfs|abfss?|wasbs?|adl|oss)://([^/]*)"
_PATH = re.compile(rf"(?:{_WITH_HOST}|(file|dbfs):?)(/.*)", re.IGNORECASE | re.DOTALL)


def split_partition(name: str) -> tuple[str, str | None]:
    """Split a path into folder and partition: `s3://lake/sales/dt=1/a.csv` gives `s3://lake/sales` and `dt=1`."""
    if "=" not in name or not (path := _PATH.fullmatch(name)):
        return name, None
    parts = name[path.start(4) :].rstrip("/").split("/")
    if len(parts) > 1 and "=" not in parts[-1] and ("." in parts[-1] or "*" in parts[-1]):
        parts.pop()
    depth = next((depth for depth, part in enumerate(reversed(parts)) if "=" not in part), 0)
    if not depth or not any(parts[:-depth]):
        return name, None
    return name[: path.start(4)] + "/".join(parts[:-depth]), "/".join(parts[-depth:])


def plain_path(name: str) -> str:
    """The canonical spelling of a storage path. Any other name is returned unchanged."""
    if "/" not in name or not (path := _PATH.fullmatch(split_partition(name)[0])):
        return name
    scheme = (path[1] or path[3]).lower()
    return f"{_SCHEMES.get(scheme, scheme)}://{path[2] or ''}/{'/'.join(filter(None, path[4].split('/')))}"


def is_path(name: str) -> bool:
    return _PATH.fullmatch(name) is not None
