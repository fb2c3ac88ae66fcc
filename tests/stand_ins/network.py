"""What a company puts between ocimon and a server, on loopback: TLS with a private CA, and proxies.

    with Relay(oci.port, certificate="expired") as front:   # https://{front.address}
    with Relay(oci.port, proxy="socks") as proxy:           # socks5://{proxy.address}

A relay leads only to the port that it was given, whatever it is asked for.
"""

import re
import selectors
import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime
from socketserver import BaseRequestHandler, ThreadingTCPServer

import trustme

AUTHORITY = trustme.CA()
BLOCK_PAGE = "<html><body>このサイトは許可されていません</body></html>".encode("shift_jis")
_CERTIFICATES = {
    "good": ("127.0.0.1", {}),
    "other host": ("other.test", {}),
    "expired": ("127.0.0.1", {"not_after": datetime(2020, 1, 1, tzinfo=UTC)}),
}
_TRICKLE_PAUSE = 0.05
_SOCKS_VERSION = b"\x05"


def trickle(stream, part, closing):
    """Begin a reply, and add a byte at a time to its "headers" or its "body" until the client hangs up."""
    stream.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n")
    stream.write(b"X-Slow: a" if part == "headers" else b"Content-Length: 1000000\r\n\r\n")
    while not closing.wait(_TRICKLE_PAUSE):
        stream.write(b" ")


class Relay(ThreadingTCPServer):
    """With a `certificate` it speaks TLS. As an "http" or a "socks" `proxy` it may give a `refusal`."""

    daemon_threads = True

    def __init__(self, port, certificate=None, proxy=None, refusal=None, page=BLOCK_PAGE):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.proxy, self.refusal, self.page = port, proxy, refusal, page
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.greetings = []
        """The first bytes of each connection."""
        self.tls = None
        if certificate:
            host, validity = _CERTIFICATES[certificate]
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            AUTHORITY.issue_cert(host, **validity).configure_cert(self.tls)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        with suppress(OSError), socket.create_connection(("127.0.0.1", relay.port)) as server:
            if relay.tls:
                client = relay.tls.wrap_socket(client, server_side=True)
            with client:
                relay.greetings.append(greeting := client.recv(2**16))
                if relay.proxy == "socks":
                    self.answer_in_socks(client, greeting)
                elif relay.refusal or greeting.startswith(_SOCKS_VERSION):
                    self.refuse(client, relay.refusal or 400)
                    return
                elif greeting.startswith(b"CONNECT"):
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    server.sendall(self.forwarded(greeting))
                self.pipe(client, server)

    def answer_in_socks(self, client, greeting):
        if self.server.refusal or not greeting.startswith(_SOCKS_VERSION):
            client.sendall(b"\x05\xff")
            raise ConnectionAbortedError
        client.sendall(b"\x05\x00")
        client.recv(2**16)
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))

    def refuse(self, client, status):
        head = f"HTTP/1.1 {status} No\r\nConnection: close\r\nContent-Length: {len(self.server.page)}\r\n\r\n"
        client.sendall(head.encode() + self.server.page)
        while client.recv(2**16):  # Closing on an unread request would reset the connection.
            pass

    def forwarded(self, data):
        return re.sub(rb"^(GET|POST) http://[^/]+", rb"\1 ", data)

    def pipe(self, client, server):
        ends = selectors.PollSelector()  # select() refuses the high descriptors of a long test run.
        for end in (client, server):
            ends.register(end, selectors.EVENT_READ)
        while True:
            for source in (key.fileobj for key, _events in ends.select()):
                if not (data := source.recv(2**16)):
                    return
                (server if source is client else client).sendall(self.forwarded(data))
