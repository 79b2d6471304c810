import json

import pytest


@pytest.fixture
def listed(command, daemon):
    """What `edgekde events --json` prints for the test's daemon."""

    def listed(*options):
        status, output, errors = command("events", "--config", daemon.folder / "config.toml", "--json", *options)
        assert status == 0, errors
        return [json.loads(line) for line in output.splitlines()]

    return listed
