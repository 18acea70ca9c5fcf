import base64
import ssl

import pytest
import trustme

from tests.support.faulty_proxy import FaultyProxy
from tuner.errors import TunerError
from tuner.solr.client import Solr

RED = {"q": "red"}
PASSWORD = "s3/cr#t@é?"
BASIC = "Basic " + base64.b64encode(f"ann:{PASSWORD}".encode()).decode()


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch, tmp_path):
    for name in ("TUNER_SOLR_USER", "TUNER_SOLR_PASSWORD", "TUNER_SOLR_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))


@pytest.mark.parametrize(
    "typed",
    [
        "http://127.0.0.1:8983/solr/shop/",
        " 127.0.0.1:8983/solr/shop",
        "http://127.0.0.1:8983/solr/#/shop/query?q=*:*",
        "http://127.0.0.1:8983/solr/shop/select?q=red",
        "http://127.0.0.1:8983/solr/shop/select?q=ann@example.org&fq=url:http://x",
        f"http://ann:{PASSWORD}@127.0.0.1:8983/solr/shop",
    ],
)
def test_urls_as_people_paste_them(typed):
    assert Solr(typed, "select").url == "http://127.0.0.1:8983/solr/shop"


@pytest.mark.parametrize(
    "typed",
    ["", "ftp://ann:s3cret@127.0.0.1/solr", "http://ann:s3cret@127.0.0.1:port/x", "http://ann:s3cret@"],
)
def test_a_bad_url_is_refused_without_showing_it(typed):
    with pytest.raises(TunerError, match="not a web address") as raised:
        Solr(typed)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("login", "environment", "netrc", "header"),
    [
        (f"ann:{PASSWORD}@", {}, "", BASIC),
        ("ann:s3%2Fcr%23t%40%C3%A9%3F@", {"TUNER_SOLR_TOKEN": "t0ken"}, "", BASIC),
        ("", {"TUNER_SOLR_USER": "ann", "TUNER_SOLR_PASSWORD": PASSWORD}, "", BASIC),
        ("", {"TUNER_SOLR_TOKEN": "t0ken\n"}, "", "Bearer t0ken"),
        ("", {}, f"machine 127.0.0.1 login ann password {PASSWORD}", BASIC),
        ("", {}, "machine 127.0.0.1 login Bearer password t0ken", "Bearer t0ken"),
        ("", {}, "machine elsewhere login ann password t0ken", None),
    ],
)
def test_credentials_are_sent_and_never_shown(shop, monkeypatch, tmp_path, login, environment, netrc, header):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "netrc").write_text(netrc)
    with FaultyProxy(shop, choose=lambda seen: "401") as proxy:
        solr = Solr(proxy.url.replace("://", f"://{login}"))
        with pytest.raises(TunerError, match="401") as raised:
            solr.search(RED)
    assert proxy.seen[0].headers.get("Authorization") == header
    shown = f"{raised.value} {solr!r} {vars(solr)}"
    assert not any(secret in shown for secret in ("s3", "t0ken", BASIC[6:]))


def test_a_token_cannot_add_a_header(shop, monkeypatch):
    monkeypatch.setenv("TUNER_SOLR_TOKEN", "t0ken\r\nX-Other: 1")
    with pytest.raises(TunerError, match="Copy it again"):
        Solr(shop)


def test_the_environments_proxy_is_used(shop, monkeypatch):
    with FaultyProxy(shop) as proxy:
        monkeypatch.setenv("http_proxy", Solr(proxy.url).origin)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert Solr(shop).search(RED)["response"]["docs"]
    assert len(proxy.seen) == 1


def test_a_custom_ca_and_a_client_certificate(shop, tmp_path, monkeypatch):
    authority = trustme.CA()
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(server)
    server.verify_mode = ssl.CERT_REQUIRED
    client = authority.issue_cert("client.example.org")
    ca, both, certificate, key = (tmp_path / f"{name}.pem" for name in ("ca", "both", "cert", "key"))
    authority.cert_pem.write_to_path(ca)
    client.private_key_and_cert_chain_pem.write_to_path(both)
    client.cert_chain_pems[0].write_to_path(certificate)
    client.private_key_pem.write_to_path(key)

    with FaultyProxy(shop, tls=server) as proxy:
        for given in (both, (certificate, key)):
            assert Solr(proxy.url, ca_bundle=ca, client_cert=given).search(RED)["response"]["docs"]
        for settings, said in (
            ({"client_cert": both}, "--ca-bundle"),
            ({"ca_bundle": ca}, "--client-cert"),
            ({"ca_bundle": key}, "no CA certificate"),
            ({"ca_bundle": ca, "client_cert": certificate}, "with its key"),
        ):
            with pytest.raises(TunerError, match=said):
                Solr(proxy.url, **settings).search(RED)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(ca))
        assert Solr(proxy.url, client_cert=both).search(RED)["response"]["docs"]
