"""Fixtures for the tests of interception."""

import pytest

from . import tls

HOSTS = ("site.test", "*.site.test", "other.test", "127.0.0.1", "::1")


@pytest.fixture
def web_ca():
    """The authority behind the test's origins."""
    return tls.Certificate()


@pytest.fixture
def website(origins, web_ca):
    """An HTTPS origin with a good certificate for HOSTS."""
    return origins(tls=web_ca.issue(*HOSTS).context())


@pytest.fixture
def decrypting(proxy, web_ca, stack):
    """As proxy(), but intercepting. The result has .context, a client's that
    trusts the proxy alone, and .open(origin, host), a TLS socket through it.
    """

    def make(rules="", server="", files=(), **options):
        directives, ours = tls.interception(web_ca)
        ours.update(files)
        nginx = proxy(rules, server=directives + server, files=ours, **options)
        if nginx.process:
            nginx.context = tls.trusting(nginx.get("/ca.crt").text)

        def open_tunnel(origin, host="site.test", context=None, **more):
            context = context or nginx.context
            return stack.enter_context(
                tls.tunnel(nginx.port, host, origin.port, context, **more)
            )

        nginx.open = open_tunnel
        return nginx

    return make
