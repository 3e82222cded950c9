"""The group of commands under `qss dbt`."""

import typer

from qss.cli.dbt import building, diff, excluding, rebuilding

commands = typer.Typer(help="Skip what is held, rebuild what was exposed, and review a change.", no_args_is_help=True)
for module in (building, excluding, rebuilding, diff):
    commands.add_typer(module.commands)
