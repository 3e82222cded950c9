import pytest

from tests.ge_actions.profiling import engines

_DATABASES = ["DuckDb", "Sqlite", pytest.param("Postgres", marks=pytest.mark.services)]


def _engine(request, folder):
    return request.getfixturevalue("pg") if request.param == "Postgres" else getattr(engines, request.param)(folder)


@pytest.fixture
def pg(postgres):
    url = postgres.new_database()
    yield engines.Postgres(url)
    postgres.drop(url)


@pytest.fixture(params=_DATABASES)
def database(request, tmp_path):
    return _engine(request, tmp_path)


@pytest.fixture(params=[*_DATABASES, "Csv"])
def engine(request, tmp_path):
    """Each source that has SQL of its own. A Parquet file's is DuckDB's."""
    return _engine(request, tmp_path)
