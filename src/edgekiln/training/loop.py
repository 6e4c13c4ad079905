"""The training loop."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.data.index import Sample
from edgekiln.errors import TrainingError
from edgekiln.progress import progress
from edgekiln.tasks import Task
from edgekiln.training.feeds import Feed, View
from edgekiln.training.optimizer import Optimizer
from edgekiln.training.precision import bf16_pays, depthwise_in_fp32, has_bf16, mixed

SMOOTHING = 0.1
WARM_UP = 0.1

Curves = list[dict[str, float]]


@dataclass(frozen=True, kw_only=True)
class Phase:
    title: str
    epochs: int
    batch_size: int
    learning_rate: float


@dataclass(kw_only=True)
class Trainer:
    task: Task
    train: Sequence[Sample]
    val: Sequence[Sample]
    device: torch.device
    report: Callable[[Curves], None]
    """Called after each epoch with all the rows so far."""
    curves: Curves = field(default_factory=list)
    bf16: bool = False

    def __post_init__(self) -> None:
        self._truth = torch.from_numpy(self.task.truth(self.train)).to(self.device)
        self.weights = torch.from_numpy(self.task.weights(self.train)).float()
        self._val_truth = torch.from_numpy(self.task.truth(self.val)).to(self.device)

    def expected(self, indices: np.ndarray) -> Tensor:
        return self.task.expected(self._truth[indices])

    def loss(self, logits: Tensor, expected: Tensor, weights: Tensor | None = None) -> Tensor:
        losses = self.task.loss(logits, expected, SMOOTHING)
        return losses.mean() if weights is None else (losses * weights.to(self.device)).mean()

    def _order(self) -> tuple[np.ndarray, Tensor]:
        """An epoch's images, and every image's weight. A rare class is both drawn more often and weighted."""
        visits = self.weights.sqrt().double() / self.weights.sqrt().double().mean()
        evenly = (torch.arange(len(visits)) + torch.rand((), dtype=torch.double)).contiguous()
        drawn = torch.searchsorted(visits.cumsum(0), evenly).clamp(max=len(visits) - 1)
        return drawn[torch.randperm(len(drawn))].numpy(), self.weights / visits.float()

    def run(
        self, phase: Phase, module: nn.Module, classifier: nn.Module, feed: Feed, view_of: Callable[[int], View]
    ) -> None:
        """`view_of(epoch)` is asked before each epoch."""
        steps = math.ceil(len(self.train) / phase.batch_size)
        steps = min(steps, len(self.train) // 2)  # Batch normalisation needs two images.
        total = steps * phase.epochs
        optimizer = Optimizer(module, classifier, torch.bfloat16 if has_bf16(self.device) else torch.float32)
        sample = np.arange(len(self.train) // steps)
        self.bf16 = bf16_pays(module, torch.cat(list(feed.plain(sample))), backward=True)
        with progress(phase.title, total) as advance, depthwise_in_fp32(module):
            for epoch in range(phase.epochs):
                view = view_of(epoch)
                losses = []
                module.train()
                order, weights = self._order()
                for step, indices in enumerate(np.array_split(order, steps)):
                    batch = feed.training(indices, view)
                    with mixed(self.device, self.bf16):
                        logits = module(batch)
                    loss = self.loss(logits.float(), self.expected(indices), weights[indices])
                    module.zero_grad()
                    loss.backward()
                    optimizer.step(phase.learning_rate * _rate((epoch * steps + step + 0.5) / total))
                    losses.append(loss.detach())
                    advance(1)
                self.record(module, feed, torch.stack(losses).mean().item())

    @torch.no_grad()
    def validate(self, module: nn.Module, batches: Iterable[Tensor]) -> tuple[float, float]:
        """The task's metric and the loss."""
        module.eval()
        with mixed(self.device, self.bf16):
            logits = torch.cat([module(batch) for batch in batches]).float()
        scores = logits.softmax(1) if self.task.activation == "softmax" else logits.sigmoid()
        loss = self.loss(logits, self.task.expected(self._val_truth)).item()
        return self.task.measure(scores.cpu().numpy(), self.val).score.value, loss

    def record(self, module: nn.Module, feed: Feed, train_loss: float) -> None:
        if not math.isfinite(train_loss):
            raise TrainingError(f"the loss became {train_loss} in epoch {len(self.curves)}. Lower train.learning_rate.")
        score, loss = self.validate(module, feed.validation())
        self.curves.append({"epoch": len(self.curves), "train_loss": train_loss, "val_loss": loss, "val_score": score})
        self.report(self.curves)


def _rate(done: float) -> float:
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
