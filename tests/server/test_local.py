"""The local server: what it starts, and above all what it leaves alone."""

import json
import socket
import subprocess
import sys

import psutil
import pytest
import requests
from click.testing import CliRunner

import tuner
from tuner import LocalSolr, TunerError
from tuner.cli.main import main
from tuner.solr import local
from tuner.solr.bundled import CONFIGSETS
from tuner.solr.local_process import choose_port, is_free


def solr_command(*arguments):
    result = CliRunner().invoke(main, ["solr", *map(str, arguments), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_a_stale_record_stops_no_stranger(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        record = {"pid": stranger.pid, "mark": "-Dtuner.server=0", "port": 1, "version": "9", "cloud": False}
        (tmp_path / "server.json").write_text(json.dumps({"format": 1, "server": record}))
        server = LocalSolr(folder=tmp_path)
        assert server.status() is None
        assert not server.stop()
        assert stranger.poll() is None
        stranger.kill()


def test_a_torn_record_means_no_server(tmp_path):
    (tmp_path / "server.json").write_text('{"format": 1, "ser')
    assert LocalSolr(folder=tmp_path).status() is None


@pytest.mark.parametrize("cloud", [False, True])
def test_a_stranger_on_the_port_is_named_and_sent_nothing(tmp_path, cloud):
    port = choose_port(None, cloud=True)
    taken = port + 1000 * cloud
    with socket.create_server(("127.0.0.1", taken)) as stranger:
        with pytest.raises(TunerError, match=f"Port {taken}.* is in use"):
            LocalSolr(port=port, cloud=cloud, folder=tmp_path).start()
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()


@pytest.mark.parametrize("options", [{"version": "8"}, {"version": "../9"}, {"memory": "lots"}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(TunerError, match="Give"):
        LocalSolr(**options)


def test_a_server_that_cannot_start_says_why_and_leaves_nothing():
    server = LocalSolr(memory="1m")
    with pytest.raises(TunerError, match=r"did not start.*heap"):
        server.start()
    assert not server.folder.exists()


@pytest.mark.slow
def test_the_command_starts_once_keeps_collections_and_stops(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "cache_folder", lambda: tmp_path / "with space")
    monkeypatch.setenv("SOLR_JETTY_HOST", "127.0.0.2")
    port = choose_port(None, cloud=False)
    try:
        url = solr_command("start", "--port", port)["url"]
        process = LocalSolr(port=port).status().process()
        listening = [each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
        assert [(ip.removeprefix("::ffff:"), at) for ip, at in listening] == [("127.0.0.1", port)]
        tuner.index([{"id": "1", "title": "kept"}], f"{url}/notes")

        assert solr_command("start", "--port", port)["url"] == url
        with LocalSolr(port=port) as borrowed:
            assert borrowed.status().pid == process.pid
        with pytest.raises(TunerError, match="already runs"):
            LocalSolr(port=port, cloud=True).start()
        assert solr_command("status", "--port", port)["running"]

        assert not solr_command("stop", "--port", port)["running"]
        assert solr_command("status", "--port", port)["url"] is None
        assert is_free(port)
        with LocalSolr(port=port):
            assert requests.get(f"{url}/notes/select?q=kept").json()["response"]["numFound"] == 1
        assert is_free(port)
    finally:
        LocalSolr(port=port).stop()


@pytest.mark.slow
@pytest.mark.parametrize("cloud", [False, True])
def test_solr_10_takes_a_configset_with_subfolders(cloud):
    stock = local.install_solr("10").distribution / "server" / "solr" / "configsets" / "_default"
    with LocalSolr("10", cloud=cloud) as server:
        system = requests.get(f"{server.url}/admin/info/system").json()
        assert (system["lucene"]["solr-spec-version"], system["mode"] == "solrcloud") == ("10.0.0", cloud)
        for name, configset in (("inferred", None), ("stock", stock)):
            tuner.index(CONFIGSETS / "films" / "documents.jsonl", f"{server.url}/{name}", configset=configset)
            assert (
                requests.get(f"{server.url}/{name}/select?q=name:batman").json()["response"]["numFound"] == 4
            )
    assert not server.folder.exists()
