"""The page's token, and the link that signs in with it. Both are kept in the home, as privately as its recordings."""

import io
import json
import logging
import os
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from edge_ffcac.runtime.errors import FfcacError, needs_extra
from edge_ffcac.runtime.host.files import locked, private_mode, replace_durably
from edge_ffcac.service.config import is_good_token

logger = logging.getLogger(__name__)

TOKEN_NAME = "token"
LINK_NAME = "page.json"
TOKEN_BYTES = 16
STDERR = 2


@dataclass(frozen=True)
class Link:
    address: str
    token: str
    on_network: bool  # so a phone can open it

    @property
    def url(self) -> str:
        """The token follows a #, which browsers never send, so no proxy logs it."""
        return f"{self.address}#token={quote(self.token, safe='')}"

    def for_terminal(self) -> str:
        if not self.on_network:
            return self.url
        with needs_extra("service"):
            import segno
        code = io.StringIO()
        segno.make_qr(self.url).terminal(code, compact=True, border=2)
        return f"{self.url}\n{code.getvalue().rstrip()}"


def home_token(home: Path) -> str:
    """The home's own token, which is made when it is first asked for."""
    path = home / TOKEN_NAME
    home.mkdir(0o700, parents=True, exist_ok=True)
    with locked(home):
        if not path.exists():
            _write_privately(path, f"{secrets.token_hex(TOKEN_BYTES)}\n")
    token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not is_good_token(token):
        raise FfcacError(f"{path} does not hold a token. Delete it, and a new one is made.")
    return token


def last_link(home: Path) -> Link | None:
    """That of the latest `listen` that served this home's page."""
    try:
        return Link(**json.loads((home / LINK_NAME).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def publish_link(home: Path, address: str, token: str | None, on_network: bool) -> Link:
    """Tell the user where the page is. Only a terminal is shown the token, since anything else may be a log."""
    link = Link(address, token or secrets.token_hex(TOKEN_BYTES), on_network)
    how = "`edge-ffcac page` shows the link that signs in."
    try:  # a full disk or a read-only home must not stop the listening
        link = Link(address, token or home_token(home), on_network)
        if link != last_link(home):
            home.mkdir(0o700, parents=True, exist_ok=True)
            _write_privately(home / LINK_NAME, json.dumps(asdict(link)))
    except OSError as error:
        how = f"Its link could not be kept in {home} ({error.strerror}). If you cannot sign in, set a token yourself."
    logger.info("The page is at %s", address)
    logger.info("%s", f"This link signs in: {link.for_terminal()}" if os.isatty(STDERR) else how)
    return link


def _write_privately(path: Path, text: str) -> None:
    mode = private_mode(path.parent)
    with replace_durably(path, mode) as draft:
        draft.chmod(mode)  # whatever the umask
        draft.write_text(text)
