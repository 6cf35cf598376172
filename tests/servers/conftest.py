import pytest

from crosswire.servers.kafka import LocalKafka
from tests.support.rdkafka import RdkafkaClient


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """These tests look at the broker's process and folder, so an address is not enough."""
    with LocalKafka(tmp_path_factory.mktemp("kafka"), small=True) as broker:
        yield broker
        broker.kill()


@pytest.fixture(scope="session")
def rdkafka(kafka):
    """The shared client is made once, so it would stay with this broker if it were used here."""
    return RdkafkaClient(kafka.address)
