"""One connection to one broker: aiokafka's, with support for quotas and SASL session expiry."""

import asyncio
import math
import socket
import ssl
import time
from typing import Any, Self

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection
from aiokafka.protocol.admin import SaslAuthenticateRequest
from aiokafka.protocol.produce import ProduceRequest

from crosswire.streams.kafka.errors import AuthError, NotSentError, UnsupportedError
from crosswire.streams.kafka.quota import current_quota
from crosswire.streams.security import Security

ANSWER_SECONDS = 10.0
CONNECTION_ERRORS = (OSError, errors.KafkaConnectionError)

_CONNECT_SECONDS = 3.0
_SESSION_SHARE = 0.7  # of a SASL session's lifetime, after which no request is started
_KEEPALIVE_SECONDS = 60  # well within the idle limits of cloud load balancers

Address = tuple[str, int]


class Connection(AIOKafkaConnection):  # type: ignore[misc]
    """A connection that stops being usable before its SASL session ends.

    The broker would close it at that point, so its owner opens another. Unlike authenticating again
    on the same connection, that need not wait for the requests that are in flight.
    """

    _muted_until = -math.inf
    _usable_until = math.inf
    _in_flight = 0
    _is_retired = False

    @classmethod
    async def open(cls, address: Address, security: Security | None) -> Self:
        """Connect and sign in, or raise AuthError or NotSentError."""
        host, port = address
        options = security.options() if security else {}
        connection = cls(
            host, port, client_id="crosswire", request_timeout_ms=ANSWER_SECONDS * 1000, **options
        )
        try:
            if security:
                security.check_host(host)
                if security.tokens:
                    await security.tokens.token()  # which may take longer than connecting may
            async with asyncio.timeout(_CONNECT_SECONDS):
                _, writer = await connection.connect()
            _keep_alive(writer.get_extra_info("socket"))
        except (ssl.SSLCertVerificationError, errors.BrokerResponseError) as error:
            raise AuthError(f"cannot sign in to {host}:{port}", error) from None
        except CONNECTION_ERRORS as error:
            connection.close()
            raise NotSentError(error) from None
        return connection

    def connected(self) -> bool:
        """Also check the socket: aiokafka learns of a reset late, and a write would then raise."""
        return bool(super().connected()) and not self._writer.is_closing()

    @property
    def is_usable(self) -> bool:
        return self.connected() and time.monotonic() < self._usable_until

    @property
    def muted_seconds(self) -> float:
        """How much longer the broker will ignore this connection because of a quota."""
        return self._muted_until - time.monotonic()

    def retire(self) -> None:
        """Close as soon as no request is in flight."""
        self._is_retired = True
        if not self._in_flight:
            self.close()

    async def send(self, request: object, expect_response: bool = True) -> Any:
        sent_at = time.monotonic()
        self._in_flight += 1
        try:
            response = await super().send(request, expect_response)
        except CONNECTION_ERRORS:
            self.close()
            raise
        except (errors.IncompatibleBrokerVersion, NotImplementedError):
            raise UnsupportedError(f"{self.host}:{self.port}", request) from None
        finally:
            self._in_flight -= 1
            if self._is_retired:
                self.retire()
        if milliseconds := getattr(response, "throttle_time_ms", 0):
            self._muted_until = time.monotonic() + milliseconds / 1000
            current_quota().note_delay(
                f"{self.host}:{self.port}",
                milliseconds / 1000,
                is_write=isinstance(request, ProduceRequest),
            )
        elif type(request) is SaslAuthenticateRequest:
            self._signed_in(response, sent_at)
        return response

    def _signed_in(self, response: Any, sent_at: float) -> None:
        if lifetime_ms := getattr(response, "session_lifetime_ms", 0):
            self._usable_until = sent_at + _SESSION_SHARE * lifetime_ms / 1000
        # A token is refused with a challenge and no error code (RFC 7628), which aiokafka ignores.
        challenge = response.sasl_auth_bytes or b""
        if self._sasl_mechanism == "OAUTHBEARER" and b'"status"' in challenge:
            said = challenge.decode(errors="replace")
            raise errors.SaslAuthenticationFailed(f"the broker refuses the token: {said}")


def _keep_alive(connected: socket.socket | None) -> None:
    """Have the system probe an idle connection, which a NAT would otherwise drop in silence."""
    if connected:
        connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if idle := getattr(socket, "TCP_KEEPIDLE", getattr(socket, "TCP_KEEPALIVE", None)):
            connected.setsockopt(socket.IPPROTO_TCP, idle, _KEEPALIVE_SECONDS)
