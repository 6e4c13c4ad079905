"""All that a run needs in order to go on as if it had never stopped."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

from edgekiln.files import flush_to_disk, whole_file
from edgekiln.training.team import Team

Value = TypeVar("Value")
Curves = list[dict[str, float]]
Weights = dict[str, Tensor]


@dataclass
class State:
    """Random numbers are not here: each step seeds its own."""

    decisions: dict[str, Any] = field(default_factory=dict)
    """What probes, clocks and validation chose, so that each is asked once."""
    finished: list[str] = field(default_factory=list)
    """Phases."""
    curves: Curves = field(default_factory=list)
    weights: Weights | None = None
    best: Weights | None = None
    best_score: float = -1.0
    best_temperature: float = 1.0
    phase: dict[str, Any] = field(default_factory=dict)
    """The unfinished phase's step, optimiser and average."""


class Checkpoint:
    """Only the leader's disk is used."""

    def __init__(self, path: Path, fingerprint: str, team: Team, seconds: float) -> None:
        self._path, self._fingerprint, self._team, self._seconds = path, fingerprint, team, seconds
        self._saved = time.monotonic()
        self.state = team.agree(self._load)

    def _load(self) -> State:
        stored = torch.load(self._path, "cpu", weights_only=True) if self._path.exists() else {}
        return State(**stored["state"]) if stored.get("fingerprint") == self._fingerprint else State()

    def decide(self, name: str, choose: Callable[[], Value]) -> Value:
        """`choose` runs on the leader alone, and once in the life of the run."""
        if name not in self.state.decisions:
            self.state.decisions[name] = self._team.agree(choose)
        return self.state.decisions[name]

    def remember(self, name: str, find: Callable[[], Value]) -> Value:
        """Like `decide`, but every member runs `find`, and the answer is saved at once."""
        if name not in self.state.decisions:
            self.state.decisions[name] = find()
            self.save({})
        return self.state.decisions[name]

    @property
    def due(self) -> bool:
        return self._team.leads and time.monotonic() - self._saved >= self._seconds

    def save(self, weights: Weights) -> None:
        if self._team.leads:
            with whole_file(self._path) as scratch:
                # Given a path, PyTorch reports a full disk as an error of its own.
                with scratch.open("wb") as file:
                    state = vars(self.state) | {"weights": weights}
                    torch.save({"fingerprint": self._fingerprint, "state": state}, file)
                flush_to_disk(scratch)
        self._saved = time.monotonic()
