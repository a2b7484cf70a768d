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
from edge_ffcac.models.heads import standard_deviation, trend
from edge_ffcac.models.weights import find_file
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.manifest import Group
from edge_ffcac.runtime.types import Float32

REPOSITORY, FILE = "litert-community/MediaPipe-AudioClassifier-YAMNet", "yamnet.tflite"

# Channels and stride of each depthwise and pointwise pair that follows the first convolution.
SEPARABLE = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)]
SUMMARISED_LAYERS = 25  # the last pair is too close to AudioSet's own labels to help with new ones

# One for each summary. They were chosen for few-shot accuracy on sounds, words, speakers and notes together.
GROUPS = (
    Group(width=192, weight=0.9),  # layer 5's mean in each band: voices
    Group(width=128, weight=0.8),  # layer 9's deviation: timbre, as are the next three
    Group(width=192, weight=1.0),  # layer 13's maximum
    Group(width=160, weight=0.8),  # layer 15's trend
    Group(width=160, weight=1.0),  # layer 17's mean
    Group(width=320, weight=1.3),  # layer 25's mean: what kind of sound it is
)


class Yamnet(Backbone):
    def __init__(self) -> None:
        super().__init__()
        view = View(
            name="yamnet",
            taper=hann(400),
            filters=kaldi_mel(bands=64, fft_size=512, sample_rate=SAMPLE_RATE, low_hz=125, high_hz=7500),
            hop_samples=160,
            fft_size=512,
            squared=False,
            floor=1e-3,
            peak=10.0,  # 80 dB above YAMNet's own floor
        )
        self.views = (view,)
        layers = [nn.Conv2d(1, 32, 3, stride=2)]
        for channels, stride in SEPARABLE:
            before = layers[-1].out_channels
            layers += [nn.Conv2d(before, before, 3, stride, groups=before), nn.Conv2d(before, channels, 1)]
        self.layers = nn.ModuleList(layers)

    @classmethod
    def pretrained(cls, weights: Path | None, window_samples: int) -> Backbone:
        model = cls()
        path, model.origin = find_file(weights, FILE, REPOSITORY)
        try:
            state = _read_layers(path)
            model.load_state_dict({name: state[name] for name in model.state_dict()})
        except (struct.error, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise FfcacError(f"{path} does not hold YAMNet's layers. Take it from {REPOSITORY}.") from error
        return model

    def activations(self, spectra: Tensor, depth: int) -> list[Tensor]:
        """(batch, channels, time, bands) after each of the first `depth` layers."""
        outputs = [spectra]
        for layer in self.layers[:depth]:
            outputs.append(functional.relu6(layer(_pad_same(outputs[-1], cast(nn.Conv2d, layer)))))
        return outputs[1:]

    def forward(self, spectra: Tensor) -> list[Tensor]:
        every_second_pair = self.activations(spectra, len(self.layers))[4::4]
        return [_over_time(x) for x in every_second_pair]

    def summarise(self, spectra: Tensor) -> list[Tensor]:
        return summarise_layers(self.activations(spectra, SUMMARISED_LAYERS))

    def groups(self, count: int) -> list[Group]:
        return list(GROUPS)


def summarise_layers(activations: list[Tensor]) -> list[Tensor]:
    layer = dict(enumerate(activations, start=1))
    return [
        _root(layer[5].mean(dim=2).transpose(1, 2).flatten(1)),
        _root(standard_deviation(_over_time(layer[9]))),
        _root(layer[13].amax(dim=(2, 3))),
        trend(_root(_over_time(layer[15]))),
        _root(layer[17].mean(dim=(2, 3))),
        _root(layer[25].mean(dim=(2, 3))),
    ]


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


def _read_layers(path: Path) -> dict[str, Tensor]:
    model = tflite.Model.GetRootAs(path.read_bytes())
    graph = model.Subgraphs(0)
    # TFLite keeps kernels as (out, height, width, in), and depthwise ones as (1, height, width, out).
    axes = {
        tflite.BuiltinOperator.CONV_2D: (0, 3, 1, 2),
        tflite.BuiltinOperator.DEPTHWISE_CONV_2D: (3, 0, 1, 2),
        tflite.BuiltinOperator.FULLY_CONNECTED: (0, 1),
    }
    state: dict[str, Tensor] = {}
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        order = axes.get(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        # The front end's filter bank is a fully connected layer too, and comes before any convolution.
        if order and (state or len(order) == 4):
            kernel, bias = (_dequantize(model, graph.Tensors(operator.Inputs(index))) for index in (1, 2))
            layer = f"layers.{len(state) // 2}" if len(order) == 4 else "classes"
            state[f"{layer}.weight"] = torch.tensor(kernel.transpose(order))
            state[f"{layer}.bias"] = torch.tensor(bias)
    return state


def _dequantize(model: tflite.Model, tensor: tflite.Tensor) -> Float32:
    dtype = {tflite.TensorType.INT8: np.int8, tflite.TensorType.INT32: np.int32}.get(tensor.Type(), np.void)
    values = model.Buffers(tensor.Buffer()).DataAsNumpy().view(dtype).reshape(tensor.ShapeAsNumpy())
    shape = [1] * values.ndim
    shape[tensor.Quantization().QuantizedDimension() if values.ndim > 1 else 0] = -1
    return (values * tensor.Quantization().ScaleAsNumpy().reshape(shape)).astype(np.float32)
