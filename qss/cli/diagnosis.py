"""The findings of `qss doctor`, as people read them."""

import typer

from qss.cli.output import coloured, note, say
from qss.documents.reports import OFFERED_POLICY, Diagnosis
from qss.model.words import count

_SHOWN_LINES = 40
_LIMIT_THE_OFFER = ("dbt_folders_unknown", "dbt_domains_kept")


def diagnosis(report: Diagnosis) -> None:
    say(f"Store {report.store}: {count(report.datasets, 'dataset')}, {count(report.edges, 'edge')}.")
    if report.without_lineage is not None:
        say(f"{report.without_lineage:.1%} of the datasets have no lineage.")
    for finding in report.findings:
        say(coloured(finding.level), f" [{finding.code}] {finding.message}")
        lines = finding.fix.rstrip("\n").split("\n") if finding.fix else []
        if finding.code == OFFERED_POLICY and len(lines) > _SHOWN_LINES:  # a part of it could be taken for the whole
            lines = [f"It has {len(lines):,} lines."]
        for line in lines:
            say(f"    {line}")
    if any(finding.fix and finding.code != OFFERED_POLICY for finding in report.findings):
        say("Where a guess is right, add its lines to your policy: applying `defaults` replaces that whole section.")
    if not report.findings:
        say("Nothing needs attention.")


def offered_policy(report: Diagnosis) -> None:
    """The policy alone goes to standard output."""
    offers = [finding.fix for finding in report.findings if finding.code == OFFERED_POLICY]
    typer.echo("".join(filter(None, offers)).encode(), nl=False)
    obstacles = [finding.message for finding in report.findings if finding.code in _LIMIT_THE_OFFER]
    for message in obstacles:
        note(f"Not offered: {message}.")
    if not offers and not obstacles:
        note("No policy to offer: no dbt project's folders suggest a change of domain.")
    if others := len(report.findings) - len(offers) - len(obstacles):
        note(f"`qss doctor` has {count(others, 'other finding')}.")
