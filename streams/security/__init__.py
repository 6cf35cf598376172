"""TLS and SASL for every connection to Kafka. They come from the environment, never a flag."""

import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from crosswire.schemas.cleartext import check_encrypted, is_loopback, read_switch
from crosswire.schemas.errors import FatalError

if TYPE_CHECKING:
    from crosswire.streams.security.tokens import TokenProvider

_WITH_PASSWORD = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
MECHANISMS = (*_WITH_PASSWORD, "OAUTHBEARER", "AWS_MSK_IAM")
_CLEARTEXT = "CROSSWIRE_SASL_ALLOW_CLEARTEXT"


@dataclass(frozen=True)
class Security:
    tls: ssl.SSLContext | None = None
    mechanism: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tokens: "TokenProvider | None" = None
    allow_cleartext: bool = False

    @classmethod
    def from_environment(cls) -> Self:
        tls, cleartext = _tls_from_environment(), read_switch(_CLEARTEXT)
        mechanism = os.environ.get("CROSSWIRE_SASL_MECHANISM", "").upper() or None
        if mechanism in ("OAUTHBEARER", "AWS_MSK_IAM"):
            tokens = _oauth() if mechanism == "OAUTHBEARER" else _msk_iam()
            return cls(tls, "OAUTHBEARER", tokens=tokens, allow_cleartext=cleartext)
        username = os.environ.get("CROSSWIRE_SASL_USERNAME") or None
        password = read_secret("CROSSWIRE_SASL_PASSWORD")
        if (mechanism or username or password) and not (
            mechanism in _WITH_PASSWORD and username and password
        ):
            raise FatalError(
                f"SASL needs CROSSWIRE_SASL_MECHANISM (one of {', '.join(MECHANISMS)}). The first "
                "three need CROSSWIRE_SASL_USERNAME, and CROSSWIRE_SASL_PASSWORD or "
                "CROSSWIRE_SASL_PASSWORD_FILE"
            )
        return cls(tls, mechanism, username, password, allow_cleartext=cleartext)

    def check_host(self, host: str) -> None:
        """Raise if signing in to this broker would send a secret over the network unencrypted."""
        sends_secret = self.mechanism in ("PLAIN", "OAUTHBEARER")
        if sends_secret and not (self.tls or self.allow_cleartext or is_loopback(host)):
            raise FatalError(
                f"SASL {self.mechanism} without TLS would send the "
                f"{'token' if self.tokens else 'password'} to {host} unencrypted. Set "
                f"CROSSWIRE_TLS=true or, on a network that you trust, {_CLEARTEXT}=true"
            )

    def options(self) -> dict[str, Any]:
        """Return these settings as aiokafka's keyword arguments."""
        protocol = "SSL" if self.tls else "PLAINTEXT"
        return {
            "security_protocol": f"SASL_{protocol}" if self.mechanism else protocol,
            "ssl_context": self.tls,
            "sasl_mechanism": self.mechanism or "PLAIN",
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
            "sasl_oauth_token_provider": self.tokens,
        }


def read_secret(variable: str) -> str | None:
    """Return the variable's value, or the content of the file that `VARIABLE_FILE` names."""
    if not (path := os.environ.get(f"{variable}_FILE")):
        return os.environ.get(variable) or None
    try:
        return Path(path).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise FatalError(f"{variable}_FILE: cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FatalError(f"{variable}_FILE: expected UTF-8 text in {path}") from None


def _oauth() -> "TokenProvider":
    from crosswire.streams.security.tokens import ClientCredentials

    url, client_id, scope, extensions = (
        os.environ.get(f"CROSSWIRE_OAUTH_{name}", "").strip()
        for name in ("TOKEN_URL", "CLIENT_ID", "SCOPE", "EXTENSIONS")
    )
    if not (url and client_id and (secret := read_secret("CROSSWIRE_OAUTH_CLIENT_SECRET"))):
        raise FatalError(
            "OAUTHBEARER needs CROSSWIRE_OAUTH_TOKEN_URL, CROSSWIRE_OAUTH_CLIENT_ID, and "
            "CROSSWIRE_OAUTH_CLIENT_SECRET or CROSSWIRE_OAUTH_CLIENT_SECRET_FILE"
        )
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/\S*)?", url, re.ASCII):
        raise FatalError("CROSSWIRE_OAUTH_TOKEN_URL: expected https://HOST/PATH, with no password")
    check_encrypted("CROSSWIRE_OAUTH_TOKEN_URL", url, has_secret=True, opt_in=_CLEARTEXT)
    pairs = [pair.strip() for pair in extensions.split(",") if pair.strip()]
    if not all(re.fullmatch("[A-Za-z]+=[ -~]+", pair) for pair in pairs):
        raise FatalError(
            f"CROSSWIRE_OAUTH_EXTENSIONS: expected name=value,name=value, got {extensions!r}"
        )
    named = dict(pair.split("=", 1) for pair in pairs)
    return ClientCredentials(url, client_id, secret, scope, named)


def _msk_iam() -> "TokenProvider":
    from crosswire.streams.security.tokens import MskIam

    if not (region := os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")):
        raise FatalError("AWS_MSK_IAM needs AWS_REGION, the region that the cluster is in")
    return MskIam(region)


def _tls_from_environment() -> ssl.SSLContext | None:
    authority, certificate, key = (
        os.environ.get(f"CROSSWIRE_TLS_{name}") or None for name in ("CA", "CERT", "KEY")
    )
    if not (read_switch("CROSSWIRE_TLS") or authority or certificate or key):
        return None
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise FatalError(f"CROSSWIRE_TLS_CA: cannot load {authority}: {error}") from None
    # From Python 3.13 on, this flag refuses a CA from plain `openssl req -x509`, which Java takes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if certificate or key:
        password = read_secret("CROSSWIRE_TLS_KEY_PASSWORD") or ""
        try:
            context.load_cert_chain(certificate or "", key, password)
        except OSError as error:
            raise FatalError(
                f"CROSSWIRE_TLS_CERT and CROSSWIRE_TLS_KEY: cannot load {certificate} and {key} "
                f"({error}); an encrypted key needs CROSSWIRE_TLS_KEY_PASSWORD"
            ) from None
    return context
