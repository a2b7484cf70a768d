"""The GPU back end against the strict fake in fake_nvidia/. None of this touches a GPU."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edge_ffcac.runtime.bundle import REFERENCE_WINDOWS, Bundle
from edge_ffcac.runtime.embedding.backend import BackendError
from edge_ffcac.runtime.embedding.choose import open_backend
from edge_ffcac.runtime.embedding.tensorrt.runner import TensorrtBackend
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.synthesis.sounds import synthesise


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "engines"


@pytest.fixture
def opened(narrow, cache, fake_gpu):
    """Opens and closes a back end, and gives its name."""

    def name(choice="auto", **options):
        with closing(open_backend(narrow.bundle, choice, cache, **options)) as backend:
            return backend.name

    return name


@pytest.fixture
def spectra(narrow):
    return spectrograms(narrow.bundle.manifest.blocks[0].views, narrow.bundle.array(REFERENCE_WINDOWS))


@pytest.mark.parametrize("version", ["10.3.0", "11.4.0.106"])
def test_engines_are_built_once_with_progress_and_a_timing_cache(opened, fake_gpu, monkeypatch, version):
    monkeypatch.setenv("FAKE_TENSORRT_VERSION", version)
    told = []
    assert opened(progress=lambda *step: told.append(step)) == opened() == f"TensorRT {version} INT8"
    assert fake_gpu.builds() == ["int8 0", "int8 1"]
    assert [step[1:] for step in told if "resnet18" in step[0]] == [(0, 0), (1, 2), (2, 2)]


@pytest.mark.parametrize("captures", [True, False])
def test_a_window_allocates_nothing_and_threads_do_not_mix(narrow, cache, fake_gpu, spectra, captures):
    fake_gpu.captures = captures
    with closing(open_backend(narrow.bundle, "tensorrt", cache)) as backend:
        fake_gpu.calls.clear()
        whole = backend.run(0, spectra)
        step = ["cudaGraphLaunch"] if captures else ["cudaMemcpyAsync"] * 2
        assert fake_gpu.calls == [*step, "cudaStreamSynchronize"] * len(spectra)
        with ThreadPoolExecutor(4) as pool:
            apart = np.concatenate(list(pool.map(lambda window: backend.run(0, window[None]), spectra)))
    assert np.array_equal(whole, apart) and fake_gpu.blocking and not fake_gpu.last_error
    with pytest.raises(BackendError, match="closed"):
        backend.run(0, spectra)


def test_any_cuda_call_may_fail_and_nothing_leaks(narrow, fake_gpu, spectra):
    engine, block = b"10.3.0\n" + narrow.bundle.graph("fp16", 0), narrow.bundle.manifest.blocks[0]

    def use():
        fake_gpu.calls.clear()
        with closing(TensorrtBackend("under test")) as backend:
            backend.add(engine, (1, *spectra.shape[1:]), block.width)
            return backend.run(0, spectra[:1])

    expected, failures = use(), set()
    for call in range(len(fake_gpu.calls)):
        fake_gpu.fail_at = call + 1
        try:
            assert np.array_equal(use(), expected)  # a failed capture only costs the CUDA graph
        except BackendError as error:
            failures.add(str(error).split()[0])
        assert not fake_gpu.live
    assert {"cudaMalloc", "cudaMallocHost", "cudaMemcpyAsync", "cudaGraphLaunch", "cudaStreamSynchronize"} <= failures


def test_a_stale_or_damaged_engine_is_rebuilt_with_the_reason(opened, cache, fake_gpu, caplog):
    def rebuilt(reason, count):
        caplog.clear()
        before = len(fake_gpu.builds())
        assert opened().endswith("INT8")
        assert reason in caplog.text and len(fake_gpu.builds()) == before + count

    opened()
    engine = cache / "int8-0.engine"
    for length in (len(engine.read_bytes()) // 2, 0):
        engine.write_bytes(engine.read_bytes()[:length])
        rebuilt("cut short", 1)
    shutil.copy(cache / "int8-1.engine", engine)
    rebuilt("another extractor", 1)
    fake_gpu.name = b"Fake Thor"
    rebuilt("another GPU, Fake Orin", 2)
    assert fake_gpu.builds()[-2] == "int8 0"  # the other GPU's timings were dropped too
    engine.write_bytes(engine.read_bytes().replace(b'"10.3.0"', b'"10.4.0"', 1))
    rebuilt("built by TensorRT 10.4.0", 1)


@pytest.mark.parametrize(
    ("faults", "runs", "reason"),
    [
        ("int8:wrong", "TensorRT 10.3.0 FP16", "wrong answers"),
        ("int8:crash", "TensorRT 10.3.0 FP16", "memory ran out"),
        ("int8:unparsed fp16:nan", "onnxruntime INT8", "UNSUPPORTED_NODE"),
    ],
)
def test_a_failing_engine_steps_down_unless_tensorrt_was_asked_for(opened, fake_gpu, caplog, faults, runs, reason):
    fake_gpu.faults(faults)
    assert opened() == runs
    assert "The INT8 engine is not used" in caplog.text and reason in caplog.text
    with pytest.raises(BackendError, match=reason):
        opened("tensorrt")


def test_a_failed_build_is_not_repeated_until_the_next_install(opened, fake_gpu):
    fake_gpu.faults("int8:unbuilt")
    assert opened().endswith("FP16")
    fake_gpu.faults("")
    builds = fake_gpu.builds()
    assert opened().endswith("FP16") and fake_gpu.builds() == builds
    assert opened(verify=True).endswith("INT8")


def test_a_cache_that_cannot_be_written_costs_only_the_next_start(opened, cache, caplog):
    cache.touch()
    assert opened().endswith("INT8") and "Could not keep" in caplog.text


def test_an_old_tensorrt_or_the_users_choice_means_the_cpu(opened, fake_gpu, monkeypatch, caplog):
    assert opened("cpu") == "onnxruntime INT8" and "tensorrt" not in sys.modules
    monkeypatch.setenv("FAKE_TENSORRT_VERSION", "8.6.2")
    assert opened() == "onnxruntime INT8" and "10.3 or later" in caplog.text and not fake_gpu.builds()


def test_classes_enrolled_on_one_back_end_work_on_another(narrow, fake_gpu, cli, tmp_path):
    home, rng = tmp_path / "home", np.random.default_rng(0)
    for seed in range(3):
        (folder := tmp_path / "sounds" / f"sound {seed}").mkdir(parents=True)
        sound = synthesise(seed, 16_000, 16_000)
        sound *= 0.5 / np.abs(sound).max()
        soundfile.write(folder / "shot.wav", sound, 16_000)
        soundfile.write(tmp_path / f"{seed}.wav", np.roll(sound, 200) + rng.normal(0, 1e-4, 16_000), 16_000)
    assert "It runs on TensorRT 10.3.0 INT8" in cli("install", narrow.path, home=home).stdout
    assert cli("enroll", tmp_path / "sounds", "--backend", "cpu", home=home).returncode == 0
    fake_gpu.faults("int8:wrong")
    lines = cli("classify", *sorted(tmp_path.glob("*.wav")), "--json", home=home).stdout.splitlines()
    scores = [json.loads(line)["scores"] for line in lines]
    assert [max(each, key=each.get) for each in scores] == ["sound 0", "sound 1", "sound 2"]
    assert "TensorRT 10.3.0 FP16" in cli("listen", tmp_path / "0.wav", home=home).stderr
    report = cli("doctor", home=home)
    assert report.returncode == 1 and "Fake Orin" in report.stdout
    assert "TensorRT 10.3.0 FP16 runs, as TensorRT 10.3.0 INT8 failed" in report.stdout


def test_the_script_for_real_boards_passes_sound_engines_and_fails_wrong_ones(narrow, fake_gpu):
    fake_gpu.faults("int8:wrong")
    script = Path(__file__).parents[3] / "scripts/check_gpu.py"
    result = subprocess.run([sys.executable, script, narrow.path, "--no-bench"], capture_output=True, text=True)
    verdicts = [line.split()[0] for line in result.stdout.splitlines() if not line.startswith("Building")]
    assert result.returncode == 1 and verdicts == ["FAIL"] + ["pass"] * 5, result.stdout + result.stderr


def test_two_back_ends_in_one_process_share_a_logger(toy_bundle, cache, fake_gpu):
    """The fake refuses a second logger."""
    bundle = Bundle(toy_bundle)
    inputs = spectrograms(bundle.manifest.blocks[0].views, bundle.array(REFERENCE_WINDOWS))
    with (
        closing(open_backend(bundle, "tensorrt", cache)) as first,
        closing(open_backend(bundle, "tensorrt", cache)) as second,
    ):
        assert np.array_equal(first.run(0, inputs), second.run(0, inputs))
