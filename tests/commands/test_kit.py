"""`kit pack`, and `kit fetch` from a loopback server of the test's own."""

import hashlib
import json
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest


class Handler(BaseHTTPRequestHandler):
    """Serves the server's `pages`: bytes, the address of a redirect, or a function that gives chunks."""

    def do_GET(self):
        page = self.server.pages.get(unquote(self.path).removeprefix("/my kit/"))
        self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
        if isinstance(page, str):
            self.send_header("Location", page)
        self.end_headers()
        with suppress(OSError):
            for chunk in page() if callable(page) else [page] if isinstance(page, bytes) else []:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


@contextmanager
def serving(pages, tls):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages = pages
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/my kit"
        server.shutdown()


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda pages, tls=None: servers.enter_context(serving(pages, tls))


def kit(*paths):
    files = [{"path": path, "bytes": 4, "sha256": hashlib.sha256(b"data").hexdigest()} for path in paths]
    return {"manifest.json": json.dumps({"files": files}).encode(), **dict.fromkeys(paths, b"data")}


def endless(chunk, pause):
    while True:
        yield chunk
        time.sleep(pause)


def refusal(project, url, *flags, code=1, **options):
    err = project.cli("kit", "fetch", url, "deep/kit", *flags, code=code, **options).err
    assert not list(project.root.iterdir())
    return err


def test_a_kit_is_packed_fetched_and_verified(project, serve, tmp_path):
    project.write("lanerunner.toml", 'results = "pins"\n')
    project.write(".gitignore", ".env\n")
    project.write("lanes/t/.env", "TOKEN=swordfish\n")
    project.write("lanes/t/é #1.sh", "#!/bin/sh\ncat contracts/words\n")
    (project / "lanes/t/é #1.sh").chmod(0o755)
    project.write("contracts/words", "shared\n")
    project.lane("cases: [{id: a, check: sha_pin, run: {command: ['$LANE_DIR/é #1.sh']}}]")
    project.git("init", "-q")
    site, fetched = tmp_path / "site", tmp_path / "fetched"
    assert "lanerunner pin t" in project.cli("kit", "pack", "t", site, code=2).err
    project.cli("pin", "t")
    assert "lanes/t/.env" in project.cli("kit", "pack", "t", site).out
    pages = {str(path.relative_to(site)): path.read_bytes() for path in site.rglob("*") if path.is_file()}
    assert "lanes/t/.env" not in pages
    project.cli("kit", "fetch", serve(pages) + "/manifest.json", fetched)
    project.cli("verify", "--allow-dirty", "--root", fetched)
    assert "already exists" in project.cli("kit", "pack", "t", site, code=2).err
    assert "already exists" in project.cli("kit", "fetch", serve(pages), fetched, code=2).err


def test_a_link_out_of_the_project_is_not_packed(project, tmp_path):
    project.lane("cases: [{id: a, check: sha_pin, file: lanes/t/contract.md}]")
    project.cli("pin", "t")
    (tmp_path / "private").write_text("x")
    (project / "lanes/t/link").symlink_to(tmp_path / "private")
    assert "is a link" in project.cli("kit", "pack", "t", "site", code=2).err
    assert not [*project.root.glob("site"), *project.root.glob(".lanerunner-kit*")]


@pytest.mark.parametrize(
    "url", ["http://kits.invalid/a", "ftp://kits.invalid/a", "https://me@kits.invalid/a", "https://kits.invalid/a?b"]
)
def test_an_address_is_refused_before_any_connection(project, url):
    refusal(project, url, code=2)


REFUSED = {
    "escaping path": kit("../a"),
    "absolute path": kit("/a"),
    "duplicate path: ./a": kit("a", "./a"),
    "duplicate path: manifest.json": {"manifest.json": kit("./x")["manifest.json"].replace(b"./x", b"manifest.json")},
    "unsafe path: .git": kit(".git/config"),
    "unsafe path: lanes": kit("lanes/__pycache__/a.pyc"),
    "unsafe path: a/a": kit("a/" * 1500 + "a"),
    "must list files": kit(),
    "not a kit's manifest": {"manifest.json": b"<html>"},
    "HTTP 404": kit("a", "b") | {"b": None},
    "lists: 4 bytes": kit("a") | {"a": b"DATA"},
    "lists: 2 bytes": kit("a") | {"a": b"da"},
    "longer than the 4 bytes": kit("a") | {"a": lambda: endless(b"x" * 4096, 0)},
    "downgrade": kit("a") | {"a": "http://kits.invalid/a"},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_kit_is_refused_and_leaves_nothing(project, serve, cause):
    assert cause in refusal(project, serve(REFUSED[cause]))


def test_bytes_and_seconds_are_capped(project, serve):
    large = {"manifest.json": kit("a")["manifest.json"].replace(b'"bytes": 4', b'"bytes": 4000')}
    assert "--max-bytes" in refusal(project, serve(large), "--max-bytes", "1KiB")
    assert "longer than" in refusal(project, serve({"manifest.json": lambda: endless(b" " * 4096, 0)}))
    assert "--timeout" in refusal(project, serve({"manifest.json": lambda: endless(b" ", 0.05)}), "--timeout", "300ms")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl, to make a certificate")
def test_https_needs_a_trusted_certificate_and_never_falls_back_to_http(project, serve, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    trusting = {"SSL_CERT_FILE": str(certificate)}
    secure = serve(kit("a"), tls)
    assert "CERTIFICATE_VERIFY_FAILED" in refusal(project, secure)
    assert "downgrade" in refusal(project, serve(kit("a") | {"a": serve(kit("a")) + "/a"}, tls), env=trusting)
    project.cli("kit", "fetch", serve(kit("a") | {"a": secure + "/a"}, tls), "kit", env=trusting)
    assert project.read("kit/a") == "data"


def test_a_kit_runs_without_what_its_paths_match_and_takes_no_inner_lane(project, tmp_path):
    project.write("lanerunner.toml", 'lanes = ["lanes/**"]\n')
    for file in ("src/app.py", "lanes/t/holdout/shared", "lanes/t/holdout/answers"):
        project.write(file, "1\n")
    project.lane("paths: [src/**]\ncases: {id: a, check: sha_pin, file: $LANE_DIR/holdout/shared}")
    project.lane("cases: {id: b, check: sha_pin, file: $LANE_DIR/answers}", "t/holdout")
    project.cli("pin", "--all")
    project.cli("kit", "pack", "t", tmp_path / "kit")
    assert [path.name for path in (tmp_path / "kit/lanes/t/holdout").iterdir()] == ["shared"]
    assert project.cli("verify", "--allow-dirty", "--json", "--root", tmp_path / "kit").statuses == {"a": "pass"}
