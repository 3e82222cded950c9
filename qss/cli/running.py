"""The commands that run something: the server and the demo."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from qss.cli.output import note
from qss.model.errors import QssError
from qss.settings import Settings, read_settings

commands = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")]


@commands.command()
def demo(
    then_serve: Annotated[bool, typer.Option("--serve/--no-serve", help="Serve the demo's store afterwards.")] = True,
    folder: Annotated[Path, typer.Option(help="Where the demo keeps its own store.")] = Path("qss-demo"),
    atlas: Annotated[bool, typer.Option("--atlas", help="Go through the Atlas at QSS_ATLAS_URL.")] = False,
    port: Port = 8000,
) -> None:
    """Build a small bank's tables, validate them with GX, break one, and follow the damage.

    Example: qss demo --no-serve
    """
    if not (find_spec("great_expectations") and find_spec("duckdb")):
        raise QssError("the demo needs Great Expectations and DuckDB; in a clone, run: pip install '.[demo]'")
    from qss.cli.story import tell_story

    settings = tell_story(folder, atlas)
    if then_serve:
        _serve(settings, "127.0.0.1", port)


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Serve the REST API and its Swagger page.

    Example: qss serve --port 8080
    """
    _serve(read_settings(), host, port)


def _serve(settings: Settings, host: str, port: int) -> None:
    from qss.api import server
    from qss.wiring import build_service

    service = build_service(settings)
    server.serve(service, host, port, lambda url: note(f"Serving {service.store.location} at {url}"))
