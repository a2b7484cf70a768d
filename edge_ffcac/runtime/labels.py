"""Labels are any text. Two that differ only in case, spacing or Unicode form name one class."""

import unicodedata
from collections.abc import Sequence

from edge_ffcac.runtime.errors import FfcacError

MAX_LABEL_LENGTH = 200
MOST_LISTED = 20  # labels in a message


def clean_label(text: str) -> str:
    """The label as it is stored and shown: one line, with single spaces."""
    label = " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "").split())
    if not label:
        raise FfcacError("The label is empty. Give the sound a name, such as dog.")
    if len(label) > MAX_LABEL_LENGTH:
        raise FfcacError(f"The label has {len(label)} characters. Use at most {MAX_LABEL_LENGTH}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in label):
        raise FfcacError(f"The label {label!a} holds a control character, or bytes that are not text.")
    return label


def label_key(text: str) -> str:
    """What two labels share when they name the same class."""
    return unicodedata.normalize("NFC", clean_label(text).casefold())


def no_such_class(label: str, known: Sequence[str]) -> FfcacError:
    listed = ", ".join(known[:MOST_LISTED]) + (", ..." if len(known) > MOST_LISTED else "")
    advice = f"The classes are: {listed}." if known else "Nothing is enrolled yet."
    return FfcacError(f"There is no class '{clean_label(label)}'. {advice}")
