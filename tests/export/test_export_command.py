"""`export`, its presets, and what `install` makes of the result."""

import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from edge_ffcac.cli.main import app
from edge_ffcac.export import pipeline, variants
from edge_ffcac.export.checks.emulation import open_on_cpu
from edge_ffcac.export.settings import read_settings
from edge_ffcac.models.backbone import BACKBONES
from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.bundle import BACKGROUND, REFERENCE_EMBEDDINGS, REFERENCE_WINDOWS, write_bundle
from edge_ffcac.runtime.embedding.clips import main_window
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.embedding.verify import deviation
from edge_ffcac.runtime.errors import FfcacError

ROOT = Path(__file__).parents[2]
TARGETS = [*ROOT.glob("export/jetson*.toml"), *ROOT.glob("export/raspberry-pi*.toml")]
PROFILES = sorted(ROOT.glob("calibration/*"))


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def graphs(bundle, kind):
    return [bundle.graph(kind, block) for block in range(len(bundle.manifest.blocks))]


def with_cpu_graphs(bundle, models, path):
    arrays = {name: bundle.array(name) for name in (REFERENCE_WINDOWS, REFERENCE_EMBEDDINGS, BACKGROUND)}
    write_bundle(path, bundle.manifest, {"cpu": models}, arrays)
    return path


def test_int8_is_mostly_int8_and_small_and_says_what_it_left(real):
    int8, fp16 = real.report.graphs["int8"], real.report.graphs["fp16"]
    assert real.bundle.graphs == ("int8", "fp16", "cpu")
    assert int8.int8_share >= 0.8 and int8.size_bytes <= 0.35 * 2 * fp16.size_bytes
    assert "left in float in whisper-tiny: " in str(real.report) and "decisions the same" in str(real.report)


@pytest.mark.parametrize("kind", ["int8", "cpu"])
def test_graphs_calibrated_on_synthesised_sound_hold_on_real_sound(real, data, kind):
    manifest = real.bundle.manifest
    paths = sorted(data.glob("scenes/*/shots/*/*"))[::5]
    windows = np.stack([main_window(manifest, read_clip(path, manifest.sample_rate)) for path in paths])
    half, found = (Extractor(manifest, open_on_cpu(k, graphs(real.bundle, k))).embed(windows) for k in ("fp16", kind))
    assert deviation(manifest, half, found).typical < 0.2


def test_a_residual_sum_takes_its_skip_branch_in_int8(narrow):
    nodes = onnx.load_from_string(narrow.bundle.graph("int8", 1)).graph.node
    ops = {node.output[0]: node.op_type for node in nodes}
    assert {"Conv", "DequantizeLinear"} in [set(map(ops.get, node.input)) for node in nodes if node.op_type == "Add"]


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user on x86")
def test_the_cpu_graph_does_not_saturate_on_x86_without_vnni(narrow):
    code = (
        "import sys, pathlib; from edge_ffcac.runtime.embedding.choose import Bundle, open_backend; "
        "from edge_ffcac.runtime.embedding import verify; verify.ERROR_LIMITS['INT8'] = (0.08, 0.3); "
        "from edge_ffcac.runtime.embedding.cpu import _sums_saturate; assert _sums_saturate(); "
        "open_backend(Bundle(pathlib.Path(sys.argv[1])), 'cpu', pathlib.Path(), verify=True)"
    )
    qemu = ["qemu-x86_64", "-cpu", "Haswell", "-U", "OPENBLAS_CORETYPE"]
    result = subprocess.run([*qemu, sys.executable, "-c", code, narrow.path], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_graph_that_does_not_match_torch_is_refused(narrow_weights, tmp_path, monkeypatch):
    def careless(graph, spectra):
        node = graph.layers()[1]
        node.inputs[1] = graph.constant(graph.constants[node.inputs[1]] * 2)

    monkeypatch.setattr(variants, "smooth_channels", careless)
    (out := tmp_path / "old.ffcac").write_text("as it was")
    with pytest.raises(FfcacError, match=r"does not match torch.*Nothing was written"):
        pipeline.export_bundle(out, backbone="resnet18", weights=narrow_weights, count=32)
    assert out.read_text() == "as it was"


def test_export_takes_presets_and_the_users_audio_and_installs_itself(narrow_weights, notes, tmp_path):
    options = ["--backbone", "resnet18", "--weights", narrow_weights, "--calibration-windows", 32, "--window", 0.5]
    presets = ["--config", ROOT / "export/jetson-int8.toml", "--config", ROOT / "calibration/quick.toml"]
    audio = ["--calibration", notes / "note 0"]
    said = command("export", *presets, *options, *audio, "--fp32", "--home", tmp_path).stdout
    assert "FP32 graph" in said and "0.5 s window" in said and "onnxruntime FP32" in said and "in real time" in said


@pytest.mark.parametrize("target", TARGETS, ids=lambda path: path.name)
def test_each_target_goes_with_each_profile(target):
    alone = read_settings([target], {})
    assert alone.get("backbone") in (None, *BACKBONES) and alone["precision"] in pipeline.KINDS
    assert PROFILES
    for profile in PROFILES:
        settings = read_settings([target, profile], {})
        assert settings != alone and settings.get("backbone") == alone.get("backbone")
        assert settings.keys() <= pipeline.export_bundle.__kwdefaults__.keys()


def test_a_presets_paths_start_from_its_own_folder(tmp_path):
    (preset := tmp_path / "a.toml").write_text('[export]\ncalibration = "audio"\nout = "a.ffcac"')
    assert read_settings([preset], {"out": "b.ffcac"}) == {"calibration": tmp_path / "audio", "out": Path("b.ffcac")}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--fp16", "--int8"], "Choose one"),
        (["--int8", "--range", "entropy"], "max, mse, percentile"),
        (["--calibration-windows", "3"], "from 32"),
        (["--out", "nowhere/a.ffcac"], "not a folder that you can write"),
        (["--out", "."], "Expected a file"),
        (["--backbone", "vgg"], "Choose from"),
        (["--backbone", "ast+AST"], "a backbone twice"),
        (["--checkpoint", ".", "--window", "2"], "Leave out"),
    ],
)
def test_a_mistake_is_named_before_any_work(arguments, words, tmp_path):
    with pytest.raises(FfcacError, match=words):
        command("export", *arguments, "--home", tmp_path)


def test_install_refuses_a_cpu_graph_that_is_wrong_or_unreadable(narrow, tmp_path):
    first, second = graphs(narrow.bundle, "cpu")
    model = onnx.load_from_string(first)
    weight = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    weight.raw_data = weight.raw_data[::-1]
    cases = {"wrong answers": model.SerializeToString(), "cannot load": first[:1000], "does not fit": second}
    for words, graph in cases.items():
        bundle = with_cpu_graphs(narrow.bundle, [graph, second], tmp_path / "bad.ffcac")
        with pytest.raises(FfcacError, match=words):
            command("install", bundle, "--backend", "cpu", "--home", tmp_path / "home")
    assert not list(tmp_path.glob("home/*.ffcac"))


def problems(home):
    result = command("doctor", "--json", "--home", home)
    found = {each["topic"]: each for each in map(json.loads, result.stdout.splitlines()) if each["status"] == "problem"}
    assert result.exit_code == bool(found) and all(each["mend"] for each in found.values())
    return found
