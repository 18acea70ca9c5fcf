"""A patient, polite client of one Solr collection."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import orjson
import pysolr
from urllib3.exceptions import HTTPError

from tuner import hidden
from tuner.errors import TunerError
from tuner.progress import progress
from tuner.solr import faults
from tuner.solr.address import split_url
from tuner.solr.connection import FORM, ClientCert, Connection, Request
from tuner.solr.faults import QueryRejected, Refused
from tuner.solr.limits import CONCURRENCY, HANDLER, TIMEOUT
from tuner.solr.params import Params
from tuner.solr.retries import Patience

__all__ = ["QueryRejected", "Refused", "Solr", "as_solr", "require_whole"]

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_PLAIN_ANSWER: Params = {"wt": "json", "omitHeader": "false", "echoParams": "none", "indent": "false"}


class _Searches(pysolr.Solr):
    """pysolr encodes a search and chooses GET or POST; sending is left to `Solr`, which retries."""

    def _send_request(self, method: str, path: str = "", body: str | None = None, **_: Any) -> Request:
        return Request(method.upper(), self.url + path, body.encode() if body else None, FORM)

    def encode(self, params: Params) -> Request:
        return self._select(_PLAIN_ANSWER | params)


class Solr:
    """One search handler of one core, collection or alias. Making one sends nothing.

    Credentials come from the URL, the environment or `.netrc`; `url` never holds them. `timeout` is the
    longest wait for one search, in seconds. `client_cert` is a PEM file, or a certificate and its key.
    """

    def __init__(
        self,
        url: str,
        handler: str = HANDLER,
        *,
        concurrency: int = CONCURRENCY,
        max_qps: float | None = None,
        timeout: float = TIMEOUT,
        ca_bundle: str | Path | None = None,
        client_cert: ClientCert | None = None,
    ) -> None:
        if not (concurrency >= 1 and 0 < timeout <= 3600 and (max_qps is None or max_qps >= 0.01)):
            raise TunerError(
                "Give a concurrency of 1 or more, a timeout up to 3600 s, and a max-qps from 0.01."
            )
        self.handler = "/" + handler.strip("/")
        self.url, self._credentials = split_url(url, self.handler)
        self.origin = "/".join(self.url.split("/")[:3])
        self.concurrency = concurrency
        self.timeout = timeout
        self._connection = Connection(
            self.origin,
            self._credentials,
            size=2 * concurrency,
            max_qps=max_qps,
            ca_bundle=ca_bundle,
            client_cert=client_cert,
        )
        self._searches = _Searches(self.url, search_handler=quote(self.handler))
        self._patience = Patience(timeout)
        self._answering = ""
        self._secrets: Params = {}

    def __repr__(self) -> str:
        return f"Solr({self.url!r}, {self.handler!r})"

    @property
    def requests(self) -> int:
        """How many requests were sent, retries included."""
        return self._connection.requests

    @property
    def server_url(self) -> str:
        return self.url.rpartition("/")[0]

    @property
    def collection(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def names_server(self) -> bool:
        """Whether the URL stops short of a collection."""
        return self.url == self.origin or self.collection == "solr"

    def sibling(self, collection: str) -> "Solr":
        """The same handler of another collection on this server, with the same credentials and limits."""
        return self.at(f"{self.server_url}/{quote(collection)}")

    def at(self, url: str, handler: str | None = None) -> "Solr":
        """As `sibling`, for any URL that starts with `origin`, and any handler."""
        other = copy(self)
        other.url, other.handler = url, handler or self.handler
        other._searches = _Searches(other.url, search_handler=quote(other.handler))
        return other

    def keep_secrets(self, params: Params) -> Params:
        """`params` with their secrets masked. This client puts them back as it sends a search."""
        safe = hidden.masked(params)
        for name in (name for name in params if safe[name] == hidden.MASK and hidden.is_secret(name)):
            if params[name] != hidden.MASK:
                self._secrets[name] = params[name]
            elif name not in self._secrets:
                variable = hidden.variable_for(name)
                if variable not in os.environ:
                    raise TunerError(f'The run did not keep its secret parameter "{name}". Set {variable}.')
                self._secrets[name] = os.environ[variable]
        return safe

    def search(self, params: Params) -> dict[str, Any]:
        """The handler's whole answer. Raises QueryRejected where Solr refuses this search alone."""
        return self.search_as(params, _whole_json)

    def search_as(self, params: Params, decode: Callable[[bytes], Answer]) -> Answer:
        """The answer as `decode` reads it. A ValueError from `decode` marks it as broken, to ask again."""
        request = self._searches.encode(hidden.unmasked(params, self._secrets) if self._secrets else params)
        try:
            try:
                return self._send(request, decode)
            except Refused as refusal:
                if refusal.status != 500:
                    raise
            # A 500 is the query's fault only if it comes again once Solr answers another search.
            self._send(self._searches.encode({"q": "tuner", "rows": "0"}), _whole_json, outlast_500=True)
            return self._send(request, decode)
        except Refused as refusal:
            if refusal.status in (400, 413, 414, 500):
                raise QueryRejected(str(refusal), refusal.status, refusal.reason) from None
            raise

    def get(self, path: str, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Another API of the collection, such as "/admin/luke"."""
        return self.request("GET", self.url + path, params)

    def post(self, path: str, json: Any, *, timeout: float | None = None) -> dict[str, Any]:
        """Send JSON to an API of the collection. It may be sent again, so it must be safe to repeat."""
        return self.request("POST", self.url + path, data=orjson.dumps(json), timeout=timeout)

    def request(
        self,
        method: str,
        url: str,
        params: Mapping[str, Any] | None = None,
        *,
        data: bytes | None = None,
        content_type: str = "application/json",
        timeout: float | None = None,
        repeatable: bool = True,
    ) -> dict[str, Any]:
        """Any API of this server: `url` starts with `origin`, `server_url` or the collection's `url`.

        A POST without `data` carries the parameters as a form. A request that is not `repeatable` is sent
        again only where Solr cannot have acted on it. Raises Refused, with the status and Solr's reason.
        """
        query = urlencode({"wt": "json", **(params or {})}, doseq=True)
        if method == "POST" and data is None:
            request = Request(method, url, query.encode(), FORM)
        else:
            request = Request(method, f"{url}?{query}", data, content_type)
        return self._send(request, _whole_json, timeout=timeout or self.timeout, repeatable=repeatable)

    def map(self, function: Callable[[Item], Answer], items: Iterable[Item], label: str) -> list[Answer]:
        """`function` of each item, in order, a few at a time. The first fault, or Ctrl-C, stops the rest."""
        waiting = list(enumerate(items))
        answers: list[Any] = [None] * len(waiting)
        queue = iter(waiting)
        stop = threading.Event()
        failures: list[BaseException] = []

        def work() -> None:
            self._patience.give_up_on(stop)
            try:
                for position, item in queue:
                    if stop.is_set():
                        return
                    answers[position] = function(item)
                    advance()
            except BaseException as failure:
                failures.append(failure)
                stop.set()

        with progress(label, len(waiting)) as advance, ThreadPoolExecutor(self.concurrency) as pool:
            try:
                for worker in [pool.submit(work) for _ in waiting[: self.concurrency]]:
                    worker.result()
            finally:
                stop.set()
        if failures:
            raise failures[0]
        return answers

    def _send(self, request: Request, decode: Callable[[bytes], Answer], **policy: Any) -> Answer:
        def attempt(timeout: float) -> Answer:
            self._connection.wait_for_turn()
            began = time.monotonic()
            try:
                response = self._connection.send(request, timeout)
            except HTTPError as error:
                raise faults.network_fault(self.url, error, timeout) from None
            place = request.url.partition("?")[0].rstrip("/")
            if response.status == 404 and place == self._answering:
                # A Solr that is starting knows no collection yet.
                raise faults.Passing(
                    "the handler is gone (HTTP 404)", "Check that the collection still exists."
                )
            if response.status != 200:
                raise faults.http_fault(place, response, self._credentials, self._secrets)
            try:
                answer = decode(response.data)
            except ValueError:
                raise faults.Passing(
                    "its answer is cut short, or not in the format asked for",
                    "Check that the URL is a collection's, and that the handler has no invariant wt.",
                ) from None
            if place == self.url + self.handler:
                self._answering = place
            self._patience.note_answer(time.monotonic() - began)
            return answer

        return self._patience.run(self.url, attempt, **policy)


def as_solr(solr: Solr | str, handler: str = HANDLER) -> Solr:
    return solr if isinstance(solr, Solr) else Solr(solr, handler)


def require_whole(header: Mapping[str, Any]) -> None:
    """For a `decode` of `Solr.search_as`: treat a response header that admits partial results as a fault."""
    if header.get("partialResults"):
        raise faults.Passing(
            "it returns partial results", "Check that every shard is up, and raise the handler's timeAllowed."
        )


def _whole_json(body: bytes) -> dict[str, Any]:
    answer = orjson.loads(body)
    if not isinstance(answer, dict):
        raise ValueError("not an object")
    require_whole(answer.get("responseHeader", {}))
    return answer
