"""Errors, which databases fill with values and addresses. tests/cli/test_profile.py follows the profile itself."""

import traceback

import pytest

from ge_actions import CannotProfile
from tests.ge_actions.profiling import engines
from tests.ge_actions.profiling.engines import batches
from tests.servers import free_port

MARKER = "Zq7secret"


def refusal(source, **options):
    """The error with its causes, as a pipeline's log would show it."""
    with pytest.raises(CannotProfile) as raised:
        batches(source, **options)
    return "".join(traceback.format_exception(raised.value))


def test_a_databases_error_is_reported_without_the_value_that_it_quotes(database):
    source = database.create({"x": "varchar"}, [(MARKER,)])
    failing = "json_extract('{}', x)" if isinstance(database, engines.Sqlite) else "CAST(x AS integer)"
    database.run(f"CREATE VIEW broken AS SELECT {failing} AS y FROM orders")
    said = refusal(source, table="broken")
    assert "cannot read table 'broken'" in said
    assert MARKER not in said


@pytest.mark.parametrize(
    "content",
    [
        "{0},1\nb,2\n",
        "{0}@example.com,a\nb,c\n",
        "{0}-01,a\n{0}-02,b\n",
        "{0},a\n{0},b\n{0},c\n",
        'a,b\n"{0}"x,1\n',
        "a,b\n1,2\n3,4\n{0}\n",
        '{{"a": "{0}", "b": "c"}}\n',
    ],
)
def test_a_csv_file_without_a_header_or_with_a_bad_row_is_refused_without_its_text(tmp_path, content):
    (tmp_path / "a.csv").write_text(content.format(MARKER))
    assert MARKER not in refusal(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:{0}@127.0.0.1:{1}/shop",
        "postgresql://me@127.0.0.1:{1}/shop?password={0}",
        "postgresql://me@127.0.0.1:{1}/shop?{0}=1",
        "postgresql://me:{0}@127.0.0.1:port/shop",
        "postgresql://me:{0}/shop",
        "postgresql://me:a@{0}@127.0.0.1:{1}/shop",
        "postgresql:/me:{0}@127.0.0.1:{1}/shop",
        "jdbc:postgresql://127.0.0.1:{1}/shop?password={0}",
        "postgress://me:{0}@127.0.0.1:{1}/shop",
        "mysql+pymysql://me:{0}@127.0.0.1:{1}/shop",
        "host=127.0.0.1 password={0}",
        "sqlite://me:{0}@/",
    ],
)
def test_no_error_holds_the_password(url):
    assert MARKER not in refusal(url.format(MARKER, free_port()))


@pytest.mark.services
def test_a_refused_login_says_why(postgres):
    assert "at 127.0.0.1: it has no database of that name" in refusal(postgres.url("absent"))
    assert "there is no such user" in refusal(postgres.url("postgres").replace("qss@", f"nobody:{MARKER}@"))
