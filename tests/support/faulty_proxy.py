"""A loopback proxy in front of a real Solr, which spoils some requests and records them all."""

import http.client
import json
import random
import socket
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

# "cut" ends the connection inside the body; "clip" sends half a body under a length that agrees with it.
FAULTS = ("drop", "429", "500", "502", "503", "stall", "cut", "clip", "partial")


@dataclass
class Seen:
    method: str
    path: str
    params: dict
    headers: dict
    body: bytes


class FaultyProxy:
    """`with FaultyProxy(collection_url, share=0.2) as proxy:` and use `proxy.url` in its place.

    A seeded `share` of requests meets one of `faults`. A "stall" holds a request for `stall` seconds and
    then drops it; "lost" (not a default) lets Solr act and drops its answer. `choose(seen)`, where set,
    names each request's fault (or None) in place of chance. All of these may be changed while it runs.
    `tls` is a server's SSLContext.
    """

    def __init__(self, target, share=0.0, faults=FAULTS, *, seed=0, stall=0.2, choose=None, tls=None):
        self.share, self.faults, self.stall, self.choose = share, faults, stall, choose
        self.seen = []
        self.injected = Counter()
        self._target = urlsplit(target)
        self._tls = tls
        self._random = random.Random(seed)
        self._lock = threading.Lock()
        self._port = 0

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self._port}{self._target.path}"

    def start(self):
        """Listen; after a `stop`, on the same port, as a restarted Solr would."""
        self._server = _Server(("127.0.0.1", self._port), _Handler)
        self._server.proxy, self._server.sockets, self._server.closing = self, [], threading.Event()
        self._port = self._server.server_port
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        self._server.closing.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in self._server.sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    __enter__ = start

    def __exit__(self, *exception):
        self.stop()

    def _fault_for(self, seen):
        with self._lock:
            self.seen.append(seen)
            if self.choose:
                fault = self.choose(seen)
            else:
                fault = self._random.choice(self.faults) if self._random.random() < self.share else None
            if fault:
                self.injected[fault] += 1
            return fault


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """Clients hang up on a spoilt request, as they should."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.sockets.append(self.connection)
        self.solr = http.client.HTTPConnection(self.server.proxy._target.netloc, timeout=60)
        try:
            super().handle()
        finally:
            self.solr.close()

    def forward(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        address = urlsplit(self.path)
        form = body.decode() if "urlencoded" in self.headers.get("Content-Type", "") else ""
        params = parse_qs(f"{address.query}&{form}", keep_blank_values=True)
        fault = proxy._fault_for(Seen(self.command, address.path, params, dict(self.headers), body))
        if fault == "stall":
            self.server.closing.wait(proxy.stall)
        self.close_connection = fault in ("drop", "stall", "cut", "lost")
        if fault in ("drop", "stall"):
            return
        if fault and fault.isdigit():
            error = {"error": {"msg": "injected fault", "code": int(fault)}}
            return self.answer(int(fault), "application/json", json.dumps(error).encode())

        headers = {name: value for name, value in self.headers.items() if name != "Accept-Encoding"}
        self.solr.request(self.command, f"{address.path}?{address.query}", body or None, headers)
        response = self.solr.getresponse()
        content, kind = response.read(), response.getheader("Content-Type", "")
        # Half of a CSV answer is a CSV answer, and no client could tell.
        if fault == "clip" and "json" in kind and response.status == 200:
            content = content[: len(content) // 2]
        if fault == "partial" and "json" in kind and b'"docs"' in content:
            content = _as_partial(content)
        if fault != "lost":
            self.answer(response.status, kind, content, len(content) // 2 if fault == "cut" else None)

    do_GET = do_POST = do_PUT = do_DELETE = forward

    def answer(self, status, kind, content, cut_at=None):
        head = f"HTTP/1.1 {status} -\r\nContent-Type: {kind}\r\nContent-Length: {len(content)}\r\n\r\n"
        self.wfile.write(head.encode() + content[:cut_at])


def _as_partial(content):
    answer = json.loads(content)
    answer.setdefault("responseHeader", {})["partialResults"] = True
    answer["response"]["docs"] = answer["response"]["docs"][1:]
    return json.dumps(answer).encode()
