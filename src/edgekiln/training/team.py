"""The processes that train one model together. Most teams have one member."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, distributed, nn

from edgekiln.errors import TrainingError
from edgekiln.progress import console

Value = TypeVar("Value")


def pick_device(wanted: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return next(name for name, is_present in present.items() if is_present)
    if not present[wanted]:
        raise TrainingError(f"train.device is {wanted}, but PyTorch finds no such device here. Set it to auto or cpu.")
    return wanted


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1
    local_rank: int = 0

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, indices: np.ndarray) -> np.ndarray:
        """This member's part. Nothing is repeated to even the parts out, so `gather` gives each index once."""
        return np.array_split(indices, self.size)[self.rank]

    def gather(self, parts: list[Tensor]) -> Tensor:
        """Every member's parts, joined in the order of `share`."""
        if self.size == 1:
            return torch.cat(parts)
        everyone: list[Any] = [None] * self.size
        distributed.all_gather_object(everyone, [part.cpu() for part in parts])
        return torch.cat([part for theirs in everyone for part in theirs]).to(self.device)

    def agree(self, choose: Callable[[], Value]) -> Value:
        """The leader chooses, and everyone gets its choice."""
        box: list[Any] = [choose() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def everyone(self, true_here: bool) -> bool:
        return bool(self.gather([torch.tensor([true_here])]).all())

    def align(self, module: nn.Module) -> None:
        """Everyone takes the leader's weights and statistics."""
        if self.size > 1:
            for tensor in module.state_dict().values():
                distributed.broadcast(dense := tensor.contiguous(), 0)
                tensor.copy_(dense)

    def add_gradients(self, parameters: list[Tensor]) -> None:
        """For steps that DistributedDataParallel cannot follow, such as a GAN's two."""
        if self.size > 1:
            own = [torch.zeros_like(value) if value.grad is None else value.grad for value in parameters]
            distributed.all_reduce(total := torch.cat([gradient.flatten() for gradient in own]))
            for value, gradient, part in zip(parameters, own, total.split([one.numel() for one in own]), strict=True):
                value.grad = gradient.copy_(part.view(value.shape))

    def parallel(self, module: nn.Module) -> nn.Module:
        if self.size == 1:
            return module
        # A static graph allows for layers that get no gradient, such as auxiliary heads.
        return nn.parallel.DistributedDataParallel(module, static_graph=True)

    @contextmanager
    def one_per_machine_first(self) -> Iterator[None]:
        """For filling a cache that the members on one machine share."""
        if self.size > 1 and self.local_rank:
            distributed.barrier()
        try:
            yield
        finally:
            if self.size > 1 and not self.local_rank:
                distributed.barrier()


@contextmanager
def join(wanted_device: str) -> Iterator[Team]:
    """The team that torchrun's variables describe, or a team of one."""
    kind, size = pick_device(wanted_device), int(os.environ.get("WORLD_SIZE", 1))
    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    device = torch.device(kind, local_rank) if kind == "cuda" else torch.device(kind)
    if kind == "cuda":
        if local_rank >= (present := torch.cuda.device_count()):
            raise TrainingError(f"more processes than the {present} GPU(s) here. Lower train.processes.")
        torch.cuda.set_device(device)
    if size == 1:
        yield Team(device)
        return
    distributed.init_process_group("nccl" if kind == "cuda" else "gloo")
    console.quiet = distributed.get_rank() > 0
    yield Team(device, distributed.get_rank(), size, local_rank)
    # Not after an error: the others may be waiting on this member, and only its exit releases them.
    distributed.destroy_process_group()
