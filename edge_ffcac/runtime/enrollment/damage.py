"""Finding the stored recordings that are damaged, and saying what to do about each."""

import shlex
from collections.abc import Collection

from edge_ffcac.runtime.enrollment.ignored import clips_by_sound
from edge_ffcac.runtime.storage.state_db import Clip, State


def find_damage(state: State) -> list[str]:
    """It raises if the file itself is damaged."""
    state.check_file()
    return name_damage(state, [clip for clip in state.clips() if not state.audio_if_whole(clip)], with_commands=True)


def name_damage(state: State, damaged: Collection[Clip], with_commands: bool = False) -> list[str]:
    """One line for each shot or ignored sound among those clips."""
    if not damaged:
        return []

    def remedy(command: str) -> str:
        return f"Enroll that recording again, or remove it{f': edge-ffcac {command}' if with_commands else '.'}"

    labels = state.labels()
    lines = [
        f"Shot {clip.id} of '{labels[clip.key]}' ({clip.origin}) is damaged. "
        + remedy(f"shots {shlex.quote(labels[clip.key])} --remove {clip.id}")
        for clip in damaged
        if clip.key is not None
    ]
    for sound_id, clips in clips_by_sound(state).items():
        if lost := set(clips).intersection(damaged):
            seconds = sum(clip.seconds for clip in lost)
            lines.append(
                f"{seconds:.1f} s of ignored sound {sound_id} ({clips[0].origin}) is damaged. "
                + remedy(f"ignored --remove {sound_id}")
            )
    return lines
