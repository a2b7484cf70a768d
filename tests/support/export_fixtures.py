"""Small bundles with every kind of graph, and the fake GPU that runs them."""

import importlib
import os
import sys
import types
from pathlib import Path

import pytest

from edge_ffcac.runtime.bundle import Bundle
from support.seeded_weights import write_seeded_weights

FAKES = Path(__file__).with_name("fake_nvidia")
FAKED_MODULES = ("tensorrt", "cuda", "cuda.bindings", "cuda.bindings.runtime")


@pytest.fixture(scope="session")
def narrow_weights(tmp_path_factory):
    """With few layers, since INT8 export tries each one alone."""
    folder = tmp_path_factory.mktemp("narrow-weights")
    return write_seeded_weights(folder, ast_width=64, ast_layers=2, resnet_widths=[16, 32])


def export_int8(tmp_path_factory, backbone, weights):
    from edge_ffcac.export.pipeline import export_bundle

    path = tmp_path_factory.mktemp("int8") / "int8.ffcac"
    report = export_bundle(path, backbone=backbone, precision="int8", weights=weights, count=64)
    return types.SimpleNamespace(path=path, bundle=Bundle(path), report=report)


@pytest.fixture(scope="session")
def narrow(tmp_path_factory, narrow_weights):
    return export_int8(tmp_path_factory, "ast+resnet18", narrow_weights)


@pytest.fixture(scope="session")
def real(tmp_path_factory, weights):
    return export_int8(tmp_path_factory, "yamnet+whisper-tiny", weights)


@pytest.fixture
def fake_gpu(monkeypatch, tmp_path):
    """Puts the FAKE `tensorrt` and `cuda` in this process and its children. Nothing may stay allocated at the end."""
    monkeypatch.syspath_prepend(FAKES)
    monkeypatch.setenv("PYTHONPATH", str(FAKES), prepend=os.pathsep)
    monkeypatch.setenv("FAKE_TENSORRT_LOG", str(log := tmp_path / "builds.log"))
    log.touch()
    real_modules = {name: sys.modules.pop(name) for name in FAKED_MODULES if name in sys.modules}
    gpu = importlib.import_module("cuda.bindings.runtime")._gpu
    gpu.builds = lambda: log.read_text().splitlines()
    gpu.faults = lambda faults: monkeypatch.setenv("FAKE_TENSORRT_FAULTS", faults)
    yield gpu
    for name in FAKED_MODULES:
        sys.modules.pop(name, None)
    sys.modules.update(real_modules)
    assert not gpu.live
