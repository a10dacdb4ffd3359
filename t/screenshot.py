"""Takes docs/status.png: the overview after a minute of made-up traffic.

    unshare --map-root-user --net /usr/bin/python3 t/screenshot.py

In that network namespace every name and address is this machine's loopback.
"""

import contextlib
import math
import random
import subprocess
import time
import uuid

from harness import EASYLIST, ROOT, client
from harness.browser import chromium
from harness.dns import NameServer
from harness.nginx import Nginx, proxy_configuration
from harness.origin import Origin

CLIENTS = [f"192.168.1.{n}" for n in (23, 41, 17, 102, 58, 64, 110, 9)]

# The busiest first. A bare host is a tunnel.
TARGETS = """
    github.com
    securepubads.g.doubleclick.net
    en.wikipedia.org
    shop.example.com/products/{n}?productId={n}
    www.google-analytics.com
    cdn.jsdelivr.net
    api.example.com/v2/users/{n}/orders
    i.ytimg.com
    mirror.example.org/dists/stable/InRelease
    ib.adnxs.com
    api.example.com/v2/orders/{id}
    www.bbc.co.uk
    cdn.taboola.com
    news.example.org/2027/{n}/comments
    static.criteo.net
    api.example.com/v2/users/{n}
    news.example.org/assets/js/ads/prebid.js
    c.amazon-adsystem.com
    shop.example.com/cart
    static.hotjar.com
    api.example.com/v2/search
    bat.bing.com
""".split()


def pick(rng, choices):
    weights = [1 / (rank + 2) for rank in range(len(choices))]
    return rng.choices(choices, weights)[0]


def visit(server, rng):
    source = pick(rng, CLIENTS)
    target = pick(rng, TARGETS).format(
        n=1000 + pick(rng, range(300)), id=uuid.UUID(int=rng.getrandbits(128))
    )
    if "/" in target:
        server.get(f"http://{target}", source=source)
    else:
        client.connect(server.port, f"{target}:443", source=source)[1].close()


def browse(server, seconds):
    rng = random.Random(1)
    start = math.ceil(time.time())
    for second in range(seconds):
        time.sleep(max(0, start + second - time.time()))
        load = 55 + 22 * math.sin(second / 6) + 12 * math.sin(second / 2.3)
        for _ in range(int(load * rng.uniform(0.8, 1.25))):
            visit(server, rng)


@contextlib.contextmanager
def office():
    """A proxy on EasyList and EasyPrivacy, with origins for every name."""
    links = subprocess.check_output(["ip", "-o", "link", "show", "up"])
    assert not links, "run this in a new network namespace"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run("ip address add 192.168.1.1/24 dev lo".split(), check=True)

    with contextlib.ExitStack() as stack:
        dns, *_ = (
            stack.enter_context(contextlib.closing(server))
            for server in (NameServer(), Origin(port=80), Origin(port=443))
        )
        http = f"""
            adblock_list easylist {EASYLIST}/easylist.txt;
            adblock_list easyprivacy {EASYLIST}/easyprivacy.txt;
            adblock_top products $arg_productId;
        """
        configuration = proxy_configuration(
            dns.port, http, lists="easylist easyprivacy local"
        )
        server = stack.enter_context(Nginx())
        yield server.configure(configuration, files={"local.txt": ""}).start()


def main():
    picture = ROOT / "docs/status.png"
    with office() as server, chromium(
        arguments=["--hide-scrollbars"]
    ) as driver:
        driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            dict(width=1360, height=860, deviceScaleFactor=1.5, mobile=False),
        )
        driver.get(f"http://127.0.0.1:{server.status_port}/#/?window=minute")
        browse(server, 64)
        driver.save_screenshot(str(picture))
    subprocess.run(["pngquant", "--force", "--ext=.png", picture], check=True)


if __name__ == "__main__":
    main()
