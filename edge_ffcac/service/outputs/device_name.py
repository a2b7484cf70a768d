"""The name under which this device's events meet those of others."""

import hashlib
import re
import socket
import unicodedata
from collections.abc import Iterator
from pathlib import Path


def device_name(root: Path = Path("/")) -> str:
    """The host name with a mark of the hardware, because boards cloned from one image share everything on the card."""
    mark = hashlib.sha256(next(filter(None, _hardware_ids(root)), b"")).hexdigest()[:6]
    return f"{socket.gethostname().partition('.')[0].lower()}-{mark}"


def slug(text: str) -> str:
    """Any text as one level of a topic and as an id for Home Assistant. Different texts give different slugs."""
    if re.fullmatch(r"[a-z0-9-]{1,48}", text):
        return text
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    readable = re.sub(r"[^a-z0-9]+", "-", letters).strip("-")[:32]
    return f"{readable}_{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def _hardware_ids(root: Path) -> Iterator[bytes]:
    """The best first: the serial number of a Jetson or Raspberry Pi, a network card's own address, the system's id."""
    yield _read(root / "sys/firmware/devicetree/base/serial-number").strip(b"0")
    for card in sorted(root.glob("sys/class/net/*")):
        if (card / "device").exists() and _read(card / "addr_assign_type") == b"0":
            yield _read(card / "address")
    yield _read(root / "etc/machine-id")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes().strip(b"\0\n")
    except OSError:
        return b""
