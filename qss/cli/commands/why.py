"""`qss why`."""

import typer

commands = typer.Typer()
