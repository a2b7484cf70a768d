"""The commands, as a user types them."""

import json
import shutil
import subprocess
import sys

import pytest
import soundfile

from edge_ffcac import FfcacError
from edge_ffcac.evaluation.scenes.run import Detection, Span, read_labels, score
from edge_ffcac.runtime.events import Event


def records(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_class_from_enrolling_to_forgetting(home, cli, shots, tmp_path):
    label = "../Hünd [b]$(x) 犬"
    assert f"Enrolled {label}: 5 shots." in cli("enroll", "--label", label, *shots["dog"], home=home.path).stdout
    dog, siren = records(cli("classify", shots["dog"][0], shots["siren"][0], "--json", home=home.path))
    assert (dog["label"], siren["label"], list(siren["scores"])) == (label, None, [label])
    assert cli("rename", label.upper(), "dog", home=home.path).returncode == 0
    assert records(cli("tune", "dog", "--threshold", 0.7, "--json", home=home.path))[0]["threshold"] == 0.7
    first = records(cli("shots", "dog", "--json", home=home.path))[0]
    cli("shots", "dog", "--play", first["id"], "--out", tmp_path / "a.wav", "--remove", first["id"], home=home.path)
    assert soundfile.info(tmp_path / "a.wav").duration == first["seconds"]
    assert [(r["label"], r["shots"]) for r in records(cli("classes", "--json", home=home.path))] == [("dog", 4)]
    assert "--yes" in cli("forget", "dog", home=home.path).stderr
    assert cli("forget", "dog", "--yes", home=home.path).returncode == 0
    assert records(cli("classes", "--json", home=home.path)) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("enroll", "Say what the sound is"),
        ("enroll --label dog missing.wav", "missing.wav does not exist"),
        ("forget cat --yes", "The classes are: "),
        ("rename dog Siren", "already a class"),
        ("tune --sensitivity nan", "Expected 0 to 1"),
        ("tune --threshold 0.5", "belongs to one class"),
        ("correct 99999999999999999999 --wrong", "There is no event"),
        ("install missing.ffcac", "missing.ffcac"),
    ],
)
def test_a_mistake_gets_one_clear_message(taught_once, cli, arguments, message):
    result = cli(*arguments.split(), home=taught_once.path)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_new_home_says_what_to_do_first_and_is_not_made(cli, shots, tmp_path):
    assert "edge-ffcac export" in cli("enroll", "--label", "dog", *shots["dog"], home=tmp_path / "new").stderr
    assert not (tmp_path / "new").exists()


def test_classify_names_a_bad_file_and_goes_on(taught_once, cli, data, shots):
    result = cli("classify", data / "formats/test1_empty.wav", shots["dog"][0], home=taught_once.path)
    assert (result.returncode, ": dog (" in result.stdout, "test1_empty.wav is empty" in result.stderr) == (
        1,
        True,
        True,
    )


def test_help_loads_nothing_heavy():
    code = "import sys, edge_ffcac.cli.main; print(sorted({'numpy', 'torch', 'av', 'aiohttp'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_evaluating_a_scene(cli, yamnet_bundle, data, stream, shots, tmp_path):
    for label in ("dog", "rooster", "siren"):
        shutil.copytree(shots[label][0].parent, tmp_path / "shots" / label)
    soundfile.write(tmp_path / "stream.wav", stream, 16000)
    soundfile.write(tmp_path / "idle.wav", stream[15 * 16000 : 45 * 16000], 16000)
    (tmp_path / "stream.tsv").write_text("0.67\t2.42\trooster\n10.84\t13.84\tsiren\n30\t31\tdog\n")
    (result,) = records(cli("evaluate", tmp_path, "--bundle", yamnet_bundle, "--json", "--out", tmp_path / "out"))
    assert (result["found"], result["false"], result["f1"]) == (2, 1, pytest.approx(2 / 3))
    assert [span.label for span in read_labels(tmp_path / "out/stream-detections.txt")] == ["rooster", "siren", "dog"]
    assert (tmp_path / "out/tradeoff.png").read_bytes().startswith(b"\x89PNG")


def test_scene_scoring():
    reports = [("dog", 8.4), ("dog", 8.5), ("dog", 11.0), ("cat", 20.5), ("dog", 21.1)]
    events = [Event("start", 1, label, start, None, 1, "", "", start + 1) for label, start in reports]
    assert score(events, [Span(10, 12, "Dog"), Span(20, 21, "dog")]) == Detection(true=2, found=1, false=4, prompt=1)
    interval = Detection(idle_events=2, idle_hours=1).summary()["false_per_hour_interval"]
    assert interval == pytest.approx([0.242, 7.225], abs=1e-3)


def test_audacity_labels_as_people_save_them(tmp_path):
    path = tmp_path / "stream.tsv"
    path.write_bytes("\ufeff1,5\t2,5\tsmoke alarm \r\n\\\t100\t900\r\n\r\n".encode())
    assert read_labels(path) == [Span(1.5, 2.5, "smoke alarm")]
    path.write_text("1\t2\tdog\n3 4 dog\n")
    with pytest.raises(FfcacError, match="line 2"):
        read_labels(path)


def test_demo_hears_what_it_plays(cli, weights):
    result = cli("demo", "--backbone", "yamnet", "--weights", weights)
    heard = [line.split(" s  ")[1].rpartition(" (")[0] for line in result.stdout.splitlines()]
    assert heard == ["doorbell", "knock", "phone", "smoke alarm", "knock"], result.stderr


def test_bench_reports_every_figure_and_leaves_the_home_alone(taught_once, cli):
    revision = taught_once.revision()
    (result,) = records(cli("bench", "--json", home=taught_once.path))
    assert list(result["window_ms"]) == ["yamnet front end", "yamnet graph", "classifier"]
    assert min(result[key] for key in ("peak_megabytes", "ready_seconds", "enroll_seconds")) > 0
    assert {"cpu_seconds_an_hour", "cpu_seconds_an_hour_every_window"} <= result.keys()
    assert taught_once.revision() == revision
