"""`qss token` and `qss notify`."""

from typing import Annotated

import typer

from qss.cli.backend import call, collect, connect
from qss.cli.commands.reading import present
from qss.cli.output import AsJson, exit_on, note, say, table
from qss.documents import operations as op
from qss.documents.stewardship import RouteTrial, TokenView
from qss.model.times import time_text

token_commands = typer.Typer(help="Create, list and revoke the API's tokens.", no_args_is_help=True)
notify_commands = typer.Typer(help="Try the routes of alerts.", no_args_is_help=True)

TokenName = Annotated[str, typer.Argument(metavar="NAME", help="The name on its decisions, and in the audit log.")]


@token_commands.command()
def create(
    name: TokenName,
    role: Annotated[str, typer.Option(help="`reader`, `producer`, `steward` or `admin`.")],
    domains: Annotated[
        list[str] | None, typer.Option("--domain", metavar="DOMAIN", help="Whom it acts for; `*` is all. Repeatable.")
    ] = None,
) -> None:
    """Print a new token, this once. From the first one on, the API needs a token.

    Example: qss token create risk-pipelines --role producer --domain risk
    """
    backend = connect()
    created = call(backend, op.CREATE_TOKEN, name=name, role=role, domains=domains)
    note(f"Wrote to {backend.location}")
    say(created.token)


@token_commands.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens' names and roles.

    Example: qss token list
    """

    def draw(rows: list[TokenView]) -> None:
        cells = (
            [t.name, t.role, ", ".join(t.domains), time_text(t.created_at), "revoked" * bool(t.revoked_at)]
            for t in rows
        )
        table(["name", "role", "domains", "created", ""], cells)

    present(collect(op.TOKENS), as_json, draw, "No tokens: the API is open, on loopback only.")


@token_commands.command()
def revoke(name: TokenName) -> None:
    """Stop a token from working, at once.

    Example: qss token revoke risk-pipelines
    """
    backend = connect()
    call(backend, op.REVOKE_TOKEN, id=name)
    note(f"Wrote to {backend.location}")


@notify_commands.command()
def test(
    domain: Annotated[str | None, typer.Argument(metavar="DOMAIN")] = None,  # noqa: PT028
    mail: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Instead, mail this owner by QSS_MAIL_URL.")
    ] = None,  # noqa: PT028
    as_json: AsJson = False,  # noqa: PT028
) -> None:
    """Send a test message by each of a domain's routes, or to one owner.

    Example: qss notify test risk
    """

    def draw(trial: RouteTrial) -> None:
        for outcome in trial.routes:
            if not outcome.error:
                say(f"{outcome.route}: sent")

    if (domain is None) == (mail is None):
        raise typer.BadParameter("give a domain or --mail, and not both")
    trial = call(connect(), op.TRY_ROUTES, id=domain) if mail is None else call(connect(), op.TRY_MAIL, to=mail)
    present(trial, as_json, draw)
    exit_on([f"{outcome.route}: {outcome.error}" for outcome in trial.routes if outcome.error])
