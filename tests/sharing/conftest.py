import re

import pytest

from tests.support.app import until


@pytest.fixture
def start_shared(start_app):
    """Starts a shared Pannier on loopback, and notes the links that it prints."""

    def start(*arguments, **options):
        app = start_app("--share", "--host", "127.0.0.1", *arguments, **options)
        until(lambda: "Ctrl+C" in app.output)
        app.owner_link, app.guest_link, *_ = re.findall(r"http\S+/join/\w+", app.output)
        return app

    return start
