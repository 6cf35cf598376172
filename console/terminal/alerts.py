"""Alerts on standard output, as lines to read or as JSON Lines."""

import sys
from collections.abc import Iterable

from crosswire.console.terminal.progress import erase_progress
from crosswire.console.terminal.text import has_colour, printable, printable_json
from crosswire.schemas.alerts import Alert, EncodedAlert

_COLOURS = {"info": "36", "warning": "33", "critical": "1;31", "resolved": "32"}


def alert_line(alert: Alert, colour: bool = False) -> str:
    """When, how severe, where, what and why. A resolved alert says so in place of its severity."""
    level = "resolved" if alert["status"] == "resolved" else alert["severity"]
    when = printable(alert["time"][:19].replace("T", " ") + "Z")
    where = printable(f"{alert['detector']}/{alert['key']}")
    label, what, why = printable(f"{level:8}"), printable(alert["type"]), printable(alert["reason"])
    if not colour:
        return f"{when}  {label}  {where}  {what}: {why}"
    code = _COLOURS.get(level, "0")
    return f"\x1b[2m{when}\x1b[0m  \x1b[{code}m{label}\x1b[0m  {where}  \x1b[1m{what}\x1b[0m: {why}"


class AlertWriter:
    """Counts what it writes. Output waits for `flush`, unless it is `live` or a terminal's."""

    def __init__(self, as_json: bool, *, live: bool = False) -> None:
        self.count = 0
        self._as_json = as_json
        self._out = sys.stdout
        self._live = live or self._out.isatty()
        self._colour = has_colour(self._out)

    def write(self, alerts: Iterable[EncodedAlert]) -> None:
        if self._live:
            erase_progress()
        if self._as_json:
            lines = [printable_json(encoded) for _, encoded in alerts]
            self._out.buffer.write(b"\n".join([*lines, b""]))
            self.count += len(lines)
        else:
            for alert, _ in alerts:
                self.count += 1
                self._out.write(alert_line(alert, self._colour) + "\n")
        if self._live:
            self.flush()

    def flush(self) -> None:
        self._out.flush()


def write_json_line(encoded: bytes) -> None:
    """Write JSON that is already encoded to standard output."""
    sys.stdout.buffer.write(printable_json(encoded) + b"\n")
