"""The settings of `listen`, from a TOML file and the command line. Messages never quote a value: it may be secret."""

import ipaddress
import types
import typing
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import SplitResult, urlsplit

from edge_ffcac.runtime.audio.decode import find_audio
from edge_ffcac.runtime.audio.microphone import Microphone
from edge_ffcac.runtime.audio.sources import STALL_SECONDS, File, Source, StandardInput
from edge_ffcac.runtime.audio.stream import Stream
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.config import check_keys, read_toml

Table = TypeVar("Table")

SHORTEST_TOKEN = 16
KINDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false", dict: "a table"}


@dataclass(frozen=True)
class SourceConfig:
    name: str
    device: str | None = None
    url: str | None = None
    timeout: float = STALL_SECONDS
    verify: bool = True

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise FfcacError("A source has an empty name. Give it one, such as 'kitchen'.")
        if self.device is not None and self.url is not None:
            raise FfcacError(f"The source '{self.name}' has both a device and a url. Keep one.")
        _check_range(self.timeout, 0.5, 120, f"The timeout of the source '{self.name}'")


@dataclass(frozen=True)
class WebConfig:
    host: str = "127.0.0.1"
    port: int = 8765
    token: str | None = None

    def __post_init__(self) -> None:
        _check_range(self.port, 0, 65535, "The page's port")
        advice = "Make one with `openssl rand -hex 16`, and give it as EDGE_FFCAC_TOKEN or as token under [web]."
        if self.token is None and not is_loopback(self.host):
            raise FfcacError(f"Other machines could reach the page at '{self.host}', so it needs a token. {advice}")
        if self.token is not None and not (len(self.token) >= SHORTEST_TOKEN and _is_plain(self.token)):
            raise FfcacError(f"The token must have {SHORTEST_TOKEN} or more ASCII characters and no spaces. {advice}")


@dataclass(frozen=True)
class MqttConfig:
    url: str
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    topic: str = "edge-ffcac"
    discovery: bool = True
    discovery_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        secure = split_url(self.url, ("mqtt", "mqtts"), "The broker's URL").scheme == "mqtts"
        if not secure and (self.ca_file or self.cert_file or self.key_file):
            raise FfcacError("MQTT has certificates, but its URL starts with mqtt://, which has no TLS. Use mqtts://.")
        if self.key_file and not self.cert_file:
            raise FfcacError("MQTT has a key_file but no cert_file. Give both.")
        for key, topic in (("topic", self.topic), ("discovery_prefix", self.discovery_prefix)):
            if not all(topic.split("/")) or set(topic) & set("+#\0"):
                raise FfcacError(f"MQTT's {key} must be a topic with no + or #, and no / at either end.")


@dataclass(frozen=True)
class WebhookConfig:
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    timeout: float = 5.0
    retries: int = 3

    def __post_init__(self) -> None:
        address = split_url(self.url, ("http", "https"), "The webhook's URL")
        _check_range(self.timeout, 0.1, 120, "The webhook's timeout")
        _check_range(self.retries, 0, 10, "The webhook's retries")
        for key, value in self.headers.items():
            if not (_is_plain(key) and isinstance(value, str) and value.isprintable()):
                raise FfcacError(f"The webhook's header '{key}' must be one line of text in quotes.")
            if key.lower() == "authorization" and address.username:
                raise FfcacError("The webhook has both a user in its URL and an Authorization header. Keep one.")


@dataclass(frozen=True)
class Config:
    name: str | None = None
    sources: list[SourceConfig] = field(default_factory=list)
    web: WebConfig | None = None
    mqtt: MqttConfig | None = None
    webhook: WebhookConfig | None = None

    def __post_init__(self) -> None:
        names = [source.name for source in self.sources]
        for name in names:
            if names.count(name) > 1:
                raise FfcacError(f"Two sources are named '{name}'. Give each a name of its own.")


def load_config(path: Path | None, **options: Any) -> Config:
    """The file's settings, with the command line's options laid over them."""
    table = read_toml(path) if path else {}
    given = {key: value for key, value in options.items() if value is not None}
    if "name" in given:
        table["name"] = given["name"]
    # A token alone, which may sit in the environment, starts no page.
    if given.get("web") or "host" in given or "port" in given or "web" in table:
        _overlay(table, "web", {key: given[key] for key in ("host", "port", "token") if key in given})
    for output in given.keys() & {"mqtt", "webhook"}:
        _overlay(table, output, {"url": given[output]})
    return _build(Config, table, str(path or "The configuration"))


def open_sources(arguments: list[str], device: str | None, configured: list[SourceConfig]) -> list[Source]:
    """The sources on the command line, else those of the file, else the default microphone."""
    sources: list[Source] = [Microphone(device=device)] if device else []
    for argument in dict.fromkeys(arguments):
        if argument == "-":
            sources.append(StandardInput())
        elif "://" in argument:
            sources.append(Stream(argument))
        elif argument == "mic" and not Path(argument).exists():
            sources += [] if device else [Microphone()]
        else:
            sources += map(File, find_audio([Path(argument)]))
    seen: dict[str, int] = {}
    for source in sources:  # two streams of one recorder differ only in the part of the URL that is not shown
        seen[source.name] = count = seen.get(source.name, 0) + 1
        source.name += f"-{count}" if count > 1 else ""
    return sources or [_open_source(entry) for entry in configured] or [Microphone()]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def split_url(url: str, schemes: tuple[str, str], what: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and parts.hostname.encode("idna") and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise FfcacError(
        f"{what} must look like {schemes[0]}://host:port or {schemes[1]}://host:port. "
        "In a password, write / ? and # as %2F %3F and %23."
    )


def _overlay(table: dict[str, Any], key: str, values: dict[str, Any]) -> None:
    if isinstance(table.setdefault(key, {}), dict):  # anything else is named when the table is checked
        table[key].update(values)


def _open_source(entry: SourceConfig) -> Source:
    if entry.url is None:
        return Microphone(entry.name, entry.device, entry.timeout)
    return Stream(entry.url, entry.name, entry.timeout, entry.verify)


def _is_plain(text: str) -> bool:
    return bool(text) and all("!" <= character <= "~" for character in text)


def _check_range(value: float, low: float, high: float, what: str) -> None:
    if not low <= value <= high:
        raise FfcacError(f"{what} is {value:g}. Expected {low:g} to {high:g}.")


def _build(kind: type[Table], table: Mapping[str, Any], where: str) -> Table:
    """A dataclass from a table, whose keys and kinds of value are checked against its fields."""
    hints = typing.get_type_hints(kind)
    check_keys(table, hints, where)
    for item in fields(kind):  # type: ignore[arg-type]
        if item.name not in table and item.default is MISSING and item.default_factory is MISSING:
            raise FfcacError(f"{where} needs the key '{item.name}'.")
    return kind(**{key: _convert(hints[key], value, key, where) for key, value in table.items()})


def _convert(hint: Any, value: Any, key: str, where: str) -> Any:
    if isinstance(hint, types.UnionType):
        hint = typing.get_args(hint)[0]
    if typing.get_origin(hint) is list:
        if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
            raise FfcacError(f"{where}: write each of the {key} under a heading [[{key}]], with double brackets.")
        return [_build(typing.get_args(hint)[0], entry, f"{where}: [[{key}]]") for entry in value]
    expected = dict if is_dataclass(hint) else typing.get_origin(hint) or hint
    if type(value) is not expected and (expected, type(value)) != (float, int):
        raise FfcacError(f"{where}: '{key}' must be {KINDS[expected]}.")
    return _build(hint, value, f"{where}: [{key}]") if isinstance(hint, type) and is_dataclass(hint) else value
