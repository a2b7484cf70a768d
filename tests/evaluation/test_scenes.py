"""Detection on a scene: its files, its scoring, and the command."""

import json
import shutil

import pytest
import soundfile

from edge_ffcac import FfcacError
from edge_ffcac.evaluation.scenes.files import Span, read_labels
from edge_ffcac.evaluation.scenes.metrics import EventCounts, score
from edge_ffcac.runtime.events import Event
from support import sounds


def test_evaluating_a_scene(cli, toy_bundle, toy_shots, tmp_path):
    for label in ("dog", "rooster", "siren"):
        shutil.copytree(toy_shots[label][0].parent, tmp_path / "shots" / label)
    recordings = {
        "room": sounds.room(20),
        "stream": sounds.scene(22, (2, "rooster"), (8, "siren"), (18, "dog")),
        "idle": sounds.scene(9, (4, "siren")),
    }
    for name, samples in recordings.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, sounds.RATE)
    # The dog is marked where it is not, which makes one miss and one false event.
    (tmp_path / "stream.tsv").write_text("2\t3.5\trooster\n8\t9.5\tsiren\n13\t14\tdog\n")
    done = cli("evaluate", tmp_path, "--bundle", toy_bundle, "--json", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["found"], result["false"], result["f1"]) == (2, 1, pytest.approx(2 / 3))
    assert result["false_per_hour"] == pytest.approx(3600 / 9)
    assert [span.label for span in read_labels(tmp_path / "out/stream-detections.txt")] == ["rooster", "siren", "dog"]
    assert [span.label for span in read_labels(tmp_path / "out/idle-detections.txt")] == ["siren"]
    assert (tmp_path / "out/tradeoff.png").read_bytes().startswith(b"\x89PNG")


def test_scene_scoring():
    reports = [("dog", 8.4), ("dog", 8.5), ("dog", 11.0), ("cat", 20.5), ("dog", 21.1)]
    events = [Event("start", 1, label, start, None, 1, "", "", start + 1) for label, start in reports]
    assert score(events, [Span(10, 12, "Dog"), Span(20, 21, "dog")]) == EventCounts(true=2, found=1, false=4, prompt=1)
    interval = EventCounts(idle_events=2, idle_hours=1).summary()["false_per_hour_interval"]
    assert interval == pytest.approx([0.242, 7.225], abs=1e-3)


def test_audacity_labels_as_people_save_them(tmp_path):
    path = tmp_path / "stream.tsv"
    path.write_bytes("\ufeff1,5\t2,5\tsmoke alarm \r\n\\\t100\t900\r\n\r\n".encode())
    assert read_labels(path) == [Span(1.5, 2.5, "smoke alarm")]
    path.write_text("1\t2\tdog\n3 4 dog\n")
    with pytest.raises(FfcacError, match="line 2"):
        read_labels(path)
