"""YAMNet, a MobileNetV1 trained on AudioSet, with its weights read from Google's TFLite file."""

import struct
from pathlib import Path
from typing import cast

import numpy as np
import tflite
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_ffcac.models.backbone import SAMPLE_RATE, Backbone
from edge_ffcac.models.filterbanks import hann, kaldi_mel
from edge_ffcac.models.heads import deviation, trend
from edge_ffcac.models.weights import find_file
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.manifest import Group
from edge_ffcac.runtime.types import Float32

REPOSITORY = "litert-community/MediaPipe-AudioClassifier-YAMNet"

# Channels and stride of each depthwise and pointwise pair that follows the first convolution.
SEPARABLE = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)]


class Yamnet(Backbone):
    def __init__(self) -> None:
        super().__init__()
        filters = kaldi_mel(64, 512, SAMPLE_RATE, 125, 7500)
        self.views = (View("yamnet", hann(400), filters, 160, 512, squared=False, floor=1e-3, peak=10.0),)
        layers = [nn.Conv2d(1, 32, 3, stride=2)]
        for channels, stride in SEPARABLE:
            before = layers[-1].out_channels
            layers += [nn.Conv2d(before, before, 3, stride, groups=before), nn.Conv2d(before, channels, 1)]
        self.layers = nn.ModuleList(layers)

    @classmethod
    def pretrained(cls, weights: Path | None, window_samples: int) -> "Yamnet":
        model = cls()
        path, model.origin = find_file(weights, "yamnet.tflite", REPOSITORY)
        try:
            model.load_state_dict(_read_convolutions(path))
        except (struct.error, RuntimeError, TypeError, ValueError) as error:
            raise FfcacError(f"{path} does not hold YAMNet's layers. Take it from {REPOSITORY}.") from error
        return model

    def activations(self, spectra: Tensor, depth: int) -> list[Tensor]:
        """(batch, channels, time, bands) after each of the first `depth` layers."""
        outputs = [spectra]
        for layer in self.layers[:depth]:
            outputs.append(functional.relu6(layer(_pad_same(outputs[-1], cast(nn.Conv2d, layer)))))
        return outputs[1:]

    def forward(self, spectra: Tensor) -> list[Tensor]:
        return [_over_time(x) for x in self.activations(spectra, len(self.layers))[4::4]]

    def summarise(self, spectra: Tensor) -> list[Tensor]:
        # The last pair of layers is too close to AudioSet's own labels to help with new ones.
        x = self.activations(spectra, 25)
        return [
            _root(x[4].mean(dim=2).transpose(1, 2).flatten(1)),  # which band each feature is in: voices
            _root(deviation(_over_time(x[8]))),
            _root(x[12].amax(dim=(2, 3))),
            trend(_root(_over_time(x[14]))),
            _root(x[16].mean(dim=(2, 3))),
            _root(x[24].mean(dim=(2, 3))),  # what kind of sound it is
        ]

    def groups(self, count: int) -> list[Group]:
        return [Group(192, 0.9), Group(128, 0.8), Group(192, 1.0), Group(160, 0.8), Group(160, 1.0), Group(320, 1.3)]


def _over_time(x: Tensor) -> Tensor:
    return x.mean(dim=3).transpose(1, 2)


def _root(x: Tensor) -> Tensor:
    """Evens out activations that are mostly zero. The constant keeps one INT8 step from looking large."""
    return (x + 0.01).sqrt()


def _pad_same(x: Tensor, layer: nn.Conv2d) -> Tensor:
    """TensorFlow's SAME padding, which puts the odd row and column last."""
    kernel, stride = layer.kernel_size[0], layer.stride[0]
    if kernel == 1:
        return x
    rows, columns = (kernel - (int(size) % stride or stride) for size in x.shape[2:])
    return functional.pad(x, (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2))


def _read_convolutions(path: Path) -> dict[str, Tensor]:
    model = tflite.Model.GetRootAs(path.read_bytes())
    graph = model.Subgraphs(0)
    # TFLite keeps kernels as (out, height, width, in), and depthwise ones as (1, height, width, out).
    axes = {tflite.BuiltinOperator.CONV_2D: (0, 3, 1, 2), tflite.BuiltinOperator.DEPTHWISE_CONV_2D: (3, 0, 1, 2)}
    state: dict[str, Tensor] = {}
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        order = axes.get(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        if order:
            kernel, bias = (_dequantize(model, graph.Tensors(operator.Inputs(index))) for index in (1, 2))
            layer = f"layers.{len(state) // 2}"
            state[f"{layer}.weight"] = torch.tensor(kernel.transpose(order))
            state[f"{layer}.bias"] = torch.tensor(bias)
    return state


def _dequantize(model: tflite.Model, tensor: tflite.Tensor) -> Float32:
    dtype = {tflite.TensorType.INT8: np.int8, tflite.TensorType.INT32: np.int32}.get(tensor.Type(), np.void)
    values = model.Buffers(tensor.Buffer()).DataAsNumpy().view(dtype).reshape(tensor.ShapeAsNumpy())
    shape = [1] * values.ndim
    shape[tensor.Quantization().QuantizedDimension() if values.ndim > 1 else 0] = -1
    return (values * tensor.Quantization().ScaleAsNumpy().reshape(shape)).astype(np.float32)
