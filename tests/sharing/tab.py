"""A browser tab without the browser: it follows a link, opens the page's socket and types in the chat box."""

import httpx
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect


def open_socket(url, headers, session_id=""):
    protocols = ["streamlit", "-", session_id] if session_id else ["streamlit"]
    address = url.replace("http", "ws", 1) + "/_stcore/stream"
    return connect(
        address,
        additional_headers=headers,
        subprotocols=protocols,
        proxy=None,
        max_size=None,
        max_queue=None,
        open_timeout=60,
    )


def fetch(url, headers=None, method="GET"):
    # These are plain HTTP, and to load the certificates would take longer than the request.
    return httpx.request(method, url, headers=headers, timeout=60, trust_env=False, verify=False)


def cookie_from(link):
    answer = fetch(link)
    assert answer.status_code == 303, answer.text
    return {"Cookie": answer.headers["set-cookie"].split(";")[0]}


class Tab:
    def __init__(self, url, headers, session_id=""):
        self.socket = open_socket(url, headers, session_id).__enter__()
        self.received = bytearray()  # all that the server ever sent to this tab
        self.session_id = self._box = None
        self._run(BackMsg().rerun_script)
        while not self._box:
            self.read()

    def _run(self, state):
        self.socket.send(BackMsg(rerun_script=state).SerializeToString())

    def read(self):
        data = self.socket.recv(timeout=120)
        self.received += data
        message = ForwardMsg.FromString(data)
        self.session_id = message.new_session.initialize.session_id or self.session_id
        self._box = message.delta.new_element.chat_input.id or self._box
        return message

    def send(self, text):
        state = BackMsg().rerun_script
        state.widget_states.widgets.add(id=self._box).chat_input_value.data = text
        self._run(state)

    def wait_for(self, text):
        start = 0
        while self.received.find(text.encode(), start) < 0:
            start = len(self.received)
            self.read()

    def upload_address(self):
        request = {"request_id": "1", "file_names": ["a.txt"], "session_id": self.session_id}
        self.socket.send(BackMsg(file_urls_request=request).SerializeToString())
        while not (found := self.read().file_urls_response.file_urls):
            pass
        return found[0].upload_url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()
