"""A viewer without a browser: a real Streamlit session, spoken to over its WebSocket."""

import time
from urllib.parse import urlsplit

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

PATIENCE = 120


class Viewer:
    """Opens `url` and waits until the page is drawn. `elements` is then what is on the screen."""

    def __init__(self, url, headers=None, **options):
        self._url = urlsplit(url)
        self._connecting = connect(
            f"ws://{self._url.netloc}/_stcore/stream",
            subprotocols=["streamlit"],
            additional_headers=headers,
            max_size=None,
            open_timeout=PATIENCE,
            ping_interval=None,
            proxy=None,
            **options,
        )
        self.query = self._url.query
        self.received = b""
        """Every message of the last run."""
        self._drawn, self._timers, self._page = {}, {}, ""

    def __enter__(self):
        self._socket = self._connecting.__enter__()
        self.run()
        return self

    def __exit__(self, *_):
        self._socket.close()

    def elements(self, kind):
        return [getattr(e, kind) for e, _ in self._drawn.values() if e.WhichOneof("type") == kind]

    def shows(self, text):
        return any(text.encode() in element.SerializeToString() for element, _ in self._drawn.values())

    def ask(self, question):
        [(box, fragment)] = [drawn for drawn in self._drawn.values() if drawn[0].HasField("chat_input")]
        self.run(fragment, {"id": box.chat_input.id, "chat_input_value": {"data": question}})

    def wait(self, until, seconds=PATIENCE):
        """Refreshes fragments when the page asked for it, as a browser does. Returns whether `until` came."""
        deadline = time.monotonic() + seconds
        while not until() and time.monotonic() < deadline:
            fragment = min(self._timers, key=self._timers.get, default=None)
            due, interval = self._timers.get(fragment, (deadline, 0))
            time.sleep(max(0, min(due, deadline) - time.monotonic()))
            if due < deadline:
                self._timers[fragment] = (time.monotonic() + interval, interval)
                self.run(fragment)
        return bool(until())

    def run(self, fragment="", widget=None):
        state = {
            "query_string": self.query,
            # A browser names its page by path only until it has been told the page's hash.
            "page_name": "" if self._page else self._url.path.strip("/"),
            "page_script_hash": self._page,
            "fragment_id": fragment,
            "is_auto_rerun": bool(fragment and not widget),
            "widget_states": {"widgets": [widget] if widget else []},
            "context_info": {"timezone": "Asia/Tokyo", "url": self._url._replace(query="").geturl()},
        }
        self._socket.send(BackMsg(rerun_script=state).SerializeToString())
        self.received = b""
        while not self._take(self._socket.recv(PATIENCE)):
            pass

    def _take(self, data):
        """Returns whether the run is over."""
        self.received += data
        message = ForwardMsg.FromString(data)
        match message.WhichOneof("type"):
            case "new_session" if rerun := message.metadata.run.fragment_ids:
                self._drawn = {path: drawn for path, drawn in self._drawn.items() if drawn[1] not in rerun}
            case "new_session":
                self.session = message.new_session
                self._drawn, self._timers = {}, {}
            case "navigation":
                self._page = message.navigation.page_script_hash
            case "delta" if message.delta.HasField("new_element"):
                path = tuple(message.metadata.delta_path)
                self._drawn[path] = (message.delta.new_element, message.delta.fragment_id)
            case "auto_rerun":
                timer = message.auto_rerun
                self._timers[timer.fragment_id] = (time.monotonic() + timer.interval, timer.interval)
            case "stop_auto_rerun":
                for fragment in message.stop_auto_rerun.fragment_ids:
                    self._timers.pop(fragment, None)
            case "page_info_changed":
                self.query = message.page_info_changed.query_string
            case "script_finished":
                return message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
        return False
