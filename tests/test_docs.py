"""The manual stays true."""

import re
import shlex
import shutil

import pytest

from tests.artifacts import Project, data_test, model
from tests.reference import ROOT, commands, references
from tests.world import qss

PAGES = sorted(ROOT.glob("docs/**/*.md"))


def page(name):
    return (ROOT / name).read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def unprinted(shown, printed):
    """The shown lines that are not among the printed ones, in that order. Three dots stand for any text."""
    lines = iter(printed.splitlines())
    patterns = {line: ".*".join(map(re.escape, line.split("..."))) for line in shown.splitlines()}
    return [line for line in shown.splitlines() if not any(re.fullmatch(patterns[line], one) for one in lines)]


@pytest.mark.parametrize(("file", "text"), references().items(), ids=lambda one: getattr(one, "name", ""))
def test_the_references_are_current(file, text):
    assert file.read_text() == text, "run `make docs`"


def test_every_command_has_an_example_of_itself():
    assert [path for path, command in commands() if f"Example: {path}" not in command.help] == []


def run_commands(name, folder):
    lines = [line for block in blocks(name, "sh") for line in block.splitlines() if line.startswith("qss ")]
    return "".join(
        qss(*shlex.split(line, comments=True)[1:], status=3 if "exit 3" in line else 0, cwd=folder).stdout
        for line in lines
    )


def test_the_stewards_commands_work():
    qss("ingest", "examples/lineage.csv", "examples/results.jsonl", cwd=ROOT)
    assert "year-end volumes" in run_commands("docs/reference/incidents.md", ROOT)


def test_the_worked_incident_gets_the_verdicts_in_its_table(world):
    def table(name, parent, columns):
        return model(name, "table", parent) | {"compiled_code": f"select {columns} from db.main.{parent}"}

    dbt = Project(
        world,
        table("fx_rates", "raw", "currency, rate"),
        table("positions", "fx_rates", "currency, 1000 * rate as eur"),
        table("capital", "positions", "sum(eur) as total"),
        table("currencies", "fx_rates", "currency"),
        data_test("rate_not_null", "fx_rates", column="rate"),
    )
    night = {
        "01:00": ("build", "fx_rates:success rate_not_null:pass positions:success capital:success currencies:success"),
        "02:00": ("run", "fx_rates:success positions:success"),
        "03:00": ("test", "rate_not_null:fail"),
        "04:00": ("build", "fx_rates:success rate_not_null:pass"),
        "05:00": ("run", "positions:success"),
    }
    verdicts, messages = {}, []
    for time, command in night.items():
        dbt(*command)
        answers = [world.gate(inputs_of=job) for job in ("positions", "capital", "currencies")]
        verdicts[time] = " | ".join(one.decision + "".join(f": `{why.code}`" for why in one.reasons) for one in answers)
        messages += [why.message for one in answers for why in one.reasons]
        assert world.holds("capital") == (time == "03:00"), "as in the picture"

    assert verdicts == dict(re.findall(r"^\| (\d\d:00) \| .*? \| (.*) \|$", page("docs/verdict.md"), re.MULTILINE))
    assert unprinted(blocks("docs/verdict.md", "text")[0], messages[-1]) == []


def test_the_readmes_commands_print_what_it_shows(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    printed = run_commands("README.md", tmp_path)
    assert unprinted(blocks("README.md", "text")[0], printed) == []


def test_the_manuals_samples_load(world):
    assert world.policy(blocks("docs/reference/policy.md", "yaml")[0]).applied
    assert world.policy(blocks("docs/reference/alerts.md", "yaml")[0]).applied
    assert world.ingest(blocks("docs/reference/formats.md", "json")[0]).results == 1
    assert world.ingest(blocks("docs/reference/formats.md", "csv")[0]).edges == 1
    world.ingest(blocks("docs/reference/formats.md", "yaml")[0])
    assert len(world.show("risk.exposure").promises) == 3


def test_the_readme_leads_to_every_page():
    assert [file for file in PAGES if f"]({file.relative_to(ROOT)})" not in page("README.md")] == []


@pytest.mark.parametrize("file", [ROOT / "README.md", *PAGES], ids=lambda file: str(file.relative_to(ROOT)))
def test_links_lead_somewhere(file):
    def exists(target):
        path, _, anchor = target.partition("#")
        page = file.parent / path if path else file
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE) if anchor else []
        return page.exists() and anchor in [
            "",
            *(re.sub(r"[^\w -]", "", one).replace(" ", "-").lower() for one in headings),
        ]

    assert [target for target in re.findall(r"\]\((?!https?:)([^)]+)\)", file.read_text()) if not exists(target)] == []
