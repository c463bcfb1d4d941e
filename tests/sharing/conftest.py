import re
from contextlib import ExitStack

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


@pytest.fixture
def visit(browser):
    with ExitStack() as contexts:

        def open_page(url, **options):
            page = contexts.enter_context(
                browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
            ).new_page()
            page.goto(url)
            return page

        yield open_page
