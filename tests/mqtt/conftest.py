import pytest

from edgekde.mqtt.client import Link
from edgekde.mqtt.outbox import Outbox
from edgekde.mqtt.settings import BrokerSettings
from edgekde.mqtt.topics import Topics


@pytest.fixture
def outbox(tmp_path):
    return Outbox(tmp_path / "outbox.sqlite", 1000)


@pytest.fixture
def link(stopped_broker, outbox):
    """Not yet started."""
    link = Link(BrokerSettings(host="127.0.0.1", port=stopped_broker.port), Topics("edgekde/test"), outbox)
    yield link
    link.close(1)
