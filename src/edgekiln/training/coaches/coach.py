"""What the loop asks of a task."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.data.dataset import Dataset
from edgekiln.runtime.manifest import InputSpec
from edgekiln.settings.schema import Recipe
from edgekiln.tasks.judge import Judge
from edgekiln.training.feeds import Images, batches
from edgekiln.training.schedule import Defaults
from edgekiln.training.team import Team


class Learner(Protocol):
    param_groups: list[dict[str, Any]]

    def step(self, learning_rate: float) -> None: ...


class Adam:
    def __init__(self, parameters: Iterable[Tensor], **settings: Any) -> None:
        adam = torch.optim.AdamW([value for value in parameters if value.requires_grad], fused=True, **settings)
        self._adam, self.state_dict, self.load_state_dict = adam, adam.state_dict, adam.load_state_dict
        self.param_groups = [{"params": adam.param_groups[0]["params"]}]

    def step(self, learning_rate: float) -> None:
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()


@dataclass
class Coach:
    system: Any
    data: Dataset
    images: Images
    spec: InputSpec
    recipe: Recipe
    team: Team
    decisions: dict[str, Any]
    """What validation chose. The checkpoint keeps it."""
    defaults: ClassVar[Defaults]

    def prepare(self, resumed: bool) -> None:
        """Work that comes once, before the first step."""

    @property
    def learning(self) -> nn.Module:
        """What is in training mode during a step."""
        return self.system

    def learners(self) -> dict[str, Learner]:
        raise NotImplementedError

    def losses(self, indices: np.ndarray) -> Iterator[tuple[str, Tensor]]:
        """A mean loss for each learner. Each takes its step before the next loss is asked for."""
        raise NotImplementedError

    def answers(self, indices: np.ndarray) -> Tensor:
        """The engine's rows for these validation images."""
        raise NotImplementedError

    def review(self, judge: Judge) -> float:
        return judge.measure(self.validation(self.answers), self.data["val"]).score.value

    def on_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.team.device)

    @torch.no_grad()
    def validation(self, answers: Callable[[np.ndarray], Tensor]) -> np.ndarray:
        self.system.eval()
        parts = batches(self.team.share(np.arange(len(self.data["val"]))), self.team.device)
        return self.team.gather([answers(part) for part in parts]).cpu().numpy()
