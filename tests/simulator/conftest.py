from contextlib import closing

import pytest

from qss.simulator.company.nights import Simulation
from qss.simulator.company.synthetic import Company


@pytest.fixture(scope="session")
def simulation():
    """A chain from the rates to aml.t3, in which risk.t2 is weekly. Only the ids of lending.t1 are checked."""
    company = Company(5, 1, "linear")
    for model in company.models:
        model.weekly, model.checked = model.name == "risk.t2", ["id"] if model.name == "lending.t1" else []
    with closing(Simulation(company, nights=7)) as simulation:
        yield simulation


@pytest.fixture(scope="session")
def history(simulation):
    return simulation.history()
