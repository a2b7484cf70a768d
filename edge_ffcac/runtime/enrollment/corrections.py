"""Learning from an event that was wrong. Its audio joins the stored clips, so a correction can be undone exactly."""

from collections.abc import Sequence
from dataclasses import replace

from edge_ffcac.runtime.audio.flac import Recording, read_flac
from edge_ffcac.runtime.enrollment.add import shot_samples
from edge_ffcac.runtime.enrollment.edit import Edit
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.storage.events_db import StoredEvent
from edge_ffcac.runtime.storage.state_db import Clip, State


def correct(edit: Edit, event_id: int, flac: bytes, label: str | None) -> None:
    """With no label, the event's sound is to be ignored. It replaces an earlier correction."""
    state, rate = edit.state, edit.sample_rate
    state.remove_clips(_clips_of(state, event_id))
    recording = Recording.of(shot_samples(read_flac(flac, rate), rate), rate)
    origin = f"event {event_id}"
    if label is None:
        edit.count(state.add_clip("wrong", None, recording, origin, event_id))
    else:
        key = state.add_class(label)
        edit.touched.add(key)
        edit.count(state.add_clip("shot", key, recording, origin, event_id))


def undo_correction(edit: Edit, event_id: int) -> None:
    if not (clips := _clips_of(edit.state, event_id)):
        raise FfcacError(f"Event {event_id} has no correction to undo.")
    edit.state.remove_clips(clips)


def describe_events(state: State, events: Sequence[StoredEvent]) -> list[StoredEvent]:
    """Give each event the label that its class has now, and its correction."""
    labels = state.labels()
    labels_by_id = {class_id: labels[key] for key, class_id in state.class_ids().items()}
    corrections = {clip.event: clip for clip in state.corrections()}
    described = []
    for event in events:
        if (label := labels_by_id.get(event.label, event.label)) != event.label:
            event = replace(event, label=label)
        clip = corrections.get(event.id)
        if clip and clip.key:
            event = replace(event, correction="label", corrected_label=labels[clip.key])
        elif clip:
            event = replace(event, correction="wrong")
        described.append(event)
    return described


def _clips_of(state: State, event_id: int) -> list[Clip]:
    return [clip for clip in state.corrections() if clip.event == event_id]
