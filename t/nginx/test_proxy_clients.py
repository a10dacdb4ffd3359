"""The programs that people put behind a proxy, against local servers."""

import base64
import getpass
import hashlib
import os
import random
import subprocess
import sys

import pytest
from harness import wait_for

CONTENT = random.Random(4).randbytes(1200 << 10)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def certificate(web_ca, tmp_path):
    """The file that makes a program trust the HTTPS origin."""
    (tmp_path / "ca.pem").write_text(web_ca.pem)
    return tmp_path / "ca.pem"


@pytest.fixture
def sites(origin, website):
    """An origin for http and one for https, with the same pages."""
    website.pages = origin.pages
    return origin, website


@pytest.fixture
def behind(proxy, tmp_path, certificate):
    """behind(*command) runs a program whose only way out is the proxy."""
    address = f"http://127.0.0.1:{proxy().port}"
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "http_proxy": address,
        "https_proxy": address,
        "SSL_CERT_FILE": str(certificate),
        "GIT_SSL_CAINFO": str(certificate),
    }
    return lambda *command: run(*command, env=environment, cwd=tmp_path)


def test_curl_wget_and_urllib_move_files(behind, sites, certificate, tmp_path):
    (tmp_path / "upload").write_bytes(CONTENT)
    fetch = (
        "import sys, urllib.request as r;"
        "sys.stdout.buffer.write(r.urlopen(sys.argv[1],"
        " open('upload', 'rb').read()).read())"
    )
    for site in sites:
        site.pages["/echo"] = lambda handler, asked: handler.reply(asked.body)
        for command in (
            ("curl", "-sSf", "--cacert", certificate, "-T", "upload"),
            (
                "wget",
                "-qO-",
                "--ca-certificate",
                certificate,
                "--post-file=upload",
            ),
            (sys.executable, "-c", fetch),
        ):
            assert behind(*command, site.url("/echo")) == CONTENT


def test_git_pushes_and_clones(behind, sites, tmp_path):
    def backend(handler, asked):
        path, _, query = asked.target.partition("?")
        output = run(
            *("git", "http-backend"),
            input=asked.body,
            env={
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": tmp_path,
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "me",
                "REQUEST_METHOD": asked.method,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": asked.headers["Content-Type"] or "",
            },
        )
        head, _, body = output.partition(b"\r\n\r\n")
        handler.reply(body, head.decode().split("Type: ")[1].split()[0])

    git = ("git", "-c", "user.name=x", "-c", "user.email=x@site.test")
    behind(*git, "init")
    (tmp_path / "file").write_bytes(CONTENT)
    behind(*git, "add", "file")
    behind(*git, "commit", "-m", "Add a file")
    for site in sites:
        name = f"{site.scheme}.git"
        for route in ("info/refs", "git-receive-pack", "git-upload-pack"):
            site.pages[f"/{name}/{route}"] = backend
        behind(*git, "init", "--bare", "-b", "main", name)
        behind(*git, "push", site.url(f"/{name}"), "HEAD:refs/heads/main")
        behind(*git, "clone", site.url(f"/{name}"), site.scheme)
        assert (tmp_path / site.scheme / "file").read_bytes() == CONTENT


def test_apt_updates_and_downloads(behind, sites, certificate, tmp_path):
    def index(text):
        return f"{hashlib.sha256(text).hexdigest()} {len(text)}".split()

    digest, size = index(CONTENT)
    packages = (
        "Package: sample\nVersion: 1~a+b\nArchitecture: all\n"
        f"Filename: s_1~a+b.deb\nSize: {size}\nSHA256: {digest}\n"
    ).encode()
    sites[0].pages.update(
        {
            "/InRelease": ("", "text/plain", 404),
            "/Release.gpg": ("", "text/plain", 404),
            "/Release": "Date: Thu, 01 Jan 2015 00:00:00 UTC\n"
            f"SHA256:\n {' '.join(index(packages))} Packages\n",
            "/Packages": packages,
            "/s_1%7ea%2bb.deb": CONTENT,
        }
    )
    for folder in ("etc/apt/apt.conf.d", "var/lib/apt/lists", "var/cache/apt"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "apt.conf").write_text(
        f'Dir "{tmp_path}"; Dir::State::status "/dev/null";'
        f'APT::Sandbox::User "{getpass.getuser()}";'
        f'Acquire::https::CAInfo "{certificate}";\n'
    )
    apt = ("env", f"APT_CONFIG={tmp_path}/apt.conf", "apt-get")
    for site in sites:
        (tmp_path / "etc/apt/sources.list").write_text(
            f"deb [trusted=yes] {site.url()} /\n"
        )
        behind(*apt, "update", "--error-on=any")
        behind(*apt, "download", "sample")
        (package,) = tmp_path.glob("*.deb")
        assert package.read_bytes() == CONTENT
        package.unlink()


def shout_back(handler, asked):
    """A WebSocket that answers one short message in capitals."""
    key = asked.headers["Sec-WebSocket-Key"]
    proof = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode())
    handler.send_response(101)
    handler.send_header("Connection", "Upgrade")
    handler.send_header("Upgrade", "websocket")
    handler.send_header(
        "Sec-WebSocket-Accept", base64.b64encode(proof.digest()).decode()
    )
    handler.end_headers()
    _, size, *mask = handler.rfile.read(6)
    masked = handler.rfile.read(size & 0x7F)
    text = bytes(byte ^ mask[i % 4] for i, byte in enumerate(masked))
    handler.wfile.write(bytes([0x81, len(text)]) + text.upper())


def test_chromium_loads_pages_without_their_ads(proxy, sites, browser):
    server = proxy("||ads.test^\n")
    driver = browser(
        proxy=f"127.0.0.1:{server.port}",
        arguments=["--ignore-certificate-errors"],
    )
    for site in sites:
        site.pages["/mark.js"] = (
            "seen.push(new URL(document.currentScript.src).hostname)",
            "text/javascript",
        )
        site.pages["/socket"] = shout_back
        site.pages["/"] = (
            f"""<script>seen = []</script>
            <script src="{site.url("/mark.js", "ads.test")}"></script>
            <script src="{site.url("/mark.js", "cdn.test")}"></script>
            <script>
            socket = new WebSocket("ws{site.url("/socket")[4:]}");
            socket.onopen = () => socket.send("hello");
            socket.onmessage = event => document.title = [seen, event.data];
            </script>""",
            "text/html",
        )
        driver.get(site.url())
        assert wait_for(lambda: driver.title) == "cdn.test,HELLO"
        assert site.targets.count("/mark.js") == 1
