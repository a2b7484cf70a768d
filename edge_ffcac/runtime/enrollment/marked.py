"""Enrolling a recording with marks: each is a shot, and what lies between them is background."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS, pieces, trim
from edge_ffcac.runtime.audio.decode import MAX_CLIP_SECONDS, SHORTEST_SECONDS
from edge_ffcac.runtime.audio.finder import with_margins
from edge_ffcac.runtime.audio.sound import AnySound, Described, describe, read_sound
from edge_ffcac.runtime.audio.spans import Span, Tape
from edge_ffcac.runtime.enrollment.edit import Edit
from edge_ffcac.runtime.enrollment.store import ROOM_SECONDS, BackgroundStore, check_shot, store_shot
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.labels import clean_label
from edge_ffcac.runtime.marks.read import Mark, marks_by_recording, read_marks
from edge_ffcac.runtime.types import Float32

AnyMark = Span | tuple[float, float] | tuple[float, float, str]
Marks = str | os.PathLike[str] | Sequence[AnyMark]
"""A file of marks, or each one's start and end in seconds, and perhaps its label."""

MOST_MARKS = 5000  # each shot takes about a tenth of a second to learn
MOST_PROBLEMS = 10  # that one message names
OVERHANG_SECONDS = 0.1  # past the recording's end: decoders differ by a frame or two on where that is
GUARD_SHARE, LONGEST_GUARD_SECONDS = 0.1, 0.25  # beside a mark is no background: it may have cut the sound short
UNSURE_LABELS = ("", "?", "??", "???")


def add_marked(edit: Edit, recordings: Sequence[Described], marks: Marks, label: str | None) -> None:
    """With a `label`, every mark takes it."""
    listed = read_marks(Path(marks)) if isinstance(marks, str | os.PathLike) else as_marks(marks)
    for sound, own in _pair(recordings, listed):
        labelled = [replace(mark, label=label) for mark in own] if label is not None else own
        channels = {mark.channel for mark in own}
        # Raven counts a mono or unchosen channel as the first, so only a later one is a choice.
        if sound.channel is None and len(channels) == 1 and (channel := channels.pop()):
            sound = replace(sound, channel=channel)
        add_cuts(edit, sound, _usable(edit, labelled), background_until=max(mark.end for mark in own))
    if not edit.touched:
        raise FfcacError(
            "\n".join([*edit.change.advice, "No mark can be a shot. Each needs a length, and a label or --label NAME."])
        )


def as_marks(given: Sequence[AnyMark]) -> list[Mark]:
    marks = []
    for each in given:
        parts = (each.start, each.end, getattr(each, "label", "")) if isinstance(each, Span) else each
        try:
            start, end, *label = parts
            mark = Mark(float(start), float(end), str(label[0]) if label else "")
        except (TypeError, ValueError) as error:
            raise FfcacError(f"Expected a start and an end in seconds, and got {each!r}.") from error
        marks.append(replace(mark, where=f"The mark at {mark}"))
    if not marks:
        raise FfcacError("There is nothing to enroll. Mark at least one sound.")
    return marks


def add_cuts(
    edit: Edit, sound: AnySound, marks: Sequence[Mark], background_until: float, margins: bool = False
) -> None:
    """In one pass and constant memory. A mark with no label is neither a shot nor background."""
    name = describe(sound)
    if len(marks) > MOST_MARKS:
        raise FfcacError(f"{name} has {len(marks)} marks. Enroll {MOST_MARKS} at most; five for each label work well.")
    _raise_any([problem for mark in marks if (problem := _misshapen(mark))])
    tape = Tape(read_sound(sound, edit.sample_rate), edit.sample_rate)
    background, problems = BackgroundStore(edit, name), []
    unmarked_from = 0.0
    in_order = sorted(zip(_cut_spans(marks, margins), marks, strict=True), key=lambda pair: pair[0].start)
    for done, (span, mark) in enumerate(in_order):
        edit.progress("Cutting", done, len(marks))
        guard = min(GUARD_SHARE * span.seconds, LONGEST_GUARD_SECONDS)
        _add_gap(background, tape, Span(unmarked_from, min(span.start - guard, background_until)))
        unmarked_from = max(unmarked_from, span.end + guard)
        if not mark.label:
            continue
        samples = tape.cut(span)
        if mark.start > tape.seconds_read or mark.end > tape.seconds_read + OVERHANG_SECONDS:
            problems.append(f"{mark.where} ends at {mark.end:g} s, outside the {tape.seconds_read:.2f} s of {name}.")
        else:
            try:
                _add_shot(edit, mark, samples, name)
            except FfcacError as error:
                problems.append(str(error))
    _raise_any(problems)
    _add_gap(background, tape, Span(unmarked_from, background_until))
    background.finish()


def _cut_spans(marks: Sequence[Mark], margins: bool) -> list[Span]:
    shots = [mark for mark in marks if mark.label]
    wide = dict(zip(shots, with_margins(shots, math.inf), strict=True)) if margins else {}
    return [wide.get(mark, mark) for mark in marks]


def _pair(recordings: Sequence[Described], marks: list[Mark]) -> list[tuple[Described, list[Mark]]]:
    """Each recording that has marks."""
    files = {Path(each.sound): each for each in recordings if isinstance(each.sound, str | os.PathLike)}
    if len(recordings) == 1 and not files:
        return [(recordings[0], marks)]
    if not recordings or any(isinstance(each.sound, np.ndarray) for each in recordings):
        raise FfcacError("Give the recording that the marks are of: one array, or files.")
    return [(files[path], own) for path, own in marks_by_recording(marks, list(files)).items()]


def _usable(edit: Edit, marks: Sequence[Mark]) -> list[Mark]:
    """Those that cannot be shots lose their labels, and the user is told."""
    usable, notes = [], []
    for mark in marks:
        if mark.label.strip() in UNSURE_LABELS:
            notes.append(f"{mark.where} has no sure label, so it is neither a shot nor background.")
        elif 0 <= round(mark.seconds, 6) < SHORTEST_SECONDS:
            notes.append(f"{mark.where} is a point, or under {SHORTEST_SECONDS * 1000:g} ms, so it is left out.")
        else:
            usable.append(mark)
            continue
        usable.append(replace(mark, label=""))
    edit.change.advice += _first_few(notes)
    return usable


def _misshapen(mark: Mark) -> str | None:
    if not (math.isfinite(mark.seconds) and mark.start >= 0):
        return f"{mark.where} lies outside the recording: it starts at {mark.start:g} s and ends at {mark.end:g} s."
    if mark.seconds < 0:
        return f"{mark.where} ends at {mark.end:g} s, before it starts at {mark.start:g} s."
    if mark.label and mark.seconds > MAX_CLIP_SECONDS:
        return f"{mark.where} is {mark} s, which is over {MAX_CLIP_SECONDS // 60} minutes. Mark one sound at a time."
    return None


def _add_shot(edit: Edit, mark: Mark, samples: Float32, name: str) -> None:
    try:
        label = clean_label(mark.label)
    except FfcacError as error:
        raise FfcacError(f"{mark.where}: {error}") from error
    shot = check_shot(trim(samples, edit.sample_rate), edit.sample_rate, mark.where)
    if round(mark.seconds, 6) > MAX_SHOT_SECONDS:
        edit.change.advice.append(f"{mark.where} is long, so its strongest {MAX_SHOT_SECONDS} s are the shot.")
    store_shot(edit, label, shot, f"{name} at {mark} s")


def _add_gap(background: BackgroundStore, tape: Tape, gap: Span) -> None:
    def blocks() -> Iterator[Float32]:
        start = gap.start
        while start < gap.end and len(block := tape.cut(Span(start, min(start + ROOM_SECONDS, gap.end)))):
            yield block
            start += ROOM_SECONDS

    for index, stretch in enumerate(pieces(blocks(), ROOM_SECONDS * tape.sample_rate)):
        background.add_gap(stretch, gap.start + index * ROOM_SECONDS)


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - MOST_PROBLEMS
    return lines if more <= 0 else [*lines[:MOST_PROBLEMS], f"There are {more} more such marks."]


def _raise_any(problems: list[str]) -> None:
    if problems:
        raise FfcacError("\n".join(_first_few(problems)))
