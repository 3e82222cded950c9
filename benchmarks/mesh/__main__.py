"""Fill an empty store with the benchmark mesh: python -m benchmarks.mesh URL DATASETS"""

import argparse
from datetime import UTC, datetime

from benchmarks.mesh.documents import RECEIVER
from benchmarks.mesh.history import History
from benchmarks.mesh.load import load
from qss.cli.main import tune_process
from qss.store.database import Store

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Alerts go to the address in ${RECEIVER}.")
    parser.add_argument("url", help="as in QSS_DATABASE_URL")
    parser.add_argument("datasets", type=int)
    arguments = parser.parse_args()
    tune_process()
    store = Store(arguments.url)
    load(store, History(arguments.datasets, datetime.now(UTC)))
    store.close()
