"""Who may reach the console, and what a browser may do with its answers."""

import hmac
import math
import secrets
import time
from collections.abc import Mapping

from aiohttp import web
from aiohttp.typedefs import Handler

from crosswire.console.api.responses import ApiError, json_response
from crosswire.console.api.tokens import ALL_RIGHTS, Rights
from crosswire.schemas.cleartext import is_loopback

_RIGHTS = "crosswire.rights"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def rights_of(request: web.Request) -> Rights:
    rights: Rights = request[_RIGHTS]
    return rights


class AccessControl:
    """Requires a token if there are any, and otherwise serves only loopback host names.

    Checking the host name stops DNS rebinding. A browser exchanges its token for a cookie, because
    EventSource cannot send a header. The cookie is signed with the token, so it ends with it.
    """

    def __init__(self, tokens: Mapping[str, Rights], session_seconds: float) -> None:
        self.tokens = tokens
        self._session_seconds = session_seconds
        self._signed_out: dict[str, float] = {}
        """Sessions that were ended early, each with the time when it would have ended."""

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self.tokens and not is_loopback(_host_name(request)):
            raise ApiError(403, "without CROSSWIRE_TOKEN, the Host must be localhost or 127.0.0.1")
        if _is_from_another_page(request):
            raise ApiError(403, "other web pages may not call the console")
        if not _is_public(request):
            if (rights := self.identify(request)) is None:
                raise ApiError(401, "send a token as `Authorization: Bearer TOKEN`")
            request[_RIGHTS] = rights
        return await handler(request)

    def identify(self, request: web.Request) -> Rights | None:
        """Return the caller's rights as they are now, or None for a stranger."""
        if not self.tokens:
            return ALL_RIGHTS
        secret = self._bearer(request) or self._signer(request)
        return self.tokens[secret] if secret else None

    async def describe(self, request: web.Request) -> web.Response:
        return json_response({"signed_in": bool(self.tokens), "name": rights_of(request).name})

    async def sign_in(self, request: web.Request) -> web.Response:
        response = json_response({"signed_in": True, "name": rights_of(request).name})
        if self.tokens:
            if not (secret := self._bearer(request)):  # or a cookie could renew itself for ever
                raise ApiError(401, "signing in takes the token itself")
            seconds = math.ceil(self._session_seconds)
            session = f"{int(time.time()) + seconds}.{secrets.token_hex(8)}"
            _set_cookie(request, response, _signed(session, secret), seconds)
        return response

    async def sign_out(self, request: web.Request) -> web.Response:
        if self._signer(request):
            cookie, now = request.cookies[_cookie_name(request)], time.time()
            self._signed_out = {each: end for each, end in self._signed_out.items() if end > now}
            self._signed_out[cookie] = _end_of(cookie)
        response = json_response({"signed_in": False})
        _set_cookie(request, response, "", 0)
        return response

    def _bearer(self, request: web.Request) -> str | None:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        matching = [secret for secret in self.tokens if _are_equal(secret, given.strip())]
        return matching[0] if matching and scheme.lower() == "bearer" else None

    def _signer(self, request: web.Request) -> str | None:
        """Return the token that signed the request's session, if that is still running."""
        cookie = request.cookies.get(_cookie_name(request), "")
        session = cookie.rpartition(".")[0]
        for secret in self.tokens:
            if _are_equal(cookie, _signed(session, secret)):
                is_running = _end_of(cookie) > time.time() and cookie not in self._signed_out
                return secret if is_running else None
        return None


def _signed(session: str, secret: str) -> str:
    return f"{session}.{hmac.digest(secret.encode(), _as_bytes(session), 'sha256').hex()}"


def _end_of(cookie: str) -> int:
    return int(cookie.partition(".")[0])


def _are_equal(one: str, other: str) -> bool:
    return hmac.compare_digest(_as_bytes(one), _as_bytes(other))


def _cookie_name(request: web.Request) -> str:
    """Browsers share a host's cookies among its ports, so the port is in the name."""
    port = request.headers.get("Host", "").rpartition(":")[2]
    return f"crosswire_session_{port}" if port.isascii() and port.isdigit() else "crosswire_session"


def _set_cookie(request: web.Request, response: web.Response, value: str, seconds: int) -> None:
    response.set_cookie(
        _cookie_name(request),
        value,
        max_age=seconds,
        path="",  # the browser then takes the API's own, under whatever path a proxy gives it
        httponly=True,
        samesite="Strict",
        secure=request.headers.get("Origin", "").startswith("https:"),
    )


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-cache" if _is_public(request) else "no-store"


def _is_public(request: web.Request) -> bool:
    """The page's own files hold no data, and a health check has no token."""
    return request.match_info.route.name in ("page", "static", "health")


def _host_name(request: web.Request) -> str:
    host = request.headers.get("Host", "")
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _is_from_another_page(request: web.Request) -> bool:
    """Detect a cross-site request. A link from another site may open the page, and nothing else."""
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
        return True
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return is_foreign and request.match_info.route.name != "page"


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
