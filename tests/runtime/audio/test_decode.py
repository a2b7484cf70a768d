"""Damaged and odd files, made from a synthesised sound. No extractor is needed."""

import io
import os
import subprocess
import threading
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac.runtime.audio.decode import file_chunks, find_audio, find_classes, read_clip
from edge_ffcac.runtime.audio.sound import described, read_sound
from edge_ffcac.runtime.audio.wav import header_fault
from edge_ffcac.runtime.errors import FfcacError

RATE = 16000
SECONDS = 6


def tone(rate=RATE, seconds=SECONDS):
    """1 kHz, with enough noise that every frame of a compressed file has about the same size."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * 1000 * time) + np.random.default_rng(0).normal(0, 0.01, len(time))).astype("f4")


def pitch(samples):
    return np.abs(np.fft.rfft(samples, RATE)).argmax()


@pytest.fixture
def encode(tmp_path):
    soundfile.write(tmp_path / "tone.wav", tone(), RATE)

    def run(name, *options):
        subprocess.run(["ffmpeg", "-v", "error", "-i", tmp_path / "tone.wav", *options, tmp_path / name], check=True)
        return tmp_path / name

    return run


def cut(data):
    return data[: len(data) * 3 // 4 + 1]


def overwrite(data):
    middle = len(data) // 2
    return data[:middle] + np.random.default_rng(0).bytes(512) + data[middle + 512 :]


def stale(data):
    size_at = data.index(b"data") + 4
    return data[:size_at] + (8000).to_bytes(4, "little") + data[size_at + 4 :]


@pytest.mark.parametrize(
    ("name", "options", "damage", "seconds"),
    [
        ("a.flac", [], cut, 4.5),
        ("a.m4a", ["-movflags", "faststart"], cut, 4.5),
        ("a.wav", [], cut, 4.5),
        ("a.wav", [], stale, 6),
        ("a.wav", [], lambda data: 2 * data, 12),
        ("a.mp3", [], lambda data: 2 * data, 12),
        ("a.mp3", [], overwrite, 6),
        ("a.aac", [], overwrite, 6),
    ],
)
def test_a_damaged_file_gives_what_can_be_decoded_and_one_warning(encode, caplog, name, options, damage, seconds):
    path = encode(name, *options)
    read_clip(path, RATE)
    assert caplog.messages == []
    path.write_bytes(damage(path.read_bytes()))
    samples = read_clip(path, RATE)
    assert len(samples) / RATE == pytest.approx(seconds, abs=0.5)
    assert pitch(samples[-RATE:]) == 1000
    (warning,) = caplog.messages
    assert warning.startswith(f"{path} is damaged")


@pytest.mark.parametrize("value", [1e30, np.nan, -np.inf])
def test_a_sample_that_no_recording_holds_is_left_out(tmp_path, caplog, value):
    samples = tone()
    samples[5000] = value
    soundfile.write(tmp_path / "a.wav", samples, RATE, "FLOAT")
    samples[5000] = 0
    assert np.array_equal(read_clip(tmp_path / "a.wav", RATE), samples)
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("tail", [b"LIST\4\0\0\0INFO", b"id3 \2\0\0\0ab", b"TAG" + bytes(125)])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_U8"])
def test_tags_after_the_samples_are_no_damage(tmp_path, caplog, tail, subtype):
    soundfile.write(path := tmp_path / "a.wav", tone()[:1001], RATE, subtype)  # in 8 bits, a byte of padding follows
    path.write_bytes(path.read_bytes() + tail)
    assert len(read_clip(path, RATE)) == 1001
    assert caplog.messages == []


@given(st.binary(max_size=60))
def test_any_bytes_after_a_wav_header_can_be_checked(body):
    assert header_fault(io.BytesIO(b"RIFF\0\0\0\0WAVE" + body)) in (None, "cut", "stale")
    whole = b"RIFF\0\0\0\0WAVEdata" + len(body).to_bytes(4, "little") + body
    assert header_fault(io.BytesIO(whole)) is None
    assert not body or header_fault(io.BytesIO(whole[:-1])) == "cut"


def test_an_empty_packet_is_no_damage(tmp_path, caplog):
    with av.open(str(tmp_path / "a.nut"), "w") as container:
        track = container.add_stream("pcm_s16le", RATE, layout="mono")
        for start, count in ((0, RATE), (RATE, 0), (RATE + 1, RATE)):
            packet = av.Packet(bytes(2 * count))
            packet.stream, packet.time_base, packet.pts, packet.dts = track, Fraction(1, RATE), start, start
            container.mux(packet)
    assert len(read_clip(tmp_path / "a.nut", RATE)) == 2 * RATE
    assert caplog.messages == []


def test_tags_that_are_not_utf8_do_no_harm(encode):
    path = encode("a.wav", "-metadata", "title=video")
    path.write_bytes(path.read_bytes().replace(b"video", "vídeo".encode("latin-1")))
    assert len(read_clip(path, RATE)) == SECONDS * RATE


@pytest.mark.parametrize(("count", "message"), [(0, "is empty"), (3, "too short"), (400, "too short")])
def test_a_file_of_a_few_samples_is_too_short(tmp_path, count, message):
    soundfile.write(tmp_path / "a.wav", tone()[:count], 44100)
    with pytest.raises(FfcacError, match=message):
        read_clip(tmp_path / "a.wav", RATE)


@pytest.mark.parametrize("name", ["list.wav", "list.m3u8"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.aac\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nother.aac\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_refused(encode, tmp_path, name, text):
    encode("other.aac")
    (tmp_path / name).write_text(text)
    with pytest.raises(FfcacError, match="is a playlist"):
        read_clip(tmp_path / name, RATE)
    # FFmpeg looks past a tag, so this one gets by the first check.
    (tmp_path / name).write_bytes(b"ID3\3\0\0\0\0\0\0" + text.encode())
    with pytest.raises(FfcacError, match="could not be read"):
        read_clip(tmp_path / name, RATE)


def test_a_named_pipe_is_read_whole(encode, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[encode("a.wav").read_bytes()], daemon=True).start()
    assert len(read_clip(pipe, RATE)) == SECONDS * RATE


def test_a_hole_in_the_time_stamps_is_a_gap(encode):
    path = encode("a.mka", "-af", "asetpts=PTS+gte(T\\,2)*8/TB", "-c:a", "pcm_s16le")
    first, second = file_chunks(path)
    assert [first.gap, first.seconds, second.gap] == pytest.approx([0, 2, 8], abs=0.15)


@pytest.mark.parametrize(
    "typed",
    ["rtsp:/admin:SECRET@cam", "http://admin:SECRET@cam/a.wav", "admin:SECRET@cam/1", "cam/user=a&password=SECRET"],
)
def test_a_url_given_as_a_path_shows_no_password(typed):
    for read in (lambda path: find_audio([path]), find_classes, lambda path: read_clip(path, RATE)):
        with pytest.raises(FfcacError) as caught:
            read(Path(typed + "x" * 300))
        assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_an_array_at_its_own_rate_gives_the_samples_of_its_file(tmp_path, rate):
    pcm = (tone(rate, 9) * 32767).astype(np.int16)
    soundfile.write(tmp_path / "a.wav", pcm, rate)
    expected = read_clip(tmp_path / "a.wav", RATE)
    assert pitch(expected) == 1000
    for array in (pcm, pcm / 32768, pcm[:, None], np.c_[0 * pcm, pcm]):
        assert np.array_equal(next(read_sound(described(array, rate), RATE)), expected)


@pytest.mark.parametrize(
    ("sound", "message"),
    [
        (described(b"\0\1" * RATE), "frombuffer"),
        (described(np.zeros((2, RATE))), r"\(samples, channels\), and got \(2, 16000\)"),
        (described(np.full(RATE, np.nan)), "not numbers"),
        (described(np.zeros(0)), "too short"),
        (described(np.zeros(RATE), 44.1), "Expected hertz"),
        (described(np.zeros((RATE, 2)), channel=2), "has channels 0 to 1"),
    ],
)
def test_a_bad_array_is_named(sound, message):
    with pytest.raises(FfcacError, match=message):
        read_sound(sound, RATE)
