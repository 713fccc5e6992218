"""Addresses and UDP sockets, for IPv4 and IPv6."""

import errno
import ipaddress
import select
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import zerodelay as zd

RECEIVE_BUFFER = 1 << 21  # bytes; the system may grant less
MOST_AT_ONCE = 2048  # datagrams, so that a flood cannot stop the audio


class Endpoint(NamedTuple):
    host: str | None  # None for every interface
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in (self.host or "") else f"{self.host or '*'}:{self.port}"

    def resolve(self) -> list[tuple[socket.AddressFamily, Any]]:
        if self.host is None:
            dual = socket.has_dualstack_ipv6()
            return [
                (socket.AF_INET6, ("::", self.port)) if dual else (socket.AF_INET, ("0.0.0.0", self.port))
            ]
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_DGRAM)
        except (socket.gaierror, UnicodeError):
            raise zd.InputError(
                f"cannot find the host {self.host}; check its name, or give its address"
            ) from None
        # A name may have both kinds, and a receiver that listens on only one most often has IPv4.
        return sorted({(family, address) for family, _, _, _, address in found})

    def is_loopback(self) -> bool:
        return all(ipaddress.ip_address(address[0]).is_loopback for _, address in self.resolve())


def endpoint(text: str) -> Endpoint:
    text = text.strip()
    with suppress(ValueError):
        parts = urlsplit(f"//:{text}" if text.isdigit() else f"//{text}")
        if parts.port is not None and not (parts.path or parts.query or parts.fragment or parts.username):
            return Endpoint(parts.hostname, parts.port)
    raise ValueError(f"{text!r} is not HOST:PORT, such as 192.0.2.7:5004 or [2001:db8::7]:5004")


class Transmitter:
    """Once a datagram has left, later failures are only counted: a network that is down may come back."""

    def __init__(self, target: Endpoint) -> None:
        self.size = self.failures = 0
        self._target, (family, self._address) = target, target.resolve()[0]
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def send(self, datagrams: list[bytes]) -> None:
        for datagram in datagrams:
            try:
                self.size += self._socket.sendto(datagram, self._address)
            except OSError as error:
                if not self.size:
                    cause = f"cannot send to {self._target}: {error.strerror}"
                    raise zd.InputError(f"{cause}; check the address and the network") from None
                self.failures += 1

    def close(self) -> None:
        self._socket.close()


class Listener:
    def __init__(self, place: Endpoint) -> None:
        self._sockets: list[socket.socket] = []
        causes = []
        for family, address in place.resolve():
            try:
                self._sockets.append(_bound(family, (address[0], place.port, *address[2:])))
                place = place._replace(port=self._sockets[0].getsockname()[1])  # 0 asks for any.
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    raise zd.InputError(
                        f"port {place.port} is in use; stop what has it, or choose another"
                    ) from None
                causes.append(error.strerror)
        if not self._sockets:
            raise zd.InputError(f"cannot listen on {place}: {causes[0]}; give only a port, from 1024 up")
        self.place = place

    def wait(self, seconds: float) -> None:
        select.select(self._sockets, [], [], max(seconds, 0))

    def waiting(self) -> Iterator[tuple[bytes, Any]]:
        """Each datagram that has come, with its sender's address."""
        for each in self._sockets:
            with suppress(BlockingIOError):
                for _ in range(MOST_AT_ONCE):
                    yield each.recvfrom(1 << 16)

    def close(self) -> None:
        for each in self._sockets:
            each.close()


def _bound(family: socket.AddressFamily, address: Any) -> socket.socket:
    bound = socket.socket(family, socket.SOCK_DGRAM)
    if family == socket.AF_INET6:
        bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
    with suppress(OSError):
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
    bound.setblocking(False)
    bound.bind(address)
    return bound
