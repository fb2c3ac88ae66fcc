"""What a browser reports as wrong, apart from what follows when a test stops its server."""

import re
from urllib.parse import urlsplit

# These are logged for a refused request or a closed stream.
NETWORK_NOISE = re.compile(
    "Failed to load resource|WebSocket connection to|Cannot send .* when disconnected"
    "|Client Error.*(attempting to reach|WebSocket onerror)|Streamlit server is not responding"
    "|Connection timed out"
)
# Streamlit fetches an element's code when it first draws one, so a server can stop in the middle of that.
UNLOADED = re.compile(r"Failed to fetch dynamically imported module: (\S+)")
CUT_OFF = re.compile("net::ERR_(CONNECTION_|SOCKET_NOT_CONNECTED|EMPTY_RESPONSE|CONTENT_LENGTH|INCOMPLETE_)")


class BrowserErrors:
    """This collects the errors of pages, whether they were thrown or only logged, as Vega's are."""

    def __init__(self):
        self._messages, self._stopped_servers = [], set()

    def watch(self, context):
        context.on("weberror", lambda thrown: self._messages.append(thrown.error.message))
        context.on("console", self._logged)
        context.on("requestfailed", self._failed)

    def found(self):
        return [text for text in self._messages if not self._follows_a_stop(text)]

    def _logged(self, message):
        if message.type == "error" and not NETWORK_NOISE.match(message.text):
            self._messages.append(message.text)

    def _failed(self, request):
        if request.resource_type == "script" and CUT_OFF.match(request.failure):
            self._stopped_servers.add(urlsplit(request.url).netloc)

    def _follows_a_stop(self, text):
        """The message names the module that was wanted, which need not be the file that was cut off."""
        unloaded = UNLOADED.search(text)
        return unloaded and urlsplit(unloaded[1]).netloc in self._stopped_servers
