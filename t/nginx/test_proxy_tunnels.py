"""CONNECT, on every nginx, and what flows through it."""

import random
import socket
import time

from harness import wait_for
from harness.tls import trusting
from harness.wire import End, descriptors, flood

ESTABLISHED = ["HTTP/1.1 200 Connection established"]


def talk(near, far):
    near.send("ping")
    assert far.read(4) == b"ping"
    far.send("pong")
    assert near.read(4) == b"pong"


def test_connect_is_read_as_clients_write_it(proxy, wire, site):
    server = proxy()
    for head in (
        "CONNECT site.test:@ HTTP/1.0\r\n\r\n",
        "CONNECT site.test:@ HTTP/1.1\r\n\r\n",
        "CONNECT a_b.test:@ HTTP/1.0\r\n\r\n",
        "CONNECT a_b.test:@ HTTP/1.1\r\n\r\n",
        "CONNECT 3com.test:@ HTTP/1.1\nHost: 3com.test:@\n\n",
        "CONNECT 127.0.0.1:@ HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\n\r\n",
        "\r\nCONNECT SITE.test.:@ HTTP/1.1\r\nHost: other.test\r\n\r\n",
        "CONNECT site.test:@ HTTP/1.0\r\nX-Big: " + "x" * 30000 + "\r\n\r\n",
    ):
        near = wire.dial(server).send(head.replace("@", str(site.port)) + "hi")
        assert near.head() == ESTABLISHED, head
        far = site.accept()
        assert far.read(2) == b"hi"
        talk(near, far)
    assert "[error]" not in server.log() and "[warn]" not in server.log()


def test_connect_may_arrive_byte_by_byte_after_a_request(proxy, wire, site):
    near = wire.dial(proxy("||ads.test^"))
    near.send("GET http://ads.test/ HTTP/1.1\r\nHost: ads.test\r\n\r\n")
    assert near.reply().status == 403
    for character in site.connect():
        near.send(character)
        time.sleep(0.001)
    assert near.head() == ESTABLISHED
    talk(near, site.accept())


def test_a_bad_connect_is_refused(proxy, wire, site):
    server = proxy()
    targets = "site.test site.test: site.test:0 site.test:99999 :80 /x ::1:80"
    lines = [f"CONNECT {target} HTTP/1.1" for target in targets.split()] + [
        f"CONNECT {site.authority}/path HTTP/1.1",
        f"CONNECT http://{site.authority}/ HTTP/1.1",
        f"CONNECT {site.authority} HTTP/1.1\r\nContent-Length: 1",
        f"CONNECT {site.authority} HTTP/1.1\r\nTransfer-Encoding: chunked",
        "CONNECT  HTTP/1.1",
    ]
    for line in lines:
        near = wire.dial(server).send(f"{line}\r\nHost: x\r\n\r\n")
        assert near.head()[0].split()[1] in ("400", "405"), line
    assert not site.has_caller()


def test_data_behind_a_refused_connect_is_no_request(proxy, wire, site):
    near = wire.dial(proxy("||ads.test^"))
    near.send(
        "CONNECT ads.test:443 HTTP/1.1\r\nHost: x\r\n\r\n" + site.request()
    )
    received = near.rest()
    assert received.startswith(b"HTTP/1.1 403 ")
    assert received.count(b"HTTP/1.1 ") == 1 and not site.has_caller()


def test_settings_for_sites_do_not_break_connect(proxy, wire, site, origin):
    server = proxy(
        http="""
            keepalive_timeout 0;
            error_page 400 405 /oops;
            access_log access.log;
            server {
                listen 127.0.0.1:@PORT@;
                server_name site.test;
                error_page 404 /missing;
                return 200 captured;
            }
        """
    )
    near, far = wire.tunnel(server, site)
    talk(near, far)
    assert server.get(origin.url("/")).text == "origin\n"
    assert server.get(origin.url("/../x")).text == "origin\n"
    assert server.get("/", headers={"Host": "site.test"}).text == "captured"
    assert '" 400 ' not in (server.dir / "access.log").read_text()


def test_ipv6_literals_are_reached(proxy, wire):
    site = wire.listen("::1")
    site.authority = f"[0:0::1]:{site.port}"
    server = proxy()
    talk(*wire.tunnel(server, site))
    wire.dial(server).send(site.request())
    assert site.accept().head()[1] == f"Host: [::1]:{site.port}"


def test_a_half_close_passes_either_way(proxy, wire, site):
    server = proxy()
    for order in (1, -1):
        first, second = wire.tunnel(server, site)[::order]
        first.send("question").half_close()
        assert second.rest() == b"question"
        second.send("answer").close()
        assert first.rest() == b"answer"

    near = wire.dial(server).send(site.connect() + "question")
    near.half_close()
    far = site.accept()
    assert far.rest() == b"question"
    far.send("answer").close()
    assert near.rest().endswith(b"\r\n\r\nanswer")


def test_every_closing_order_frees_the_tunnel(proxy, wire, site):
    server = proxy(http="access_log access.log;")
    talk(*wire.tunnel(server, site))
    (worker,) = server.workers()
    before = descriptors(worker)
    ways = (End.close, End.reset, End.half_close)
    for order in (1, -1):
        for first_way in ways:
            for second_way in ways:
                first, second = wire.tunnel(server, site)[::order]
                first_way(first)
                assert second.rest() == b""
                second_way(second)
                wait_for(
                    lambda: descriptors(worker) == before or first.close()
                )
    log = server.dir / "access.log"
    wait_for(lambda: log.read_text().count('" 200 0 ') == 18)
    assert "[error]" not in server.log()


def test_bulk_data_crosses_both_ways_at_once(proxy, wire, site):
    near, far = wire.tunnel(proxy(), site)
    up, down = (random.Random(seed).randbytes(12 << 20) for seed in (1, 2))
    wire.background(lambda: near.send(up).half_close())
    wire.background(lambda: far.send(down).half_close())
    assert far.rest() == up
    assert near.rest() == down


def test_a_tunnel_is_logged_with_its_bytes(proxy, wire, site):
    server = proxy(
        http="log_format f $request|$status|$request_length|$body_bytes_sent;"
        "access_log access.log f;"
    )
    near, far = wire.tunnel(server, site)
    near.send("x" * 1000).half_close()
    far.rest()
    far.send("y" * 77).close()
    assert wait_for((server.dir / "access.log").read_text) == (
        f"CONNECT {site.authority} HTTP/1.1|200"
        f"|{len(site.connect()) + 1000}|77\n"
    )


def test_traffic_one_way_keeps_a_tunnel_open(proxy, wire, site):
    server = proxy(server="adblock_tunnel_timeout 1500ms;")
    idle = wire.tunnel(server, site)
    up = wire.tunnel(server, site)
    down = wire.tunnel(server, site)[::-1]
    idle[0].sock.setblocking(False)

    def idle_one_is_closed():
        for sender, receiver in (up, down):
            sender.send("x")
            assert receiver.read(1) == b"x"
        try:
            return idle[0].sock.recv(1) == b""
        except BlockingIOError:
            return False

    wait_for(idle_one_is_closed)
    assert idle[1].rest() == b""
    talk(*up)
    talk(*down)


def test_tunnels_outlive_a_reload(proxy, wire, site):
    server = proxy()
    half_sent = wire.dial(server).send("CONN")
    near, far = wire.tunnel(server, site)
    (old,) = server.workers()
    server.reload()

    talk(near, far)
    assert half_sent.send(site.connect()[4:]).head() == ESTABLISHED
    late = site.accept()
    talk(half_sent, late)

    for end in (near, far, half_sent, late):
        end.close()
    wait_for(lambda: old not in server.workers())


def test_worker_shutdown_timeout_ends_tunnels(proxy, wire, site):
    server = proxy(main="worker_shutdown_timeout 100ms;")
    near, far = wire.tunnel(server, site)
    server.reload()
    assert near.rest() == far.rest() == b""


def test_the_proxy_may_listen_with_tls(proxy, wire, site, web_ca, stack):
    ours = web_ca.issue("proxy.test")
    server = proxy(
        server="listen 127.0.0.2:@PORT@ ssl;"
        "ssl_certificate proxy.pem; ssl_certificate_key proxy.pem;",
        files={"proxy.pem": ours.pem + ours.key_pem},
    )
    sock = trusting(web_ca.pem).wrap_socket(
        socket.create_connection(("127.0.0.2", server.port)),
        server_hostname="proxy.test",
    )
    near = End(stack.enter_context(sock)).send(site.connect() + "early")
    far = site.accept()
    assert near.read(39).startswith(b"HTTP/1.1 200 ")
    assert far.read(5) == b"early"
    data = random.Random(3).randbytes(12 << 20)
    wire.background(lambda: far.send(data).half_close())
    assert near.rest() == data
    near.close()
    assert far.rest() == b""


def test_a_stalled_tunnel_leaves_nothing_for_another(proxy, wire, site):
    server = proxy()
    stalled = [wire.tunnel(server, site) for _ in range(2)]
    senders = [
        wire.background(flood, far, letter)
        for (_, far), letter in zip(stalled, "ab")
    ]
    stalled[0][0].read(1 << 20)
    stalled[0][0].reset()

    near, far = wire.tunnel(server, site)
    wire.background(lambda: far.send(b"c" * (8 << 20)).close())
    assert near.rest() == b"c" * (8 << 20)
    assert stalled[1][0].read(8 << 20) == b"b" * (8 << 20)
    stalled[1][0].reset()
    for sender in senders:
        sender.join()
