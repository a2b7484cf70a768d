"""The extractor that comes with the package, on SYNTHESISED sound."""

import json

import pytest
import soundfile

from edge_ffcac import FfcacError, Home
from edge_ffcac.runtime.bundle import BACKGROUND, Bundle
from edge_ffcac.runtime.doctor import examine
from edge_ffcac.runtime.types import no_progress
from support import sounds


def test_an_empty_home_takes_it_unasked_and_keeps_its_own_copy(cli, toy_shots, default_bundle, tmp_path):
    soundfile.write(tmp_path / "scene.wav", sounds.scene(10, (2, "dog"), (6, "siren")), sounds.RATE)
    home = tmp_path / "home"
    assert cli("enroll", "--label", "dog", *toy_shots["dog"], home=home).returncode == 0
    events = map(json.loads, cli("listen", tmp_path / "scene.wav", "--json", home=home).stdout.splitlines())
    assert [(event["label"], round(event["start"])) for event in events if event["event"] == "end"] == [("dog", 2)]
    assert [file.read_bytes() == default_bundle.read_bytes() for file in home.glob("*.ffcac")] == [True]


def test_only_teaching_makes_a_home(tmp_path):
    with Home(tmp_path / "mistyped") as home:
        assert home.embed(sounds.take("dog")).any()
        assert list(home.listen(sounds.take("dog"))) == []
        with pytest.raises(FfcacError, match="Nothing is enrolled in"):
            home.forget("dog")
    assert not list(tmp_path.iterdir())


def test_install_default_moves_an_older_home(cli, toy_taught, default_bundle):
    assert "not both" in cli("install", home=toy_taught.path).stderr
    labels = [info.label for info in toy_taught.classes()]
    assert f"kept {len(labels)} classes" in cli("install", "--default", home=toy_taught.path).stdout
    assert toy_taught.bundle.manifest.identity == Bundle(default_bundle).manifest.identity
    assert [toy_taught.classify(sounds.take(label, 9)).label for label in labels] == labels


def test_beside_a_gpu_it_runs_on_the_cpu_and_doctor_says_how_to_use_the_gpu(fake_gpu, tmp_path, caplog):
    with Home(tmp_path / "home") as home:
        assert "onnxruntime" in home.extractor.backend.name and not caplog.text
        (finding,) = (each for each in examine(home, "auto", [], no_progress) if each.topic == "back end")
    assert finding.status == "note" and "export --fp16" in finding.mend


def test_export_gives_the_same_extractor_with_no_download(cli, default_bundle, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    result = cli("export", "--int8", "--calibration-windows", 64, "--out", tmp_path / "gpu.ffcac", env=offline)
    assert result.returncode == 0, result.stderr
    exported, packaged = Bundle(tmp_path / "gpu.ffcac"), Bundle(default_bundle)
    assert exported.graphs == ("int8", "fp16", "cpu")
    assert exported.manifest.identity == packaged.manifest.identity
    assert (exported.array(BACKGROUND) == packaged.array(BACKGROUND)).all()
