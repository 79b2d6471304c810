import re

import pytest

from tests.support.waiting import wait_until


@pytest.fixture
def start_page(daemon):
    """Starts the configured daemon with its page on a free port, and gives the page's address."""

    def start_page(**options):
        since = len(daemon.log) if daemon.process else 0
        daemon.start("--config", daemon.folder / "config.toml", "--web", "0", **options)
        return wait_until(lambda: re.search(r"page is at (\S+)\n", daemon.log[since:]), explain=lambda: daemon.log)[1]

    return start_page
