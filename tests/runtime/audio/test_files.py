"""Recordings and labels as people have them."""

import shutil
import subprocess

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac import FfcacError
from edge_ffcac.runtime.audio.activity import pieces, trim
from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.labels import clean_label, label_key


def test_every_sample_format_is_read_but_the_empty_one(home, data):
    files = sorted((data / "formats").iterdir())
    with pytest.raises(FfcacError, match=r"test1_empty\.wav is empty: it has no samples"):
        home.enroll({"all": [data / "formats"]})
    assert home.classes() == []
    change = home.enroll({"all": [file for file in files if "empty" not in file.name]})
    assert change.added + change.repeated == len(files) - 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", "-ar 44100 -ac 2 -c:a pcm_s24le"),
        ("a.wav", "-ar 48000 -ac 6 -c:a pcm_f32le"),
        ("a.flac", "-ar 96000"),
        ("a.wav", "-ar 22050 -c:a pcm_u8"),
        ("a: b.mp3", "-ar 44100 -ac 2"),
        ("a.m4a", "-ar 44100"),
        ("a.ogg", "-ar 32000"),
        ("a.mp4", "-f lavfi -i color=size=32x32:duration=5"),
    ],
)
def test_any_rate_depth_and_container_gives_the_same_answer(taught_once, shots, tmp_path, name, options):
    subprocess.run(["ffmpeg", "-v", "error", "-i", shots["rooster"][0], *options.split(), tmp_path / name], check=True)
    expected, found = taught_once.classify(shots["rooster"][0]), taught_once.classify(tmp_path / name)
    assert found.label == expected.label == "rooster"
    assert found.scores == pytest.approx(expected.scores, abs=0.02)


def test_damaged_and_many_channelled_recordings_are_all_heard(taught_once, data, caplog):
    patterns = ("cut_short.*", "*.mp3", "*.aac", "header_stale.wav", "spike.wav", "ch*.wav", "antiphase*.wav")
    files = [path for pattern in patterns for path in sorted((data / "cases").glob(pattern))]
    assert {path.name: taught_once.classify(path).label for path in files} == {path.name: "rooster" for path in files}
    assert [message.partition(" is damaged")[0] for message in caplog.messages] == list(map(str, files[:7]))


def test_joined_recordings_that_change_their_rate_are_read_whole(toy_shots, tmp_path):
    command = ["ffmpeg", "-v", "error", "-i", toy_shots["dog"][0], "-f", "adts"]
    parts = [subprocess.check_output([*command, *options.split(), "-"]) for options in ("-ar 44100 -ac 2", "-ar 22050")]
    (tmp_path / "joined.aac").write_bytes(b"".join(parts))
    assert len(read_clip(tmp_path / "joined.aac", 16000)) / 16000 == pytest.approx(3, abs=0.3)


def test_stray_files_do_no_harm_and_bad_ones_are_all_named(toy_home, toy_shots, tmp_path):
    folder = shutil.copytree(toy_shots["dog"][0].parent, tmp_path / "dog", copy_function=shutil.copyfile)
    folder.chmod(0o700)
    for stray in (".DS_Store", "._x.wav", "notes.txt", "Thumbs.db"):
        (folder / stray).write_text("not audio")
    assert toy_home.enroll({"dog": [folder]}).added == 5
    (folder / "cut.wav").write_bytes(b"RIFF")
    (folder / "nothing.mp3").touch()
    soundfile.write(folder / "mute.wav", np.full(16000, 0.1), 16000)
    with pytest.raises(
        FfcacError, match=r"(?s)cut\.wav could not.*mute\.wav is silent.*nothing\.mp3.*Nothing was enrolled"
    ):
        toy_home.enroll({"other": [folder]})
    assert [info.label for info in toy_home.classes()] == ["dog"]


def test_the_sound_may_be_anywhere_in_a_long_file(home, shots, in_room):
    barks = [trim(read_clip(path, 16000), 16000) for path in shots["dog"]]
    home.enroll({"dog": [in_room(100, (20 * index + 7, bark)) for index, bark in enumerate(barks[:4])]})
    assert max(shot.seconds for shot in home.shots("dog")) < 12.1
    assert [home.classify(in_room(40, *sounds)).label for sounds in ([(31, barks[4])], [])] == ["dog", None]


def test_an_offset_or_a_lower_level_changes_no_answer(taught_once, shots):
    for paths in shots.values():
        samples = read_clip(paths[0], 16000)
        expected = taught_once.classify(samples)
        for changed in (samples + 0.2, samples * 10 ** (-30 / 20)):
            found = taught_once.classify(changed)
            assert (found.label, found.score) == (expected.label, pytest.approx(expected.score, abs=0.03))


@given(st.text(max_size=30))
def test_a_label_is_one_clean_line_or_is_refused(text):
    try:
        label = clean_label(text)
    except FfcacError:
        return
    assert label.splitlines() == [label.strip()]
    assert label_key(f"  {label}\t") == label_key(text) == label_key(label_key(text))


def test_spellings_of_one_label():
    assert label_key(" Cafe\u0301  Tür") == label_key("CAFÉ tür") != label_key("cafe tür")


@given(st.lists(st.integers(0, 40), max_size=12), st.integers(4, 20), st.integers(0, 3))
def test_pieces_cover_a_stream_whatever_its_blocks(sizes, length, overlap):
    samples = np.arange(sum(sizes), dtype=np.float32)
    found = list(pieces(np.split(samples, np.cumsum(sizes, dtype=int)), length, overlap))
    assert [piece.tolist() for piece in found] == [piece.tolist() for piece in pieces([samples], length, overlap)]
    assert {value for piece in found for value in piece} == set(samples)
