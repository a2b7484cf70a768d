"""Enrolling from the microphone, with a level meter and a question after each shot."""

import sys
import termios
import time
from contextlib import nullcontext
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from edge_ffcac.cli.display.meter import level_bar
from edge_ffcac.cli.display.text import play_wav, say, show_progress
from edge_ffcac.runtime.enrollment.edit import Change
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.home import Home
from edge_ffcac.service.client.recorders import Plan, Recorder, open_recorder

POLL_SECONDS = 0.1  # as often as the microphone gives a chunk


def enroll_from_microphone(
    home: Home, label: str | None, device: str | None, channel: int | None, shots: int, seconds: float | None
) -> Change:
    """Record a class, or with no label the background. Nothing is stored until every shot is in."""
    asking = bool(sys.stdin) and sys.stdin.isatty()
    plan = Plan(label, shots, seconds, confirm=asking and label is not None)
    with open_recorder(home, device, channel, plan) as recorder:
        say(f"Recording from {recorder.origin}. Ctrl-C cancels.")
        try:
            _record(recorder, asking)
        except (KeyboardInterrupt, EOFError):
            say("\nCancelled. Nothing was changed.")
            raise SystemExit(130) from None
        with show_progress() as progress:
            return recorder.save(progress)


def _record(recorder: Recorder, asking: bool) -> None:
    kept = 0
    while True:
        state = _watch(recorder, kept)
        for number, take in enumerate(state["takes"][kept:], kept + 1):
            say(f"Kept {_describe(take, number, state)}.")
        kept = len(state["takes"])
        if state["phase"] == "done":
            return
        if state["phase"] == "failed":
            if asking and kept and _ask(f"{state['notice']} Enroll the {kept} that were kept? [Y/n] ") != "n":
                return
            raise FfcacError(f"{state['notice']} Nothing was enrolled.")
        if state["phase"] != "review":
            continue
        if asking:
            if not _review(recorder, state):
                return
            kept = len(recorder.state()["takes"])
        elif not state["retries_left"]:
            raise FfcacError(f"{state['notice']} That happened again and again, so nothing was enrolled.")
        else:
            say(f"{state['notice']} Recording it again.")
            recorder.discard(state["pending"]["id"])


def _watch(recorder: Recorder, kept: int) -> dict[str, Any]:
    """Show what to do until there is a take or an end. Outside a terminal, each instruction is one line."""
    console = Console(stderr=True)
    said: set[str] = set()
    with Live(console=console, auto_refresh=False, transient=True) if console.is_terminal else nullcontext() as live:
        while True:
            state = recorder.state()
            if state["phase"] in ("review", "done", "failed") or len(state["takes"]) != kept:
                return state
            instruction = state["notice"] or _instruction(state)
            if live:
                progress = f" {state['progress']:.0%}" if state["phase"] != "waiting" else ""
                live.update(level_bar(state["level_db"]) + Text(f"  {instruction}{progress}"), refresh=True)
            elif instruction not in said:
                said.add(instruction)
                say(instruction)
            time.sleep(POLL_SECONDS)


def _instruction(state: dict[str, Any]) -> str:
    if state["label"] is None:
        return "Recording the room. Let it sound as usual, without the sounds to report."
    if state["phase"] == "room":
        return "Measuring the room. Stay quiet."
    shot = f"Shot {len(state['takes']) + 1} of {state['wanted']}"
    return f"{shot}: make the sound now." if state["phase"] == "waiting" else f"{shot}: recording."


def _review(recorder: Recorder, state: dict[str, Any]) -> bool:
    """Ask about the pending take. Returns whether to go on recording."""
    take, number = state["pending"], len(state["takes"]) + 1
    say(f"Got {_describe(take, number, state)}. {state['notice'] or ''}".rstrip())
    choices = {
        None: "Enter keeps it, r retakes it, p plays it, f keeps it and finishes: ",
        "clipped": "Enter retakes it, k keeps it anyway, p plays it: ",
        "silent": "Enter retakes it: ",
    }
    while True:
        answer = _ask(choices[take["problem"]]) or ("r" if take["problem"] else "k")
        if answer == "r":
            recorder.discard(take["id"])
            return True
        try:
            if answer in ("k", "y", "f"):
                recorder.keep(take["id"])
                return answer != "f"
            if answer == "p":
                play_wav(recorder.audio(take["id"]), None)
        except FfcacError as error:
            say(str(error))


def _ask(question: str) -> str:
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # a key pressed before the question is no answer to it
    print(question, end="", file=sys.stderr, flush=True)
    return input().strip().lower()[:1]


def _describe(take: dict[str, Any], number: int, state: dict[str, Any]) -> str:
    what = "the room" if state["label"] is None else f"shot {number} of {state['wanted']}"
    return f"{what}: {take['seconds']:.1f} s, peak {take['peak_db']:.0f} dB"
