"""From the command line and the configuration to the sources to listen to."""

from collections import Counter
from pathlib import Path
from typing import Any

from edge_ffcac.runtime.audio.decode import find_audio
from edge_ffcac.runtime.audio.microphone import Microphone
from edge_ffcac.runtime.audio.sources import File, Source, StandardInput
from edge_ffcac.service.config import SourceConfig


def open_sources(
    arguments: list[str], device: str | None, channel: int | None, configured: list[SourceConfig]
) -> list[Source]:
    """The sources on the command line, else those of the file, else the default microphone. `channel` is for all."""
    sources: list[Source] = [Microphone(device=device, channel=channel)] if device else []
    for argument in dict.fromkeys(arguments):
        if argument == "-":
            sources.append(StandardInput(channel))
        elif "://" in argument:
            sources.append(_stream(argument, channel=channel))
        elif argument != "mic" or Path(argument).exists():
            sources += [File(path, channel) for path in find_audio([Path(argument)])]
        elif not device:
            sources.append(Microphone(channel=channel))
    _number_namesakes(sources)
    return sources or [_open_configured(entry, channel) for entry in configured] or [Microphone(channel=channel)]


def _number_namesakes(sources: list[Source]) -> None:
    """Two streams of one recorder differ only in the part of the URL that is not shown."""
    seen: Counter[str] = Counter()
    for source in sources:
        seen[source.name] += 1
        if seen[source.name] > 1:
            source.name += f"-{seen[source.name]}"


def _open_configured(entry: SourceConfig, channel: int | None) -> Source:
    channel = entry.channel if channel is None else channel
    if entry.url is None:
        return Microphone(entry.name, entry.device, entry.timeout, channel)
    return _stream(entry.url, name=entry.name, timeout=entry.timeout, verify=entry.verify, channel=channel)


def _stream(url: str, **options: Any) -> Source:
    from edge_ffcac.runtime.audio.stream import Stream  # a microphone needs neither FFmpeg nor TLS

    return Stream(url, **options)
