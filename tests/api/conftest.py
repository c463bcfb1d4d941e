import threading

import openai
import pytest
import uvicorn

from pannier.api.app import Api
from pannier.api.keys import Keys
from pannier.sharing.access import Access
from pannier.sharing.address import Site
from tests.support.app import free_port, until


@pytest.fixture
def keys(engine):
    return Keys(engine.home)


@pytest.fixture
def url(engine, keys):
    """The API on the test's own engine, with no page."""
    config = uvicorn.Config(Api(engine, Access(Site()), keys), port=free_port(), lifespan="off", log_config=None)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    until(lambda: server.started)
    yield f"http://127.0.0.1:{config.port}/v1"
    server.should_exit = server.force_exit = True
    thread.join()


@pytest.fixture
def client(url, keys):
    with openai.OpenAI(base_url=url, api_key=keys.add("Test")) as one:
        yield one
