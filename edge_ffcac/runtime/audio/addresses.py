"""Showing a URL, or what may be a mistyped one, without its password."""

import re

# A scheme and a slash, a user and password before an @, or a key with a value, as in a query.
LIKE_A_URL = re.compile(r"^\s*[a-z][a-z0-9+.-]*:/|:.*@|[?&;]\w+=|pass\w*=", re.IGNORECASE | re.DOTALL)
HOST_AND_PORT = re.compile(r"(\[[0-9a-f:.%\w]+\]|[\w.-]*)(:\d+)?", re.IGNORECASE)


def public_address(url: str) -> str:
    """The scheme, host and port alone: cameras and webhooks also put passwords in the path and the query."""
    scheme, _, rest = url.partition("://")
    authority, *later = re.split(r"[/?#]", rest)
    host = authority.rpartition("@")[2]
    # An @ further on means a password with an unescaped / ? or #, and then no part is known to be public.
    is_public = "@" not in "".join(later) and HOST_AND_PORT.fullmatch(host)
    return f"{scheme}://{host if is_public else '(hidden)'}"


def is_like_a_url(name: object) -> bool:
    return bool(LIKE_A_URL.search(str(name)))


def shown(name: object) -> str:
    """A path or a device's name that was not found, for a message."""
    return "(an address that is not shown)" if is_like_a_url(name) else str(name)
