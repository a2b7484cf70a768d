"""Small bundles with every kind of graph, and the fake GPU that runs them."""

import importlib
import os
import sys
import types
from pathlib import Path

import pytest

from edge_ffcac.runtime.bundle import Bundle

FAKES = Path(__file__).with_name("fake_nvidia")
FAKED_MODULES = ("tensorrt", "cuda", "cuda.bindings", "cuda.bindings.runtime")


@pytest.fixture(scope="session")
def narrow_weights(tmp_path_factory):
    """AST and ResNet18 with their real ops, but narrow, shallow and never trained."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("narrow-weights")
    torch.manual_seed(0)
    ast = transformers.ASTConfig(hidden_size=64, num_hidden_layers=2, num_attention_heads=2, intermediate_size=128)
    transformers.ASTModel(ast).save_pretrained(folder / "ast")
    resnet = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[16, 32], depths=[1, 1], layer_type="basic")
    transformers.ResNetModel(resnet).save_pretrained(folder / "resnet18")
    return folder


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
