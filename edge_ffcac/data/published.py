"""LS-100, NSynth-100 and FSC-89, in the layouts that their authors publish."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from edge_ffcac.data.tables import read_rows
from edge_ffcac.runtime.errors import FfcacError

FSC_SAMPLE_RATE = 44_100


@dataclass(frozen=True)
class Entry:
    """One clip, as a table or a folder lists it."""

    where: str
    path: Path
    label: str
    group: str = ""
    split: str = ""  # "train", "test", or empty where either will do


@dataclass(frozen=True)
class Layout:
    name: str
    stem: str  # the tables are STEM_train.csv and STEM_test.csv; no protocol uses STEM_val.csv
    columns: tuple[str, ...]  # the last names the class
    file: Callable[[dict[str, str]], str]  # a row's audio
    subfolder: str = ""  # where the audio is, if the audio folder has one of this name
    vocabulary: str = ""  # the file that numbers the classes, if the tables name them

    def entries(self, tables: Path, audio: Path) -> list[Entry]:
        """In the order of the classes' numbers, which puts the base classes first."""
        if (audio / self.subfolder).is_dir():
            audio /= self.subfolder
        return [entry for _, entry in sorted(self._numbered(tables, audio), key=lambda pair: pair[0])]

    def _numbered(self, tables: Path, audio: Path) -> Iterator[tuple[int, Entry]]:
        try:
            numbers = dict(json.loads((tables / self.vocabulary).read_bytes())) if self.vocabulary else None
        except (TypeError, ValueError) as error:
            raise FfcacError(f"{tables / self.vocabulary} is not {self.name}'s vocabulary ({error}).") from error
        for split in ("train", "test"):
            for where, row in read_rows(tables / f"{self.stem}_{split}.csv", self.columns):
                name = row[self.columns[-1]]
                try:
                    number, file = int(name if numbers is None else numbers[name]), self.file(row)
                except (KeyError, ValueError, OverflowError) as error:
                    raise FfcacError(f"{where} does not fit {self.name}: {error} was not expected.") from error
                # A bare number would pass for the same class in another data set.
                label = f"{self.name}/{number}" if numbers is None else name
                yield number, Entry(where, audio / file, label, split=split)


def _nsynth_file(row: dict[str, str]) -> str:
    return f"{row['audio_source']}/audio/{row['filename']}.wav"


def _fsc_file(row: dict[str, str]) -> str:
    # The authors truncate this product. Rounding it would name another file.
    start = int(float(row["start_time"]) * FSC_SAMPLE_RATE)
    return f"{row['data_folder']}/{Path(row['fsd_mix_sed_filename']).stem}_{start}.wav"


LAYOUTS = (
    Layout("ls-100", "librispeech_fscil", ("filename", "label"), lambda row: row["filename"], "100spks_segments"),
    Layout(
        "nsynth-100",
        "nsynth-100-fs",
        ("filename", "audio_source", "instrument"),
        _nsynth_file,
        vocabulary="nsynth-100-fs_vocab.json",
    ),
    Layout(
        "fsc-89",
        "Fsc89-setup1-fsci",
        ("data_folder", "fsd_mix_sed_filename", "start_time", "label"),
        _fsc_file,
        "audio",
    ),
)


def find_layout(data: Path) -> Layout | None:
    """The published data set whose tables are in that folder, or whose training table that is."""
    for layout in LAYOUTS:
        table = f"{layout.stem}_train.csv"
        if data.name == table or (data / table).is_file():
            return layout
    return None


def published_name(data: Path) -> str | None:
    layout = find_layout(data)
    return layout.name if layout else None
