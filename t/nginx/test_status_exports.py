"""The page's files, /metrics, the text summary and the CSV export."""

import csv
import io
import subprocess

from harness import ROOT, wait_for


def with_traffic(proxy, origin):
    server = proxy(
        "||ads.test^\n||b.test^$nonsense\n",
        http="adblock_top words $http_x_word;",
    )
    for path in "/items/12", "/items/14", "/items/18":
        server.get(origin.url(path), headers={"X-Word": "a\x1b[2J\xff"})
    server.get(origin.url("/=1,2'", "ads.test"))
    wait_for(lambda: server.api("/api/summary")["requests"] == 4)
    return server


def samples(server):
    lines = server.status("/metrics").text.splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


def test_every_file_of_the_page_is_served_as_it_is(proxy):
    server = proxy()
    for path in (ROOT / "ngx_module/ui/assets").iterdir():
        assert server.status(f"/assets/{path.name}").body == path.read_bytes()
    assert "Chart.js" in server.status("/assets/chart.min.js").text
    assert server.status("/assets/missing.js").status == 404


def test_the_page_has_a_strict_policy_and_is_revalidated(proxy):
    server = proxy()
    page = server.status("/")
    policy = page.headers["Content-Security-Policy"]
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    assert "default-src 'none'" in policy and "unsafe" not in policy

    known = {"If-None-Match": page.headers["ETag"]}
    assert server.status("/", headers=known).status == 304
    assert server.status("/assets/app.js", headers=known).status == 200


def test_metrics_pass_promtool_and_hold_the_counts(proxy, origin):
    server = with_traffic(proxy, origin)
    reply = server.status("/metrics")
    check = subprocess.run(
        ["promtool", "check", "metrics"], input=reply.body, capture_output=True
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, b"")

    values = samples(server)
    assert values["adblock_requests_total"] == "4"
    assert values["adblock_blocked_total"] == "1"
    assert values['adblock_list_hits_total{list="local"}'] == "1"
    assert values['adblock_list_skipped_rules{list="local"}'] == "1"

    lines = reply.text.splitlines()
    declared = {line.split()[2] for line in lines if line.startswith("# TYPE")}
    assert declared - {name.split("{")[0] for name in values} == {
        "adblock_redis_up",
        "adblock_snapshot_saved_timestamp_seconds",
    }


def test_a_request_is_in_the_metrics_at_once(proxy, origin):
    server = proxy("||site.test^\n")
    for count in "123":
        server.get(origin.url())
        assert samples(server)["adblock_blocked_total"] == count


def test_metrics_and_summary_tell_whether_redis_is_up(fleet, redis):
    (node,) = fleet(1)
    assert samples(node)["adblock_redis_up"] == "1"
    redis.kill()
    wait_for(lambda: samples(node)["adblock_redis_up"] == "0")
    assert "\nredis     FAILING" in node.status("/summary.txt").text


def test_traffic_adds_no_series_to_the_metrics(proxy, origin):
    assert samples(with_traffic(proxy, origin)).keys() == (
        samples(proxy()).keys()
    )


def test_the_summary_is_plain_text(proxy, origin):
    server = with_traffic(proxy, origin)
    wait_for(lambda: server.api("/api/top/words")["total"] == 3)
    text = server.status("/summary.txt").text
    assert "\nblocked   1 (25.0%)\n" in text
    assert "\ntop blocked_hosts, last hour\n         1  ads.test\n" in text
    assert "\ntop words, last hour\n         3  a%1B[2J%FF\n" in text


def test_the_csv_holds_the_rows_of_the_api(proxy, origin):
    server = with_traffic(proxy, origin)
    reply = server.status("/api/urls.csv")
    assert reply.headers["Content-Disposition"].startswith("attachment")
    assert [
        (row["template"], row["requests"], row["blocked"])
        for row in csv.DictReader(io.StringIO(reply.text))
    ] == [
        (origin.url("/items/*"), "3", "0"),
        (origin.url("/=1,2'", "ads.test"), "1", "1"),
    ]

    page = server.status("/api/urls.csv?offset=1&limit=1").text.splitlines()
    assert page[1:] == reply.text.splitlines()[2:]

    missing = server.status("/api/urls.csv?prefix=http://nowhere.test")
    assert missing.json()["error"]["code"] == "not_found"

    refusal = server.status("/api/urls.csv?sort=nonsense")
    assert refusal.status == 400
    assert refusal.json()["error"]["code"] == "bad_request"
    assert refusal.headers["Content-Disposition"] is None
