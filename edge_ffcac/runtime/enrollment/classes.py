"""The small changes to classes and settings."""

from collections.abc import Mapping
from typing import Any

from edge_ffcac.runtime.enrollment.edit import Edit
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.labels import clean_label, label_key
from edge_ffcac.runtime.storage import derived


def forget(edit: Edit, label: str) -> None:
    key = edit.state.find_class(label)
    edit.state.remove_clips([shot for shot in edit.state.clips("shot") if shot.key == key])
    edit.state.set_known({other: name for other, name in edit.state.known().items() if other != key})


def rename(edit: Edit, old: str, new: str) -> None:
    key = edit.state.find_class(old)
    if label_key(new) != key and label_key(new) in edit.state.labels():
        raise FfcacError(f"There is already a class '{clean_label(new)}'. Choose another name, or forget it first.")
    edit.state.rename_class(key, new)
    derived.rename_class(edit.state, key, label_key(new))


def remove_shot(edit: Edit, shot_id: int) -> None:
    shot = edit.state.find_shot(shot_id)
    edit.state.remove_clips([shot])
    edit.touched.add(str(shot.key))


def tune(edit: Edit, changes: Mapping[str, Any]) -> None:
    edit.state.set_settings(edit.state.settings().changed(**changes))


def tune_class(edit: Edit, label: str, changes: Mapping[str, float | None]) -> None:
    key = edit.state.find_class(label)
    edit.state.override(key, edit.state.overrides()[key].changed(**changes))
