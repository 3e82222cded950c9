"""Finding and reading the files that a command names."""

import io
import sys
from collections.abc import Collection
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_BYTES


def files_in(path: Path, suffixes: Collection[str]) -> list[Path]:
    """The path itself, or a folder's files of these kinds at any depth, less the hidden ones."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in suffixes
        and not file.is_dir()
        and not any(part.startswith((".", "__MACOSX", "~$")) for part in file.relative_to(path).parts)
    ]
    if not found:
        raise InvalidInput(f"{path}: the folder holds no file that ends in {', '.join(suffixes)}")
    return found


def with_exports_whole(files: list[Path]) -> list[Path]:
    """An Atlas export that has been unpacked stands as its folder: its entities make no sense without its types."""
    exports = {file.parent for file in files if file.name == "atlas-typesdef.json"}
    return list(dict.fromkeys(f.parent if f.parent in exports and f.suffix == ".json" else f for f in files))


def zipped(folder: Path) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        for file in sorted(folder.glob("*.json")):
            archive.writestr(file.name, read_file(file))
    return content.getvalue()


def read_file(path: Path) -> bytes:
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise TooLarge(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MiB; split it")
    return content


def display_name(path: Path) -> str:
    """A file's name need not be valid text, and a request's must."""
    return "standard input" if str(path) == "-" else str(path).encode(errors="replace").decode()
