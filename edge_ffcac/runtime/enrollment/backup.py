"""Moving classes between devices. A backup is a state file with only the lasting part."""

import dataclasses
from collections.abc import Collection
from pathlib import Path

from edge_ffcac.runtime.audio.flac import check_recording
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.files import replace_durably
from edge_ffcac.runtime.storage.snapshot import Edit
from edge_ffcac.runtime.storage.state_db import State, open_state


def write_backup(state: State, path: Path, labels: Collection[str], room: bool) -> list[str]:
    """Those classes or, with none named, all. Returns their labels."""
    known = state.labels()
    keys = list(dict.fromkeys(map(state.find_class, labels))) or list(known)
    if not keys:
        raise FfcacError("Nothing is enrolled, so there is nothing to back up.")
    if path.exists() and not _is_backup(path):
        raise FfcacError(f"{path} exists and is not a backup, so it was left as it is. Choose another name.")
    with replace_durably(path, 0o600) as draft, open_state(draft, write=True) as backup:
        _copy(state, backup, keys, room)
        backup.put("backup", {"sensitivity": state.settings().sensitivity} if not labels else {})
    return [known[key] for key in keys]


def merge_backup(edit: Edit, path: Path, replace: bool) -> None:
    state = edit.state
    if not path.is_file():
        raise FfcacError(f"{path} does not exist.")
    with open_state(path) as backup:
        if not (labels := backup.labels()):
            raise FfcacError(f"{path} holds no classes. Expected a file that `edge-ffcac backup` wrote.")
        if replace:
            wanted = {(clip.key, clip.digest) for clip in backup.clips("shot")}
            for clip in state.clips("shot"):
                if (clip.key, clip.digest) not in wanted:
                    state.remove_clip(clip)
            for key, label in labels.items():
                state.rename_class(key, label)
            sensitivity = backup.get("backup", {}).get("sensitivity", state.settings().sensitivity)
            state.put("settings", vars(dataclasses.replace(state.settings(), sensitivity=sensitivity)))
        for is_new in _copy(backup, state, list(labels), room=True, overwrite=replace):
            edit.count(is_new)


def _is_backup(path: Path) -> bool:
    try:
        with open_state(path) as existing:
            return existing.get("bundle") is None
    except FfcacError:
        return False


def _copy(source: State, target: State, keys: list[str], room: bool, overwrite: bool = False) -> list[bool]:
    """Says of each clip whether it was new. Unless `overwrite`, what the target has set for a class stays."""
    labels, theirs, ours = source.labels(), source.overrides(), target.overrides()
    moved = {key: target.add_class(labels[key]) for key in keys}
    for key, new_key in moved.items():
        kept = (
            {} if overwrite or new_key not in ours else {k: v for k, v in vars(ours[new_key]).items() if v is not None}
        )
        target.override(new_key, dataclasses.replace(theirs[key], **kept))
    added = []
    for clip in source.clips():
        if clip.key in moved or (room and clip.kind != "shot"):
            recording = check_recording(source.audio(clip))
            added.append(target.add_clip(clip.kind, moved.get(clip.key or ""), recording, clip.origin))
    return added
