"""The corpus, replayed as a browser would send it.

It runs in a network namespace with no way out, where every address is the
test's origin and every name is answered by the test's name server.
"""

import collections
import ctypes
import http.client
import random
import ssl
from urllib.parse import quote, urlsplit

import pytest
from harness import client, tls
from harness.isolation import ip, isolated

# A type's Sec-Fetch-Dest, Sec-Fetch-Mode and Accept.
HTML = "text/html,application/xhtml+xml,*/*;q=0.8"
FETCHES = {
    "document": ("document", "navigate", HTML),
    "subdocument": ("iframe", "navigate", HTML),
    "script": ("script", "no-cors", "*/*"),
    "stylesheet": ("style", "no-cors", "text/css,*/*;q=0.1"),
    "image": ("image", "no-cors", "image/avif,image/webp,*/*;q=0.8"),
    "font": ("font", "cors", "*/*"),
    "media": ("video", "no-cors", "*/*"),
    "object": ("object", "no-cors", "*/*"),
    "xmlhttprequest": ("empty", "cors", "*/*"),
    "ping": ("empty", "no-cors", "*/*"),
    "other": ("empty", "no-cors", "*/*"),
}


def registrable_domains():
    """A function from a host to its site, by libpsl."""
    psl = ctypes.CDLL("libpsl.so.5")
    psl.psl_builtin.restype = ctypes.c_void_p
    psl.psl_registrable_domain.restype = ctypes.c_char_p
    rules = ctypes.c_void_p(psl.psl_builtin())
    return (
        lambda host: psl.psl_registrable_domain(rules, host.encode()) or host
    )


def browser_fields(url, page, kind, site_of):
    """Chromium's fields, under its default referrer policy."""
    dest, mode, accept = FETCHES[kind]
    page_origin = f"{page.scheme}://{page.netloc}"
    fields = {"Host": url.netloc, "Accept": accept}
    if kind == "document":
        site = "none"
    elif url[:2] == page[:2]:
        site, fields["Referer"] = "same-origin", encoded(page.geturl())
    else:
        same = site_of(url.hostname) == site_of(page.hostname)
        site = "same-site" if same else "cross-site"
        if url.scheme == "https" or page.scheme == "http":
            fields["Referer"] = page_origin + "/"
    if kind == "ping" or (mode == "cors" and site != "same-origin"):
        fields["Origin"] = page_origin
    if url.scheme == "https":
        fields["Sec-Fetch-Dest"] = dest
        fields["Sec-Fetch-Mode"] = mode
        fields["Sec-Fetch-Site"] = site
    return fields


def encoded(text):
    return quote(text, safe=bytes(range(0x21, 0x7F)))


def any_host(web_ca):
    """A server's context that has a certificate for whatever is asked."""

    def choose(sock, name, _):
        sock.context = web_ca.issue(name or sock.getsockname()[0]).context()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = choose
    return context


def verdicts(server, context, requests):
    """Yield the proxy's verdict on requests that share a scheme and host."""
    first, site_of = requests[0][0], registrable_domains()
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    if first.scheme == "https":
        connection = http.client.HTTPSConnection(
            "127.0.0.1", server.port, timeout=client.TIMEOUT, context=context
        )
        connection.set_tunnel(first.hostname, first.port or 443)
    for url, page, kind, target, _ in requests:
        if url.scheme == "http":
            target = f"http://{url.netloc}{target}"
        try:
            connection.request(
                "POST" if kind == "ping" else "GET",
                target,
                headers=browser_fields(url, page, kind, site_of),
            )
        except OSError as error:
            assert "Tunnel connection failed: 403" in str(error)
            connection.close()
            yield "block"
            continue
        response = connection.getresponse()
        body = response.read()
        assert response.status in (200, 403), body
        yield "allow" if body == b"origin\n" else "block"
    connection.close()


def replay(corpus, decrypting, origins, web_ca, choose):
    """Replay what choose() keeps of the requests, grouped by their origin."""
    ip("route add local 0.0.0.0/0 dev lo")
    by_origin = collections.defaultdict(list)
    lines = (corpus / "corpus/requests.tsv").read_text().split("\n")
    wanted = (corpus / "corpus/verdicts.txt").read_text().split()
    for line, verdict in zip(lines, wanted):
        text, page, kind = line.split("\t")
        url, page = urlsplit(text), urlsplit(page)
        # From the text, since urlsplit() forgets a final "?".
        rest = text.partition(url.netloc)[2].partition("#")[0]
        target = encoded("/" + rest.removeprefix("/"))
        by_origin[url[:2]].append((url, page, kind, target, verdict))

    groups = choose(list(by_origin.values()))
    usual = {"http": 80, "https": 443}
    firsts = [requests[0][0] for requests in groups]
    for scheme, port in {
        (u.scheme, u.port or usual[u.scheme]) for u in firsts
    }:
        secure = any_host(web_ca) if scheme == "https" else None
        origins(address="0.0.0.0", port=port, tls=secure)

    server = decrypting(
        server="adblock_allow_to all;",
        http=f"""adblock_list easylist {corpus}/lists/easylist.txt;
                 adblock_list easyprivacy {corpus}/lists/easyprivacy.txt;""",
        lists="easylist easyprivacy",
    )
    context = tls.trusting(server.get("/ca.crt").text, web_ca.pem)

    misses = collections.Counter()
    for requests in groups:
        for request, got in zip(requests, verdicts(server, context, requests)):
            url, _, kind, _, verdict = request
            misses[url.netloc, kind, got] += got != verdict

    total = sum(map(len, groups))
    print(f"{misses.total()} of {total} differ:", (+misses).most_common(25))
    return misses.total() / total


@isolated
def test_a_sample_gives_the_corpus_verdicts(
    corpus, decrypting, origins, web_ca
):
    def sample(groups):
        return [group[:10] for group in random.Random(1).sample(groups, 120)]

    assert replay(corpus, decrypting, origins, web_ca, sample) <= 0.005


@pytest.mark.slow
@isolated
def test_a_replay_gives_the_corpus_verdicts(
    corpus, decrypting, origins, web_ca
):
    assert replay(corpus, decrypting, origins, web_ca, list) <= 0.005
