"""An uploaded recording before it is enrolled: where it would be cut, its picture, and any stretch of it to play."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS
from edge_ffcac.runtime.audio.flac import to_wav
from edge_ffcac.runtime.audio.sound import Described, read_sound
from edge_ffcac.runtime.audio.spans import Span
from edge_ffcac.runtime.enrollment.take import CutTake
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.types import Float32, Progress
from edge_ffcac.service.web.spectrogram import still_picture
from edge_ffcac.service.web.uploads import UploadedFile

RATE = 16_000
SAMPLE = np.dtype(np.float16)  # keeps a quiet recording as well as a loud one, in half the space
MOST_MINUTES = 60  # of one upload, which is 115 MB when decoded
PLAYED_SECONDS = 60
BLOCK_SAMPLES = 10 * RATE


class Preview:
    """The file is decoded once, beside itself, so that its end plays as quickly as its start."""

    def __init__(self, home: Home, file: UploadedFile, most_samples: int, progress: Progress) -> None:
        self.file = file
        self._decoded = Path(f"{file.path}.samples")
        self.length = self._decode(most_samples, progress)
        self.take = home.cut_take(file.sound, progress=progress)
        self.picture = still_picture(self._blocks(), self.length)

    def describe(self) -> dict[str, Any]:
        take = self.take
        return {"name": self.file.name, "seconds": take.seconds, "cuts": take.cuts, "candidates": take.candidates}

    def audio(self, start: float, end: float) -> bytes:
        """Up to `PLAYED_SECONDS`, as a WAV file."""
        seconds = self.length / RATE
        first, last = round(min(start, seconds) * RATE), round(min(end, seconds, start + PLAYED_SECONDS) * RATE)
        if last <= first:
            raise FfcacError(f"{self.file.name} is {seconds:.1f} s long, and has nothing from {start:g} to {end:g} s.")
        return to_wav(self._samples(first, last - first), RATE)

    def cut_at(self, times: Sequence[Sequence[float]]) -> CutTake | Described:
        """A cut that the user dropped may be a poor shot of the sound, so it does not become background."""
        cuts = [Span(*pair) for pair in times]
        if self.take.seconds <= MAX_SHOT_SECONDS and cuts == self.take.cuts:
            return self.file.sound
        dropped = [span for span in [*self.take.cuts, *self.take.unused] if span not in cuts]
        return CutTake(self.file.sound, cuts, dropped)

    def _decode(self, most_samples: int, progress: Progress) -> int:
        length = 0
        with self._decoded.open("wb") as decoded:
            for block in read_sound(self.file.sound, RATE):
                progress("Reading", 0, 0)
                if (length := length + len(block)) > most_samples:
                    self._decoded.unlink()
                    raise FfcacError(f"{self.file.name} takes the upload past {MOST_MINUTES} minutes. Send less.")
                decoded.write(block.clip(-1, 1).astype(SAMPLE).tobytes())
        return length

    def _blocks(self) -> Iterator[Float32]:
        return (self._samples(first, BLOCK_SAMPLES) for first in range(0, self.length, BLOCK_SAMPLES))

    def _samples(self, first: int, count: int) -> Float32:
        return np.fromfile(self._decoded, SAMPLE, count, offset=first * SAMPLE.itemsize).astype(np.float32)


def preview_all(home: Home, files: Sequence[UploadedFile], progress: Progress) -> list[Preview]:
    """Every file is tried, so that one error can name all that are bad."""
    previews: list[Preview] = []
    problems = []
    for file in files:
        samples_left = MOST_MINUTES * 60 * RATE - sum(preview.length for preview in previews)
        try:
            previews.append(Preview(home, file, samples_left, progress))
        except FfcacError as error:
            problems.append(str(error))
    if problems:
        raise FfcacError("\n".join([*problems, "Nothing was enrolled."]))
    return previews
