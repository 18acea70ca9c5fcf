"""What a failed request means: try again, blame the query, or tell the user."""

import re

import orjson
from urllib3 import BaseHTTPResponse
from urllib3 import exceptions as network

from tuner.errors import TunerError
from tuner.hidden import scrubbed
from tuner.solr.address import PASSWORD, TOKEN, USER, Credentials
from tuner.solr.params import Params

_TOO_MANY_CLAUSES = re.compile(r"TooMany(Nested)?Clauses|maxClauseCount|too many (nested|boolean) clauses")
_SYNTAX_ERROR = re.compile(r"org\.apache\.solr\.search\.SyntaxError: ")
_CERTIFICATE = re.compile("CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE|WRONG_VERSION|RECORD_LAYER_FAILURE")


class Refused(TunerError):
    """Solr answered a request with an error that trying again would not mend."""

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class QueryRejected(Refused):
    """Solr refuses this one search, and answers others."""


class Passing(Exception):
    """A fault that may be gone at the next attempt.

    `untouched` says that Solr cannot have acted on the request; `wait` is the seconds that it asked for.
    """

    def __init__(self, cause: str, cure: str, *, untouched: bool = False, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.cure = cure
        self.untouched = untouched
        self.wait = wait


class Unreachable(Passing):
    """Nothing listens at the address."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(cause, cure, untouched=True)


class TimedOut(Passing):
    pass


class ServerError(Passing):
    """Solr's own HTTP 500, which may be the fault of the request."""


def network_fault(url: str, error: network.HTTPError, timeout: float) -> Exception:
    running = "Check that Solr is running and that the URL is right."
    if isinstance(error, network.SSLError) and _CERTIFICATE.search(str(error)):
        detail = re.sub(r" \(_ssl.*", "", str(error))
        return TunerError(
            f"TLS with {url} failed: {detail}. Check that it speaks https, name your CA with --ca-bundle, "
            "and give --client-cert if it asks for one."
        )
    if isinstance(error, network.ProxyError):
        return Unreachable("its proxy cannot be reached", "Check HTTP_PROXY, HTTPS_PROXY and NO_PROXY.")
    if isinstance(error, network.NameResolutionError):
        return Unreachable("no host has that name", "Check the URL.")
    if isinstance(error, network.ConnectTimeoutError):
        return Unreachable("nothing accepts a connection there", running)
    if isinstance(error, network.ReadTimeoutError):
        return TimedOut(f"no answer came in {timeout:g} s", "Check its load, or raise --timeout.")
    certificate = " If it asks for a certificate, give --client-cert." if url.startswith("https") else ""
    return Passing("the connection dropped", running + certificate)


def http_fault(
    url: str, response: BaseHTTPResponse, credentials: Credentials | None, secrets: Params
) -> Exception:
    status, said = response.status, scrubbed(_solr_message(response.data), secrets)
    reason = said or f"HTTP {status}"
    if status == 500 and said and _TOO_MANY_CLAUSES.search(response.data.decode(errors="replace")):
        status, reason = 400, "it expands to more clauses than Solr allows"
    if status == 500 and said:
        return ServerError(reason, "Solr's log has the details.")
    if status in (408, 429) or (status >= 500 and status != 501):
        asked = response.headers.get("Retry-After", "")
        cure = "Lower --max-qps." if status == 429 else "Check its health and its log."
        cause = f"it answers HTTP {status}" + (f" ({said})" if said else "")
        wait = float(asked) if asked.isdecimal() else 0.0
        return Passing(cause, cure, untouched=status in (429, 503), wait=wait)
    if status == 404:
        message = f"{url} does not exist (HTTP 404). Check the name of the collection, and of the handler."
    elif status in (401, 403) and credentials is None:
        message = (
            f"{url} asks for a login (HTTP {status}). Set {USER} and {PASSWORD}, or {TOKEN}, or use .netrc."
        )
    elif status == 401 and credentials:
        message = f"{url} does not accept the credentials from {credentials.source} (HTTP 401). Correct them."
    elif status == 403 and credentials:
        message = (
            f"{url} is forbidden to the user from {credentials.source} (HTTP 403). "
            "Check the name of the collection, and that user's permissions."
        )
    elif 300 <= status < 400:
        message = (
            f"{url} redirects elsewhere (HTTP {status}). Give the collection's own URL, "
            "such as https://HOST:8983/solr/COLLECTION, and check that you are logged in."
        )
    else:
        message = f"{url} refused a request: {reason}. Correct that and run again."
    return Refused(message, status, reason)


def _solr_message(body: bytes) -> str:
    """The first line of Solr's own explanation; empty where the body is somebody else's."""
    try:
        error = orjson.loads(body)["error"]
        text = error.get("errorMessages") or error.get("details") or error.get("msg") or error["trace"]
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""
    return _SYNTAX_ERROR.sub("", str(text).strip().partition("\n")[0])[:400].rstrip(". ")
