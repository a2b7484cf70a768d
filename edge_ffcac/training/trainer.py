"""Stochastic gradient descent on the cosine loss. A step depends on the saved state and its own number alone."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_ffcac.data.record import Epoch
from edge_ffcac.data.seeds import Stream, seeded
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.training.batches import Batches
from edge_ffcac.training.model import CosineModel
from edge_ffcac.training.perturbation import perturbed_predictions, uncertainty
from edge_ffcac.training.processes import Processes
from edge_ffcac.training.settings import TrainSettings

MOMENTUM = 0.9
MAX_GRADIENT_NORM = 5.0  # one of our extras, so that one bad batch cannot undo pretrained weights
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_precision(precision: str, device: torch.device) -> str:
    if precision != "auto":
        return precision
    if device.type != "cuda":
        return "fp32"
    return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"


class Trainer:
    def __init__(self, model: CosineModel, batches: Batches, settings: TrainSettings, processes: Processes) -> None:
        if (smallest := len(batches.paths) // batches.per_epoch) < processes.count:
            raise FfcacError(f"A batch has {smallest} clips, too few for {processes.count} processes. Use fewer.")
        self.model, self.batches, self.settings, self.processes = model, batches, settings, processes
        self.precision = choose_precision(settings.precision, processes.device)
        model.to(processes.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.optimiser = torch.optim.SGD(
            model.parameters(), lr=0.0, momentum=MOMENTUM, weight_decay=settings.weight_decay
        )
        self.scaler = torch.amp.GradScaler(processes.device.type, enabled=self.precision == "fp16")
        self.steps = settings.epochs * batches.per_epoch
        self.step = 0
        # Each epoch's summed loss, and its count of right answers.
        self.tallies = torch.zeros(settings.epochs, 2, dtype=torch.float64)
        # Each epoch's sums of its batches' least and greatest loss weights.
        self.spreads = torch.zeros(settings.epochs, 2, dtype=torch.float64)
        torch.backends.cudnn.deterministic = True

    def advance(self, parallel: nn.Module) -> None:
        """`parallel` is the model, as `Processes.parallel` gives it."""
        settings, processes, device = self.settings, self.processes, self.processes.device
        members = self.batches.members(self.step)
        spectra, labels = self.batches.load(members[processes.rank :: processes.count], device)
        seed = int(seeded(settings.seed, Stream.TRAINING_NOISE, self.step).integers(2**62))
        torch.manual_seed(seed + 1 + processes.rank)  # for a backbone with dropout
        weights = torch.ones(len(labels), device=device)
        with torch.autocast(device.type, DTYPES[self.precision], enabled=self.precision != "fp32"):
            if settings.perturbations:
                predictions = perturbed_predictions(self.model, spectra, settings.perturbations, settings.noise, seed)
                weights = uncertainty(predictions)
            logits = parallel(spectra)
        losses = functional.cross_entropy(logits, labels, reduction="none")
        sums = [weights.sum(), losses.detach().sum(), (logits.argmax(dim=1) == labels).sum().float()]
        totals = processes.total(torch.stack(sums))
        total_weight, tally = totals[0], totals[1:]
        if not totals.isfinite().all():
            raise FfcacError(
                f"Training diverged at step {self.step + 1}: the loss is not a number. "
                f"Train again with a --learning-rate below {settings.learning_rate}, or with --precision fp32."
            )
        # Gradients are averaged over the processes, and the batch's loss is the sum of their shares.
        self._descend(processes.count * (weights * losses).sum() / total_weight)
        epoch = self.step // self.batches.per_epoch
        self.tallies[epoch] += tally.cpu()
        self.spreads[epoch] += self._spread(weights * len(members) / total_weight)
        self.step += 1

    def _spread(self, weights: Tensor) -> Tensor:
        """The least and the greatest, over all processes."""
        return torch.stack(self.processes.gather(torch.stack(weights.aminmax())).aminmax()).cpu()

    def _descend(self, loss: Tensor) -> None:
        rate = self.settings.learning_rate * (1 + math.cos(math.pi * self.step / self.steps)) / 2
        self.optimiser.param_groups[0]["lr"] = rate
        self.scaler.scale(loss).backward()
        if self.settings.extras:
            self.scaler.unscale_(self.optimiser)
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()

    def history(self) -> list[Epoch]:
        done = self.step // self.batches.per_epoch
        means = (self.tallies[:done] / len(self.batches.paths)).tolist()
        spreads = (self.spreads[:done] / self.batches.per_epoch).tolist()
        return [
            Epoch(loss, 100 * right, weights=(least, greatest) if self.settings.perturbations else None)
            for (loss, right), (least, greatest) in zip(means, spreads, strict=True)
        ]

    def state(self) -> tuple[dict[str, Tensor], dict[str, object]]:
        """All that `restore` needs: tensors, and JSON."""
        tensors = {f"model.{name}": value for name, value in self.model.state_dict().items()}
        for name, parameter in self.model.named_parameters():
            if parameter in self.optimiser.state:
                tensors[f"momentum.{name}"] = self.optimiser.state[parameter]["momentum_buffer"]
        tensors |= {"tallies": self.tallies, "spreads": self.spreads}
        return tensors, {"step": self.step, "scaler": self.scaler.state_dict()}

    def restore(self, tensors: dict[str, Tensor], numbers: dict) -> None:
        self.model.load_state_dict({name: tensors[f"model.{name}"] for name in self.model.state_dict()})
        for name, parameter in self.model.named_parameters():
            if (momentum := tensors.get(f"momentum.{name}")) is not None:
                self.optimiser.state[parameter]["momentum_buffer"] = torch.empty_like(parameter).copy_(momentum)
        if numbers["scaler"]:
            self.scaler.load_state_dict(numbers["scaler"])
        self.tallies, self.step = tensors["tallies"].clone(), numbers["step"]
        self.spreads = tensors.get("spreads", self.spreads).clone()  # version 0.1.0 kept none
