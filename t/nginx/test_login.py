"""Proxy logins from an htpasswd file."""

import base64
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import client, wait_for


def entry(user, password, *options):
    return subprocess.run(
        ["htpasswd", "-nb", *options, user, password],
        capture_output=True,
        check=True,
        text=True,
    ).stdout


def login(credentials):
    token = base64.b64encode(credentials.encode()).decode()
    return {"Proxy-Authorization": f"Basic {token}"}


def head(url, headers):
    lines = [
        f"HEAD {url} HTTP/1.1",
        "Host: x",
        *map(": ".join, headers.items()),
    ]
    return "\r\n".join(lines + ["", ""]).encode()


@pytest.fixture
def office(proxy, origin):
    """office(users) starts a proxy whose .answer(credentials) is a status."""

    def make(users, **options):
        server = proxy(
            server="adblock_auth users;", files={"users": users}, **options
        )
        server.answer = lambda credentials: server.get(
            origin.url(), headers=login(credentials)
        ).status
        return server

    return make


def test_every_format_of_htpasswd_works(office):
    formats = "B m s d p 2 5".split()
    server = office("".join(entry(f, "pä:s w", f"-{f}") for f in formats))
    for user in formats:
        assert server.answer(f"{user}:pä:s w") == 200, user
        assert server.answer(f"{user}:pä:s") == 407, user


def test_one_policy_covers_requests_and_tunnels(office, origin):
    line = entry("ann", "secret", "-d")
    server = office(line)
    for headers, status in (
        ({}, 407),
        (login("ann:wrong"), 407),
        (login("bob:secret"), 407),
        (login("ann:secret\0"), 407),
        (login("ann"), 407),
        (login(line.strip()), 407),
        ({"Proxy-Authorization": "Basic !"}, 407),
        ({"Authorization": login("ann:secret")["Proxy-Authorization"]}, 407),
        (login("ann:secret"), 200),
    ):
        tunnel, sock = server.connect(
            f"site.test:{origin.port}", headers=headers
        )
        sock.close()
        for reply in (tunnel, server.get(origin.url(), headers=headers)):
            assert reply.status == status
            assert ("Proxy-Authenticate" in reply.headers) == (status == 407)
    (request,) = origin.requests
    assert "Proxy-Authorization" not in request.headers
    assert "secret" not in server.log()
    assert server.get("/proxy.pac").status == 200


def test_a_login_does_not_outlast_its_request(office, origin):
    with client.dial(office("ann:pw").port) as sock:
        for headers, status in (({}, 407), (login("ann:pw"), 200), ({}, 407)):
            sock.sendall(head(origin.url(), headers))
            assert client.read_head(sock).status == status


def test_edits_take_effect_without_a_reload(office):
    server = office(entry("ann", "old"))
    assert (server.answer("ann:old"), server.answer("bob:old")) == (200, 407)

    users = server.write("users", entry("bob", "old") + entry("ann", "new"))
    wait_for(lambda: server.answer("ann:old") == 407)
    assert (server.answer("ann:new"), server.answer("bob:old")) == (200, 200)

    users.unlink()
    wait_for(lambda: server.answer("ann:new") == 503)
    assert "no one can log in" in server.log()

    server.write("users", "")
    wait_for(lambda: server.answer("ann:new") == 407)


def test_the_user_chooses_the_lists(office):
    server = office(
        "kid:a\nparent:b\n",
        rules="||site.test^",
        http="""map $adblock_user $lists { kid local; default off; }
                log_format who "$adblock_user $status";
                access_log who.log who;""",
        lists="$lists",
    )
    for credentials in ("kid:a", "parent:b", "parent:a"):
        server.answer(credentials)
    log = server.dir / "who.log"
    wait_for(lambda: log.read_text() == "kid 403\nparent 200\n- 407\n")


def thread_time(server):
    """Nanoseconds of CPU: on the worker's event loop, and in its threads."""
    (pid,) = server.workers()
    times = {
        int(task.name): int((task / "schedstat").read_text().split()[0])
        for task in Path(f"/proc/{pid}/task").iterdir()
    }
    return times.pop(pid), sum(times.values())


def test_a_slow_hash_runs_once_and_off_the_event_loop(office):
    server = office("".join(entry(user, "pw", "-BC11") for user in "ab"))

    def cost(credentials, n):
        before = thread_time(server)
        with ThreadPoolExecutor(n) as pool:
            statuses = set(pool.map(server.answer, [credentials] * n))
        loop, threads = (b - a for a, b in zip(before, thread_time(server)))
        return statuses, loop, threads

    server.get("/proxy.pac")
    statuses, loop, one_hash = cost("a:pw", 1)
    assert statuses == {200} and loop < one_hash
    for credentials, status in (("b:pw", 200), ("b:no", 407)):
        statuses, _, threads = cost(credentials, 20)
        assert statuses == {status} and threads < 5 * one_hash


def test_guesses_do_not_hold_up_another_client(office, origin, stack):
    server = office(entry("ann", "pw", "-BC10"))
    for n in range(200):
        sock = stack.enter_context(client.dial(server.port, "127.0.0.2"))
        sock.sendall(head(origin.url(), login(f"ann:guess{n}")))
    assert server.answer("ann:pw") == 200
    assert server.log().count("proxy login failed") < 200
