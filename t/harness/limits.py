"""Caps for the processes that meet inputs at a limit."""

import resource

from . import SANITIZE

MB = 1 << 20


def cap(memory=512 * MB, pid=0):
    """Bounds a process's data and processor time, and its later children's."""
    resource.prlimit(pid, resource.RLIMIT_CPU, (100, 100))
    if not SANITIZE:
        resource.prlimit(pid, resource.RLIMIT_DATA, (memory, memory))


def padded(text, size, comment="#"):
    """Comment lines and then the text, of just so many bytes together."""
    lines, rest = divmod(size - len(text), 1000)
    return f"{comment} {'-' * 997}\n" * lines + "\n" * rest + text


def long_host(size):
    """A host name of so many bytes, in labels of at most 63."""
    labels, rest = divmod(size - len("a.test"), 60)
    return f"{'b' * 59}." * labels + "a" * rest + "a.test"
