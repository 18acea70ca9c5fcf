"""Single HTTP requests to one Solr server, over kept-alive connections and within a rate."""

import ssl
import threading
import time
from pathlib import Path
from typing import NamedTuple

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Timeout

from tuner.errors import TunerError
from tuner.solr.address import Credentials

ClientCert = str | Path | tuple[str | Path, str | Path]
CONNECT_SECONDS = 5.0
FORM = "application/x-www-form-urlencoded; charset=utf-8"


class Request(NamedTuple):
    method: str
    url: str
    body: bytes | None
    content_type: str


class Connection:
    """Requests settles proxies and certificates once; each request then goes straight to its pool.

    Going through `Session.request` every time would treble the processor time of a small search.
    """

    def __init__(
        self,
        origin: str,
        credentials: Credentials | None,
        *,
        size: int,
        max_qps: float | None,
        ca_bundle: str | Path | None,
        client_cert: ClientCert | None,
    ) -> None:
        session, adapter = requests.Session(), HTTPAdapter(pool_maxsize=size)
        settings = session.merge_environment_settings(origin, {}, None, str(ca_bundle or "") or None, None)
        verify, proxies = settings["verify"] or True, settings["proxies"]
        cert = _checked_cert(client_cert)
        if isinstance(verify, str) and origin.startswith("https"):
            _check_authorities(verify)
        root = requests.Request("GET", origin).prepare()
        self._pool = adapter.get_connection_with_tls_context(root, verify, proxies, cert)
        adapter.cert_verify(self._pool, origin, verify, cert)
        self._origin = origin
        self._prefix = adapter.request_url(root, proxies).rstrip("/")
        self._headers = {"User-Agent": "tuner"} | (
            {"Authorization": credentials.header} if credentials else {}
        )
        self._gap = 1 / max_qps if max_qps else 0.0
        self._next_turn = 0.0
        self._lock = threading.Lock()
        self.requests = 0

    def wait_for_turn(self) -> None:
        with self._lock:
            self.requests += 1
            if self._gap:
                time.sleep(max(0.0, self._next_turn - time.monotonic()))
                self._next_turn = time.monotonic() + self._gap

    def send(self, request: Request, timeout: float) -> BaseHTTPResponse:
        """Redirects are not followed, so credentials go to one host only."""
        return self._pool.urlopen(  # type: ignore[attr-defined]
            request.method,
            self._prefix + request.url.removeprefix(self._origin),
            request.body,
            self._headers if request.body is None else self._headers | {"Content-Type": request.content_type},
            retries=False,
            redirect=False,
            assert_same_host=False,
            timeout=Timeout(connect=min(timeout, CONNECT_SECONDS), read=timeout),
        )


def _check_authorities(path: str) -> None:
    try:
        ssl.create_default_context(**{"capath" if Path(path).is_dir() else "cafile": path})  # type: ignore[arg-type]
    except OSError as error:
        raise TunerError(f"{path}: no CA certificate can be read from it. Give a PEM file.") from error


def _checked_cert(given: ClientCert | None) -> tuple[str, str] | None:
    if given is None:
        return None
    certificate, key = map(str, given if isinstance(given, tuple) else (given, given))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise TunerError(
            f"{certificate}: no client certificate with its key can be read. Give both as PEM without "
            "a passphrase, in one file or with --client-key."
        ) from error
    return certificate, key
