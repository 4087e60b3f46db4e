import functools
import hashlib
import http.server
import threading

import pooch
import pytest

import effortframe as ef
from effortframe.datasets import public as module

ROWS = {
    "albrecht": 24,
    "china": 499,
    "cocomo81": 63,
    "desharnais": 81,
    "kemerer": 15,
    "kitchenham": 145,
    "maxwell": 62,
    "sip": 10_266,
    "usp05": 203,
}


@pytest.mark.parametrize("name", ef.datasets.PUBLIC)
def test_each_set_is_prepared_and_credited(public, name):
    history = public(name)
    assert history.height == ROWS[name]
    assert {"project_id", "effort", *history.features} <= set(history.columns)
    assert history.credit


def test_the_pinned_hashes_are_those_of_the_files(data):
    for name, source in module.sources().items():
        assert hashlib.sha256((data / name).read_bytes()).hexdigest() == source["sha256"]


def test_a_missing_local_file_says_what_to_put_where(monkeypatch, tmp_path):
    monkeypatch.setenv("EFFORTFRAME_DATA", str(tmp_path))
    with pytest.raises(ef.DataError, match=r"Save https://.* as .*china\.arff"):
        ef.datasets.load("china")


def test_downloads_are_checked_and_cached(data, monkeypatch, tmp_path):
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=data)
    )
    threading.Thread(target=server.serve_forever).start()
    url = f"http://127.0.0.1:{server.server_port}/kemerer.arff"  # right for one set, and the wrong file for the others
    sources = {name: {**source, "url": url} for name, source in module.sources().items()}
    monkeypatch.setattr(module, "sources", lambda: sources)
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path)
    monkeypatch.delenv("EFFORTFRAME_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    try:
        assert ef.datasets.load("kemerer").height == 15
        with pytest.raises(ef.DataError, match=r"Could not download china\.arff"):
            ef.datasets.load("china")
    finally:
        server.shutdown()
        server.server_close()
    assert ef.datasets.load("kemerer").height == 15
    with pytest.raises(ef.DataError, match=rf"Save .* as {tmp_path}"):
        ef.datasets.load("maxwell")
