"""Open tunnels follow the rules and the pauses."""

from harness import wait_for

RULES = "/api/lists/local/rules"

SWITCH = "Connection: upgrade\r\nUpgrade: websocket"


def tunnel(server, wire, site, host):
    near = wire.dial(server).send(site.connect().replace("site.test", host))
    far = site.accept()
    assert near.head() == ["HTTP/1.1 200 Connection established"]
    return near, far


def assert_open(near, far):
    near.send("ping")
    assert far.read(4) == b"ping"


def assert_closed(near, far):
    assert near.rest() == far.rest() == b""


def test_a_new_rule_closes_its_hosts_tunnels_alone(proxy, wire, site):
    server = proxy(
        http="""log_format f "$status $adblock_verdict $adblock_rule";
                access_log off;""",
        server="access_log access.log f;",
        workers=2,
    )
    kept = tunnel(server, wire, site, "kept.test")
    for host in ("a.test", "b.test"):
        ads = [tunnel(server, wire, site, host) for _ in range(150)]
        server.api(RULES, "POST", {"add": [f"||{host}^"]})
        for ends in ads:
            assert_closed(*ends)
    assert_open(*kept)

    server.api(RULES, "POST", {"add": ["||kept.test^"]})
    assert_closed(*kept)
    log = server.dir / "access.log"
    wait_for(lambda: log.read_text().count("200 block ||") == 301)


def test_a_new_rule_closes_a_websocket(proxy, wire, site):
    server = proxy()
    near = wire.dial(server).send(site.request("GET", "/track", SWITCH))
    far = site.accept()
    far.head()
    far.send(f"HTTP/1.1 101 Go\r\n{SWITCH}\r\n\r\n")
    near.head()
    server.api(RULES, "POST", {"add": ["/track|$websocket"]})
    assert_closed(near, far)


def test_a_tunnel_ends_with_its_pause(proxy, wire, site):
    server = proxy("||a.test^\n||b.test^\n")
    pauses = [
        server.api("/api/pauses", "POST", {"minutes": 5, "host": host})
        for host in ("a.test", "b.test")
    ]
    a, b = (tunnel(server, wire, site, pause["host"]) for pause in pauses)
    server.api("/api/pauses/" + pauses[0]["id"], "DELETE")
    assert_closed(*a)
    assert_open(*b)

    server.reload()
    server.api("/api/pauses", "POST", {"minutes": 0.002, "host": "b.test"})
    assert_closed(*b)


def test_report_only_closes_no_tunnel(proxy, wire, site):
    server = proxy(
        http="map $host $trial { tried.test on; }",
        server="adblock_report_only $trial;",
    )
    tried = tunnel(server, wire, site, "tried.test")
    other = tunnel(server, wire, site, "other.test")
    server.api(RULES, "POST", {"add": ["||tried.test^", "||other.test^"]})
    assert_closed(*other)
    assert_open(*tried)
