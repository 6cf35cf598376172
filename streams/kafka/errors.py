"""Maps Kafka's error codes to exceptions: retry the request, restart the task, or exit."""

import ssl

from aiokafka import errors
from aiokafka.conn import collect_hosts

from crosswire.schemas.cleartext import is_loopback
from crosswire.schemas.errors import FatalError
from crosswire.streams.security.tokens import TokenUnavailableError
from crosswire.streams.settings import Settings

# The codes are those of Kafka's protocol guide. Its Java client retries the first two sets.
_BUSY = {51, 55, 88, 89}
_RETRIABLE = {2, 3, 5, 6, 7, 9, 13, 14, 15, 16, 19, 20, 41, 56, 70, 71, 72, 74, 75, 78, 100, 103}
_FENCED = {47, 90}
_NEEDS_NEW_PRODUCER = {-1, 8, 22, 25, 27, 45, 46, 48, 49, 52, 59, 120}
_DENIED = {29, 30, 31, 53}
_CURES = {
    10: "a batch of records is too large. Raise max.message.bytes on the topic",
    12: "an offset's metadata is too long. Raise the broker's offset.metadata.max.bytes",
    17: "Kafka does not allow this topic name. Choose another --prefix",
    18: "a batch of records is larger than a segment. Raise segment.bytes on the topic",
    32: "a record's timestamp is too far from the broker's time. Set this machine's clock right",
    35: "the broker does not support this request. Use Kafka 3.0 or later",
    43: "the topic's message format has no transactions. Raise its message.format.version",
    44: "a policy of the cluster forbids it. Ask the cluster's operator",
    50: "the transaction timeout is too long. Set transaction.max.timeout.ms to 60000 or more",
    87: "a record is invalid, as one with no key is on a compacted topic. Unless the topic is a "
    "changelog, set cleanup.policy=delete on it",
}
_EXPLANATIONS = {
    errors.UnsupportedSaslMechanismError: "that listener does not offer this SASL mechanism",
    errors.IllegalSaslStateError: "that listener does not use SASL",
}


class RetriableError(Exception):
    """The broker answered, and the same request may succeed later."""

    def __init__(self, message: str, *, may_have_moved: bool = True) -> None:
        super().__init__(message)
        self.may_have_moved = may_have_moved


class TransientError(FatalError):
    """A failure that may clear up by itself. A command gives up; a worker tries again."""


class NotSentError(Exception):
    """No connection could be opened, so the request cannot have had any effect."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(str(cause))
        self.cause = cause


class BrokerUnavailableError(TransientError):
    def __init__(self, settings: Settings, cause: Exception, *, had_answered: bool = False) -> None:
        if isinstance(cause, NotSentError):
            cause = cause.cause
        if isinstance(cause, RetriableError | TokenUnavailableError):
            super().__init__(f"Kafka at {settings.broker} is not ready: {cause}")
            return
        # A broker just closes the connection of a client that lacks TLS, SASL or a certificate.
        is_closed = isinstance(cause, errors.KafkaConnectionError | ConnectionResetError)
        why = "the connection was closed" if is_closed else str(cause) or "timed out"
        if had_answered:
            super().__init__(f"Kafka at {settings.broker} has stopped answering ({why})")
            return
        advice = "Check the address in --broker or CROSSWIRE_BROKER"
        if all(is_loopback(host) for host, *_ in collect_hosts(settings.broker)):
            advice = (
                "Start one with `crosswire broker`, or name another with --broker or "
                "CROSSWIRE_BROKER"
            )
        if is_closed or isinstance(cause, ssl.SSLError):
            advice = (
                f"If it is running, check the CROSSWIRE_TLS and CROSSWIRE_SASL settings. {advice}"
            )
        super().__init__(f"no Kafka broker answers at {settings.broker} ({why}). {advice}")


class RejectedError(FatalError):
    """Kafka refuses a request, and would refuse it again until someone changes a setting."""


class UnsupportedError(RejectedError):
    def __init__(self, broker: str, request: object) -> None:
        super().__init__(
            f"the broker at {broker} does not support {type(request).__name__} in a version that "
            "crosswire can send. Use Kafka 3.0 or later, with transactions"
        )


class FencedError(TransientError):
    """Another producer now has this transactional id, or the transaction has timed out."""


class OffsetOutOfRangeError(TransientError):
    """The offset is before the start of its partition or past the end."""


class AuthError(FatalError):
    def __init__(self, what: str, cause: Exception) -> None:
        advice = "Check the CROSSWIRE_TLS and CROSSWIRE_SASL settings, and the user's ACLs"
        super().__init__(f"{what}: {_EXPLANATIONS.get(type(cause), cause)}. {advice}")


def check(code: int, subject: object) -> None:
    """Raise for any error code but 0."""
    if not code:
        return
    error = errors.for_code(code)
    name = error.__name__ if error.errno == code else "an error that has no name here"
    message = f"{subject}: {name} (error {code})"
    if code in _BUSY:
        raise RetriableError(message, may_have_moved=False)
    if code in _RETRIABLE:
        raise RetriableError(message)
    if code in _DENIED:
        raise AuthError(f"Kafka denies access to {subject}", error())
    if code in _FENCED:
        raise FencedError(message)
    if error is errors.OffsetOutOfRangeError:
        raise OffsetOutOfRangeError(message)
    if code in _NEEDS_NEW_PRODUCER:
        raise TransientError(message)
    cure = _CURES.get(code, f"{name}. Look the code up in Kafka's protocol guide")
    raise RejectedError(f"Kafka rejects a request for {subject} (error {code}): {cure}")
