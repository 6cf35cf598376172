"""Keeps secrets from going to another host unencrypted."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

from crosswire.schemas.errors import FatalError


def check_encrypted(setting: str, url: str, has_secret: bool, opt_in: str) -> None:
    """Raise if a secret, or a password in the URL, would go beyond loopback over plain HTTP.

    `setting` is where the URL came from, and `opt_in` is the variable that allows it.
    """
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        raise FatalError(f"{setting}: expected a URL such as https://HOST") from None
    host = parts.hostname or ""
    is_exposed = parts.scheme == "http" and (has_secret or "@" in parts.netloc)
    if is_exposed and not (is_loopback(host) or read_switch(opt_in)):
        raise FatalError(
            f"{setting} would send a secret to {host} unencrypted. "
            f"Use https or, on a network that you trust, set {opt_in}=true"
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def read_switch(variable: str) -> bool:
    value = os.environ.get(variable) or "false"
    if value.lower() not in ("1", "true", "0", "false"):
        raise FatalError(f"{variable}: expected true or false, got {value!r}")
    return value.lower() in ("1", "true")
