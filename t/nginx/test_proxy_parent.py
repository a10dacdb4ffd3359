"""Going through another proxy."""

import base64

import pytest
from harness import free_port, wait_for
from harness.tls import ask
from harness.wire import OK

LOGIN = (
    "Proxy-Authorization: Basic " + base64.b64encode(b"me:s@cr/et").decode()
)


@pytest.fixture
def parent(wire):
    return wire.listen()


@pytest.fixture
def child(proxy, parent):
    def start(more="", option=""):
        url = f"http://me:s%40cr%2Fet@127.0.0.1:{parent.port}/"
        return proxy(server=f"adblock_parent {url} {option}; {more}")

    return start


def test_requests_carry_our_login_and_not_the_clients(child, parent, wire):
    near = wire.dial(child())
    far = None
    for _ in range(2):
        near.send(
            "GET http://Only.There.invalid:80/a/../b?c HTTP/1.1\r\nHost: x\r\n"
            "Proxy-Authorization: Basic eDp5\r\n\r\n"
        )
        far = far or parent.accept()
        line, host, via, login = far.head()
        assert line == "GET http://only.there.invalid/a/../b?c HTTP/1.1"
        assert (host, login) == ("Host: only.there.invalid", LOGIN)
        assert via.startswith("Via: 1.1 adblock-")
        far.send(OK)
        assert near.reply().body == b"ok"


def test_a_tunnel_keeps_brackets_and_early_data(child, parent, wire):
    near = wire.dial(child()).send("CONNECT [::1]:443 HTTP/1.0\r\n\r\nearly")
    far = parent.accept()
    head = far.head()
    assert head[:2] == ["CONNECT [::1]:443 HTTP/1.1", "Host: [::1]:443"]
    assert LOGIN in head
    far.send("HTTP/1.1 100 Wait\r\n\r\nHTTP/1.0 200 Fine\r\n")
    far.send("Content-Length: 9\r\n\r\nbanner")
    assert near.head() == ["HTTP/1.1 200 Connection established"]
    assert near.read(6) == b"banner"
    assert far.read(5) == b"early"


def test_decrypted_requests_go_through_it_too(decrypting, proxy, website):
    parent = proxy(
        http="access_log access.log;",
        server="adblock_auth users;",
        files={"users": "me:pw"},
    )
    server = decrypting(
        server=f"adblock_parent http://me:pw@127.0.0.1:{parent.port};"
    )
    for _ in range(2):
        assert ask(server.open(website), "/a?b").text == "origin\n"
    assert website.targets == ["/a?b"] * 2
    assert set(website.requests[0].headers) == {"Host", "Accept-Encoding"}

    server.stop()
    log = wait_for((parent.dir / "access.log").read_text)
    assert log.count(f'"CONNECT site.test:{website.port} HTTP/1.1" 200') == 1


def test_a_parents_refusal_is_explained(child, parent, wire):
    server = child("adblock_connect_timeout 500ms;")
    tunnel = "CONNECT site.test:443 HTTP/1.0\r\n\r\n"
    challenge = "HTTP/1.1 407 Who\r\nProxy-Authenticate: Basic\r\n\r\n"
    for request, answer, status, words in (
        (tunnel, challenge, 502, "credentials"),
        (
            "GET http://site.test/ HTTP/1.0\r\n\r\n",
            challenge,
            502,
            "credentials",
        ),
        (tunnel, "HTTP/1.1 403 No\r\n\r\n", 403, "with 403"),
        (tunnel, "HTTP/1.1 503 No\r\n\r\n", 502, "with 503"),
        (tunnel, "garbage", 502, "no valid answer"),
        (tunnel, "HTTP/1.1 200", 504, "in time"),
    ):
        near = wire.dial(server).send(request)
        far = parent.accept()
        far.head()
        far.send(answer)
        reply = near.reply()
        assert reply.status == status and words in reply.text
        assert reply.headers["Proxy-Authenticate"] is None
        assert "cr%2Fet" not in reply.text + server.log()


def test_a_parent_that_is_down_is_not_bypassed(proxy, site):
    server = proxy(server=f"adblock_parent http://127.0.0.1:{free_port()};")
    reply = server.get(f"http://{site.authority}/")
    assert reply.status == 502 and "parent proxy" in reply.text
    assert not site.has_caller()


def test_exceptions_go_direct(child, parent, wire, origins, dns):
    near, ranged = origins(), origins(address="127.0.0.9")
    dns.names["ranged.test"] = ["127.0.0.9"]
    server = child("adblock_parent_except .Corp.test 127.0.0.8/29;")
    for origin, host in (
        (near, "corp.test"),
        (near, "www.corp.test"),
        (ranged, "ranged.test"),
        (ranged, "127.0.0.9"),
    ):
        assert server.get(origin.url("/", host)).status == 200
        assert set(origin.requests[-1].headers) == {"Host", "Accept-Encoding"}

    wire.dial(server).send("GET http://notcorp.test/ HTTP/1.0\r\n\r\n")
    assert parent.accept().head()[0] == "GET http://notcorp.test/ HTTP/1.1"


def test_the_guards_hold_behind_a_parent(child, parent):
    server = child()
    for host in ("127.0.0.1", "site.test"):
        assert server.get(f"http://{host}:{server.status_port}/").status == 403
    assert not parent.has_caller()


def test_names_can_be_left_to_the_parent(child, parent, wire, dns):
    wire.dial(child(option="resolve=off")).send(parent.connect())
    assert parent.accept().head()[0].startswith("CONNECT site.test:")
    assert dns.asked == []


def test_a_loop_of_parents_ends_at_once(proxy, site):
    server = proxy(server="adblock_parent http://127.0.0.1:@PORT@;")
    reply = server.get(f"http://{site.authority}/")
    assert reply.status == 508 and "adblock_parent" in reply.text
    assert "with 508" in server.connect(site.authority)[0].text


def test_a_bad_parent_is_refused_without_its_password(proxy):
    for directive, words in (
        ("adblock_parent socks5://me:secret@127.0.0.1", "http://"),
        ("adblock_parent http://me:secret@", "no host"),
        ("adblock_parent http://me:secret@127.0.0.1:x", "invalid port"),
        ("adblock_parent http://me:secret@127.0.0.1 fast", "resolve=off"),
        ("adblock_parent_except 10.0.0.0/99", "10.0.0.0/99"),
    ):
        done = proxy(server=directive + ";", start=False).check()
        assert done.returncode == 1 and words in done.stderr
        assert "secret" not in done.stderr
