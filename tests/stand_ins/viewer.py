"""A viewer without a browser: a real Streamlit session, spoken to over its WebSocket."""

import time
from collections import Counter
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
        self.sent = Counter()
        """How many elements of each kind the server has sent."""
        self._drawn, self._timers, self._roots, self._owners, self._page = {}, {}, {}, {}, ""
        self._running = False

    def __enter__(self):
        self._socket = self._connecting.__enter__()
        self.run()
        return self

    def __exit__(self, *_):
        self._socket.close()

    def elements(self, kind):
        in_order = (self._drawn[path][0] for path in sorted(self._drawn))
        return [getattr(element, kind) for element in in_order if element.WhichOneof("type") == kind]

    def shows(self, text):
        return any(text.encode() in element.SerializeToString() for element, _ in self._drawn.values())

    def ask(self, question):
        [(box, fragment)] = [drawn for drawn in self._drawn.values() if drawn[0].HasField("chat_input")]
        self.run(fragment, {"id": box.chat_input.id, "chat_input_value": {"data": question}})

    def click(self, label):
        drawn = (one for one in self._drawn.values() if one[0].button.label == label)
        element, fragment = next(drawn)
        self.run(fragment, {"id": element.button.id, "trigger_value": True})

    def wait(self, until, seconds=PATIENCE):
        """Refreshes fragments when the page asked for it, as a browser does. Returns whether `until` came."""
        deadline = time.monotonic() + seconds
        while not until() and time.monotonic() < deadline:
            fragment = min(self._timers, key=self._timers.get, default=None)
            due, interval = self._timers.get(fragment, (deadline, 0))
            try:
                first = self._socket.recv(max(0, min(due, deadline) - time.monotonic()))
            except TimeoutError:
                if due < deadline:
                    self._timers[fragment] = (time.monotonic() + interval, interval)
                    self._send(fragment)
            else:
                self._receive(first)
        return bool(until())

    def run(self, fragment="", widget=None):
        self._send(fragment, widget)
        self._running = True
        self._receive(self._socket.recv(PATIENCE))

    def _send(self, fragment, widget=None):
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

    def _receive(self, first):
        """Takes messages while a run is under way, so that the screen is never seen half drawn."""
        messages = [first]
        while not self._take(messages[-1]):
            messages.append(self._socket.recv(PATIENCE))
        self.received = b"".join(messages)

    def _take(self, data):
        """Returns whether no run is under way."""
        message = ForwardMsg.FromString(data)
        self._running |= message.HasField("new_session")
        match message.WhichOneof("type"):
            case "new_session" if rerun := message.metadata.run.fragment_ids:
                # A late tick can name a fragment whose place another has taken since.
                for root in (self._roots[f] for f in rerun if self._owners.get(self._roots.get(f)) == f):
                    self._drawn = {
                        path: one for path, one in self._drawn.items() if path[: len(root)] != root
                    }
            case "new_session":
                self.session = message.new_session
                self._drawn, self._timers = {}, {}
            case "navigation":
                self._page = message.navigation.page_script_hash
            case "delta" if message.delta.HasField("new_element"):
                path = tuple(message.metadata.delta_path)
                self._drawn[path] = (message.delta.new_element, message.delta.fragment_id)
                self.sent[message.delta.new_element.WhichOneof("type")] += 1
            case "delta":
                path = tuple(message.metadata.delta_path)
                self._roots.setdefault(message.delta.fragment_id, path)
                self._owners[path] = message.delta.fragment_id
            case "auto_rerun":
                timer = message.auto_rerun
                self._timers.setdefault(
                    timer.fragment_id, (time.monotonic() + timer.interval, timer.interval)
                )
            case "stop_auto_rerun":
                for fragment in message.stop_auto_rerun.fragment_ids:
                    self._timers.pop(fragment, None)
            case "page_info_changed":
                self.query = message.page_info_changed.query_string
            case "script_finished":
                self._running = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
        return not self._running
