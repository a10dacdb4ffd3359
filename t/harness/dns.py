"""A name server on loopback, so that no test asks a real one."""

import ipaddress

from dnslib import AAAA, QTYPE, RCODE, RR, A
from dnslib.server import BaseResolver, DNSLogger, DNSServer


class NameServer(BaseResolver):
    """Every name is 127.0.0.1, except those in .names (name: addresses) and
    those under .invalid. A name with no addresses does not exist."""

    def __init__(self, port=0):
        self.names = {}
        self.asked = []
        quiet = DNSLogger(logf=lambda line: None)
        self._server = DNSServer(self, "127.0.0.1", port, logger=quiet)
        self.port = self._server.server.server_address[1]
        self._server.start_thread()

    def resolve(self, request, handler):
        name = str(request.q.qname).rstrip(".").lower()
        self.asked.append(name)
        default = [] if name.endswith(".invalid") else ["127.0.0.1"]
        addresses = self.names.get(name, default)
        reply = request.reply()
        if not addresses:
            reply.header.rcode = RCODE.NXDOMAIN
        for address in addresses:
            v4 = ipaddress.ip_address(address).version == 4
            kind, data = (QTYPE.A, A) if v4 else (QTYPE.AAAA, AAAA)
            if kind == request.q.qtype:
                reply.add_answer(
                    RR(request.q.qname, kind, rdata=data(address), ttl=300)
                )
        return reply

    def close(self):
        self._server.stop()
        self._server.server.server_close()
