"""What the detectors emit."""

from typing import Any, Literal, TypedDict, get_args

Kind = Literal["conflict", "escalation", "notice"]
Status = Literal["open", "resolved", "noted"]
Severity = Literal["info", "warning", "critical"]

KINDS: tuple[Kind, ...] = get_args(Kind)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""From the least to the most severe."""

LARGEST_ALERT = 500_000
MOST_EVENTS_CITED = 20


class Alert(TypedDict):
    """A conflict, an escalation or a notice, with its reason."""

    id: str
    case_id: str
    kind: Kind
    detector: str
    type: str
    status: Status
    severity: Severity
    key: str
    time: str
    reason: str
    cause: str
    events: list[str]
    rules_version: str
    detail: dict[str, Any]


EncodedAlert = tuple[Alert, bytes]
"""An alert beside its JSON, which is made once: to check its size, and to be sent."""
