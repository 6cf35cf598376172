import pytest

from crosswire.agents.engine import Engine


@pytest.fixture(scope="session")
def finance_runner():
    return Engine().runner("finance")


@pytest.fixture
def engine(finance_runner):
    """Shares one detector, whose grammar is slow to build."""
    engine = Engine()
    engine.runners["finance"] = finance_runner
    return engine
