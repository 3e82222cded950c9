"""`qss suggest`."""

import typer

commands = typer.Typer()
