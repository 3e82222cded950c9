"""The zip files that Atlas's export API writes."""

import io
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_BYTES, MAX_UNZIPPED_BYTES
from qss.model.sources.intake import Records
from qss.sources.atlas.entities import is_atlas, read_atlas
from qss.sources.atlas.types import Types
from qss.sources.context import Context
from qss.sources.syntax import decode, json_documents, refuse_dense_packing

_TYPES = "atlas-typesdef.json"


def read_export(content: bytes, context: Context) -> Records:
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            members = [member for member in archive.infolist() if _is_json(member)]
            sizes = [member.file_size for member in members]
            if sum(sizes) > MAX_UNZIPPED_BYTES or max(sizes, default=0) > MAX_BYTES:
                raise TooLarge(
                    f"it unpacks to more than {MAX_UNZIPPED_BYTES >> 20} MiB, or {MAX_BYTES >> 20} MiB a member"
                )
            if sum(member.compress_size for member in members) > len(content):
                raise BadZipFile("its members claim more bytes than it has")
            typedefs = _documents(archive, [member for member in members if member.filename.endswith(_TYPES)])
            definitions = next((found.get("entityDefs") for _, found in typedefs if isinstance(found, dict)), None)
            entities = ((place, found) for place, found in _documents(archive, members) if is_atlas(found))
            records = Records()
            read_atlas(entities, Types(definitions or (), context.ignored_types), context, records)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
        raise InvalidInput(f"not a readable zip file: {error}") from None
    if definitions is None and not (records.entities or records.results):
        raise InvalidInput("this zip file is not an Atlas export; save a spreadsheet as CSV, and unpack other archives")
    return records


def _is_json(member: ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    return path.suffix == ".json" and not any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _unpacked(archive: ZipFile, member: ZipInfo) -> bytes:
    """A member's content. zipfile stops at the stated size only if it is asked for that much, and only for these."""
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InvalidInput("it is not compressed with deflate; unpack the archive, or zip it again")
    with archive.open(member) as file:
        content = file.read(member.file_size)
    refuse_dense_packing(content, member.compress_size)
    return content


def _documents(archive: ZipFile, members: list[ZipInfo]) -> Iterator[tuple[str, Any]]:
    for member in members:
        try:
            documents = list(json_documents(decode(_unpacked(archive, member))))
        except InvalidInput as error:
            raise type(error)(f"{member.filename}: {error}") from None
        yield from ((member.filename, document) for _, document in documents)
