"""The commands that examine this machine: `bench`, `devices` and `doctor`."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from edge_ffcac.cli.options import (
    BackendOption,
    HomeOption,
    JsonOption,
    count,
    open_home,
    print_json,
    print_table,
    say,
    show_progress,
)

WINDOWS = 1200  # of synthesised sound: ten minutes for the default extractor
LONGEST_SECONDS = 20.0  # to spend on them, so a slow extractor gets fewer
SOUND_EVERY_SECONDS = 20


def bench(
    audio: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A recording of your room, in place of synthesised sound.")
    ] = None,
    json: JsonOption = False,
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Measure speed and memory on this machine. It uses the installed extractor, and leaves your classes alone."""
    import numpy as np
    import soundfile

    from edge_ffcac.bench import timing
    from edge_ffcac.runtime.audio.decode import stream_file
    from edge_ffcac.runtime.host.board import describe_board
    from edge_ffcac.synthesis.household import RATE, SOUNDS, in_a_room

    with open_home(home) as installed:
        bundle = installed.bundle.path
    rng, names = np.random.default_rng(0), list(SOUNDS)
    with tempfile.TemporaryDirectory() as name, open_home(Path(name), backend) as scratch, show_progress() as progress:
        folder, options = Path(name), ("--home", name, "--backend", backend)
        scratch.install(bundle, progress)
        for label in names[:2]:
            progress("Enrolling", 0, 0)
            (folder / label).mkdir()
            for shot in range(5):
                soundfile.write(folder / label / f"{shot}.wav", in_a_room(rng, 3, [(0.3, label)]), RATE)
            enrolling = timing.run_command("enroll", "--label", label, folder / label, *options)
        manifest = scratch.extractor.manifest
        stages = timing.stage_milliseconds(scratch, rng.normal(0, 0.1, manifest.window_samples).astype(np.float32))

        progress("Listening", 0, 0)
        windows = min(WINDOWS, 1000 * LONGEST_SECONDS / sum(stages.values()))
        turns = max(1, round(windows * manifest.hop_samples / manifest.sample_rate / SOUND_EVERY_SECONDS))
        script = [(turn * SOUND_EVERY_SECONDS + 10.0, names[turn % len(names)]) for turn in range(turns)]
        samples = in_a_room(rng, turns * SOUND_EVERY_SECONDS, script)
        soundfile.write(brief := folder / "brief.wav", samples[:RATE], RATE)
        soundfile.write(folder / "room.wav", samples, RATE)
        recording = audio or folder / "room.wav"
        seconds = sum(map(len, stream_file(recording, RATE))) / RATE
        result: dict[str, Any] = {
            "board": describe_board(),
            "extractor": manifest.name,
            "backend": scratch.extractor.backend.name,
            "window_ms": stages,
            "cpu_seconds_an_hour": timing.listening_cpu(recording, brief, *options) * 3600 / seconds,
            "cpu_seconds_an_hour_every_window": timing.listening_cpu(recording, brief, *options, "--every-window")
            * 3600
            / seconds,
            **vars(timing.footprint(samples[: 120 * RATE], *options)),
            "enroll_seconds": enrolling.wall_seconds,
        }
    if json:
        print_json(result)
    else:
        _print(result)


def _print(result: dict[str, Any]) -> None:
    print(f"{result['extractor']} on {result['backend']}; {result['board']}\n")
    hours = {"skipping": result["cpu_seconds_an_hour"], "every window": result["cpu_seconds_an_hour_every_window"]}
    print_table(
        ["what", "cost"],
        [
            *([f"one window: {stage}", f"{time:.2f} ms"] for stage, time in result["window_ms"].items()),
            *(
                [f"an hour of audio, {how}", f"{cpu:.1f} s of CPU ({cpu / 3600:.2%} of one core)"]
                for how, cpu in hours.items()
            ),
            ["listen: memory", f"{result['peak_megabytes']:.0f} MB"],
            ["listen: until ready", f"{result['ready_seconds']:.2f} s"],
            ["enroll: five shots", f"{result['enroll_seconds']:.2f} s"],
        ],
    )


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


def doctor(backend: BackendOption = "auto", json: JsonOption = False, home: HomeOption = None) -> None:
    """Check the board, back ends, microphone, bundle and state, and say how to mend each problem."""
    from edge_ffcac.runtime.doctor import examine

    with open_home(home, backend) as opened, show_progress() as progress:
        findings = list(examine(opened, backend, progress))
    for finding in findings:
        if json:
            print_json(vars(finding))
            continue
        status = finding.status.upper() if finding.status == "problem" else finding.status
        print(f"{status:8} {finding.topic:11} {finding.text}")
        if finding.mend:
            print(f"{'':20} -> {finding.mend}")
    if any(finding.status == "problem" for finding in findings):
        raise typer.Exit(1)
