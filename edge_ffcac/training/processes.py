"""Training in several processes, as torchrun starts them, with the result that one process would give."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from edge_ffcac.runtime.errors import FfcacError

Result = TypeVar("Result")


@dataclass(frozen=True)
class Processes:
    rank: int
    count: int
    device: torch.device

    def total(self, values: Tensor) -> Tensor:
        """The sum over all processes."""
        return _Total.apply(values) if self.count > 1 else values

    def gather(self, values: Tensor) -> Tensor:
        """(processes, values): a row from each."""
        rows = values.new_zeros(self.count, len(values))
        rows[self.rank] = values
        return self.total(rows)

    def from_first(self, work: Callable[[], Result]) -> Result:
        """The first process does the work, so only its machine needs the run's folder. All get its result or error."""
        if self.count == 1:
            return work()
        outcome: list[Any] = [None]
        if self.rank == 0:
            try:
                outcome = [work()]
            except FfcacError as error:
                outcome = [error]
        distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], FfcacError):
            raise outcome[0]
        return outcome[0]

    @contextmanager
    def parallel(self, model: nn.Module) -> Iterator[nn.Module]:
        """The model to take steps with. It starts from the first process's weights, and averages its gradients."""
        if self.count == 1:
            yield model
            return
        _share_batch_norms(model)
        wrapped = DistributedDataParallel(
            model,
            device_ids=[self.device] if self.device.type == "cuda" else None,
            find_unused_parameters=True,  # a backbone may have layers that its head does not read
        )
        try:
            yield wrapped
        finally:
            # Its reducer must let go of the process group before that is destroyed. As the last holder it would wait
            # for gloo's threads with Python's lock held, which they need.
            vars(wrapped).clear()


@contextmanager
def join_processes() -> Iterator[Processes]:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Processes(0, 1, device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Processes(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()


def _share_batch_norms(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, (nn.BatchNorm1d, nn.BatchNorm2d)):
                setattr(parent, name, SharedBatchNorm(child))


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _Total.apply(gradient)


class SharedBatchNorm(nn.BatchNorm2d):
    """Batch normalisation over all processes. Torch's own SyncBatchNorm refuses a CPU."""

    def __init__(self, plain: nn.BatchNorm1d | nn.BatchNorm2d) -> None:
        super().__init__(plain.num_features, plain.eps, plain.momentum, plain.affine)
        self.weight, self.bias = plain.weight, plain.bias
        for name, buffer in plain.named_buffers():
            setattr(self, name, buffer)

    def forward(self, values: Tensor) -> Tensor:
        x = values.float().movedim(1, -1)
        axes = tuple(range(x.ndim - 1))
        sums = _Total.apply(torch.cat([x.sum(axes), x.new_tensor([x.numel() / x.shape[-1]])]))
        count = sums[-1].detach()
        mean = sums[:-1] / count
        variance = _Total.apply((x - mean).square().sum(axes)) / count
        if self.running_mean is not None and self.running_var is not None and self.num_batches_tracked is not None:
            with torch.no_grad():
                self.num_batches_tracked += 1
                rate = self.momentum or 1 / int(self.num_batches_tracked)
                self.running_mean.lerp_(mean, rate)
                self.running_var.lerp_(variance * count / (count - 1), rate)
        x = (x - mean) * (variance + self.eps).rsqrt()
        return (x * self.weight + self.bias if self.affine else x).movedim(-1, 1).to(values.dtype)
