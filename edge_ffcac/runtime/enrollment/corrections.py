"""Learning from an event that was wrong. Its audio joins the stored clips, so a correction can be undone exactly."""

import dataclasses
from collections.abc import Sequence

from edge_ffcac.runtime.audio.flac import Recording, read_flac
from edge_ffcac.runtime.enrollment.add import shot_samples
from edge_ffcac.runtime.storage.events_db import StoredEvent
from edge_ffcac.runtime.storage.snapshot import Edit
from edge_ffcac.runtime.storage.state_db import State


def correct(edit: Edit, event_id: int, flac: bytes, label: str | None) -> None:
    state, rate = edit.state, edit.installation.bundle.manifest.sample_rate
    undo_correction(state, event_id)
    recording = Recording.of(shot_samples(read_flac(flac, rate), rate), rate)
    key = None if label is None else state.add_class(label)
    edit.count(state.add_clip("wrong" if key is None else "shot", key, recording, f"event {event_id}", event_id))
    if key is not None:
        edit.touched.add(key)


def undo_correction(state: State, event_id: int) -> bool:
    clips = [clip for clip in state.clips() if clip.event == event_id]
    for clip in clips:
        state.remove_clip(clip)
    return bool(clips)


def with_corrections(state: State, events: Sequence[StoredEvent]) -> list[StoredEvent]:
    labels = state.labels()
    verdicts = {clip.event: clip.key for clip in state.clips() if clip.event is not None}
    return [
        dataclasses.replace(event, correction="label" if key else "wrong", corrected_label=labels.get(key or ""))
        if (key := verdicts.get(event.id)) or event.id in verdicts
        else event
        for event in events
    ]
