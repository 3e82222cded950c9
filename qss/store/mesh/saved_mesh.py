"""The saved mesh, as bytes. There is at most one."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, delete, insert, select

from qss.store.tables import saved_mesh


def parts(db: Connection, format_: str) -> Iterator[bytes]:
    """It has none in another format."""
    numbers = select(saved_mesh.c.part).where(saved_mesh.c.format == format_).order_by(saved_mesh.c.part)
    for number in db.scalars(numbers).all():
        yield db.execute(select(saved_mesh.c.content).where(saved_mesh.c.part == number)).scalar_one()


def replace(db: Connection, format_: str, revision: int, content: Iterable[bytes]) -> None:
    db.execute(delete(saved_mesh))
    for number, part in enumerate(content):
        db.execute(insert(saved_mesh), {"part": number, "format": format_, "revision": revision, "content": part})
