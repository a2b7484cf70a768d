"""`edge-ffcac devices`."""

from dataclasses import asdict

from edge_ffcac.cli.common import JsonOption, count, print_json, say


def devices(json: JsonOption = False) -> None:
    """List the microphones. Any part of a name will do for --device."""
    from edge_ffcac.runtime.audio.microphone import microphones

    found = microphones()
    for microphone in found:
        if json:
            print_json(asdict(microphone))
        else:
            channels = count(microphone.channels, "channel")
            print(f"{microphone.name}  ({channels}, {microphone.sample_rate} Hz{', the default' * microphone.default})")
    if not found:
        say(
            "No microphone was found. Check that one is plugged in, that you are in the 'audio' group, "
            "and that no other program, such as the edge-ffcac service, holds it."
        )
