"""Where a collection is, and who is asking."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import unquote

from requests.utils import get_netrc_auth
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from tuner.errors import TunerError

USER, PASSWORD, TOKEN = "TUNER_SOLR_USER", "TUNER_SOLR_PASSWORD", "TUNER_SOLR_TOKEN"
_PASTED_SEARCH = re.compile(r"((?:^|@)[\w.-]+(?::\d+)?(?:/[\w.,#-]+){2,}/?)\?.*")


@dataclass(frozen=True)
class Credentials:
    source: str
    header: str = field(repr=False)


def split_url(given: str, handler: str) -> tuple[str, Credentials | None]:
    """A collection's URL, safe to show and store, and the credentials to send to it.

    The URL may be pasted from a search, or from the admin page.
    """
    scheme, _, rest = given.strip().partition("://") if "://" in given else ("http", "", given.strip())
    rest = _PASTED_SEARCH.sub(r"\1", rest)
    # The last "@" ends the login, so that no part of a password with "/" or "#" in it passes for the address.
    login, _, place = rest.rpartition("@")
    place = re.sub(r"/#/([^/?]+).*", r"/\1", place)
    try:
        parts = parse_url(f"{scheme}://{place}")
    except LocationParseError:
        parts = None
    if parts is None or parts.scheme not in ("http", "https") or not parts.host:
        raise TunerError("The Solr URL is not a web address. Write it as http://HOST:8983/solr/COLLECTION.")
    path = (parts.path or "").rstrip("/")
    if path.count("/") > 2:
        path = path.removesuffix(handler)
    url = f"{parts.scheme}://{parts.netloc}{path}"
    return url, _find_credentials(url, login)


def _find_credentials(url: str, login: str) -> Credentials | None:
    if login:
        user, _, password = login.partition(":")
        return _basic("the URL", unquote(user), unquote(password))
    if token := os.environ.get(TOKEN, "").strip():
        return _bearer(TOKEN, token)
    if os.environ.get(USER) or os.environ.get(PASSWORD):
        if not os.environ.get(USER) or PASSWORD not in os.environ:
            raise TunerError(f"Only one of {USER} and {PASSWORD} is set. Set both.")
        return _basic(f"{USER} and {PASSWORD}", os.environ[USER], os.environ[PASSWORD])
    if entry := get_netrc_auth(url):
        return _bearer(".netrc", entry[1]) if entry[0] == "Bearer" else _basic(".netrc", *entry)
    return None


def _basic(source: str, user: str, password: str) -> Credentials:
    return Credentials(source, "Basic " + b64encode(f"{user}:{password}".encode()).decode())


def _bearer(source: str, token: str) -> Credentials:
    token = token.removeprefix("Bearer ")
    if not re.fullmatch(r"[!-~]+", token):
        raise TunerError(
            f"The token in {source} holds a space or a character that no token has. Copy it again."
        )
    return Credentials(source, f"Bearer {token}")
