"""The saved mesh, as bytes."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, delete, func, insert, select

from qss.store.tables import saved_mesh


def parts(db: Connection, format_: str) -> Iterator[bytes]:
    """Of the newest in this format."""
    newest = select(func.max(saved_mesh.c.revision)).where(saved_mesh.c.format == format_).correlate(None)
    is_of_it = saved_mesh.c.revision == newest.scalar_subquery()
    for number in db.scalars(select(saved_mesh.c.part).where(is_of_it).order_by(saved_mesh.c.part)).all():
        yield db.execute(select(saved_mesh.c.content).where(is_of_it, saved_mesh.c.part == number)).scalar_one()


def has(db: Connection, format_: str) -> bool:
    return db.scalar(select(saved_mesh.c.part).where(saved_mesh.c.format == format_).limit(1)) is not None


def replace(db: Connection, format_: str, revision: int, content: Iterable[bytes]) -> None:
    """A newer one stays: it came with a policy that was applied while this one was being packed."""
    db.execute(delete(saved_mesh).where(saved_mesh.c.revision <= revision))
    for number, part in enumerate(content):
        db.execute(insert(saved_mesh), {"part": number, "format": format_, "revision": revision, "content": part})
