"""Making a class of a built-in sound."""

from edge_ffcac.runtime.enrollment.edit import Edit
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.known import KnownSounds


def add_known(edit: Edit, name: str, label: str | None = None) -> None:
    """A class of that label that has shots keeps them, and gains the built-in sound."""
    state, sound = edit.state, KnownSounds.of(edit.installation.bundle).find(name)
    key = state.add_class(sound.label_for(name) if label is None else label)
    known, labels = state.known(), state.labels()
    if known.get(key, sound.name) != sound.name:
        raise FfcacError(f"'{labels[key]}' is already the built-in sound '{known[key]}'. Choose another label.")
    if twin := next((other for other in known if known[other] == sound.name and other != key), None):
        raise FfcacError(f"'{sound.name}' is already enrolled as '{labels[twin]}'. To change its label, rename it.")
    edit.count(key not in known)
    edit.touched.add(key)
    state.set_known(known | {key: sound.name})
