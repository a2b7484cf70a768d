"""The commands, as a user types them."""

import json
import subprocess
import sys

import pytest
import soundfile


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
        ("tune --sensitivity nan", "Expected a number from 0 to 1"),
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
