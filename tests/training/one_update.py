"""Run by test_distributed.py, alone and under torchrun: one update and a validation, with nothing random."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torch import nn

from edgekiln.data.index import Sample
from edgekiln.settings.schema import Recipe
from edgekiln.tasks.classify import Classify
from edgekiln.training.feeds import View
from edgekiln.training.loop import Trainer
from edgekiln.training.objective import Objective
from edgekiln.training.stepper import Stepper
from edgekiln.training.student import Student
from edgekiln.training.team import join

torch.manual_seed(0)
module = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(32, 2)).eval()
images, recipe = torch.randn(7, 3, 4, 4), Recipe(architecture="", precision="fp32")
samples = [Sample(str(number), "", ("ab"[number % 2],)) for number in range(7)]
task = Classify(SimpleNamespace(labels=["a", "b"], balanced=False))

with join("cpu") as team:
    objective = Objective(task, samples, None, recipe, team.device)
    feed = SimpleNamespace(training=lambda indices, view: (images[indices], None))
    stepper = Stepper(Student(module, module[-1], None), feed, objective, recipe, team, "fp32")
    stepper.step(np.arange(7), View(), 1e-2, np.random.default_rng(0))
    gradients = [parameter.grad.clone() for parameter in module.parameters()]
    trainer = Trainer(
        whole=module, objective=objective, val=samples, recipe=recipe, team=team, checkpoint=None, report=None
    )
    validated = trainer.outputs(nn.Identity(), lambda indices: torch.tensor(indices), np.arange(7), "")
    if team.leads:
        torch.save({"gradients": gradients, "weights": module.state_dict(), "validated": validated}, Path(sys.argv[1]))
