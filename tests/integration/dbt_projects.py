"""A dbt project on DuckDB, in a folder, for each release of dbt that the commands are tested with."""

import json
import os
import subprocess
from pathlib import Path

from tests.reference import ROOT

VERSIONS = OLDEST, NEWEST = "1.0", "1.12"

_QUERY = """
import duckdb, json, sys
print(json.dumps(duckdb.connect("warehouse.duckdb").execute(sys.argv[1]).fetchall(), default=str))
"""


class DbtProject:
    """Its tables are `DATABASE.NAME.TABLE`. A model is a table unless it says otherwise."""

    def __init__(self, folder, version, files, name="shop"):
        self.folder, self.target = Path(folder), Path(folder) / "target"
        self.programs = ROOT / f".venv-dbt{version}" / "bin"
        self.database = "main" if version == OLDEST else "warehouse"
        self.environment = {
            "PATH": f"{self.programs}{os.pathsep}{os.environ['PATH']}",
            "DBT_PROFILES_DIR": str(self.folder),
            "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
            "DO_NOT_TRACK": "1",
        }
        project = {"name": name, "version": "1.0.0", "config-version": 2, "profile": name}
        outputs = {
            target: {"type": "duckdb", "path": "warehouse.duckdb", "schema": schema}
            for target, schema in (("prod", name), ("ci", f"{name}_ci"))
        }
        settings = {
            "dbt_project.yml": json.dumps(project | {"models": {"+materialized": "table"}}),
            "profiles.yml": json.dumps({name: {"target": "prod", "outputs": outputs}}),
        }
        self.write(settings | files)

    def write(self, files):
        """A file whose text is None is deleted."""
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)

    def run(self, command, status=0):
        environment = os.environ | self.environment
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def dbt(self, command, status=0):
        return self.run([self.programs / "dbt", *command.split()], status).stdout

    def sql(self, query):
        """The rows, as lists. It runs in dbt's environment, whose DuckDB may have another file format."""
        return json.loads(self.run([self.programs / "python", "-c", _QUERY, query]).stdout)
