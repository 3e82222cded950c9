"""`qss coverage`."""

import typer

commands = typer.Typer()
