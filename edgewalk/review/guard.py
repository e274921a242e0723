"""Who may ask the server: this computer's own page, with the token."""

import re
import secrets
from collections.abc import Mapping

LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # on any port, as an SSH tunnel may have another
LARGEST_REQUEST = 1_000_000  # bytes
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def refusal(method: str, path: str, headers: Mapping[str, str], token: str) -> tuple[int, str] | None:
    """Give the status and the cause, if a request is to be refused. The page's own files hold nothing of a cohort."""
    host = headers.get("host", "")
    if not LOCAL_HOST.fullmatch(host):
        return 403, "this server answers only to 127.0.0.1 and localhost"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "this server answers only to its own page"
    has_token = secrets.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token}".encode())
    if path.startswith("/api/") and not has_token:
        return 401, "open the whole address that `edgewalk review` printed, with its token"
    length = headers.get("content-length", "")
    if method == "POST" and not (length.isdecimal() and int(length) <= LARGEST_REQUEST):
        return 413, f"a change must state its length, of {LARGEST_REQUEST:,} bytes at most"
    return None
