"""The one number that makes a network's scores mean what they say."""

from collections.abc import Sequence

import torch
from torch import Tensor

from edgekiln.data.index import Sample
from edgekiln.tasks import Task

MOST_IMAGES = 5000


def fit_temperature(task: Task, logits: Tensor, samples: Sequence[Sample]) -> float:
    """What to divide the logits by, for the least loss on `samples`: from a tenth to ten."""
    stride = 1 + len(samples) // MOST_IMAGES
    logits, samples = logits[::stride], samples[::stride]
    expected = task.expected(torch.from_numpy(task.truth(samples)))
    # Without a little doubt, a faultless validation would ask for certainty.
    doubt = 1 / (len(samples) + 2)

    def loss(power: float) -> float:
        return task.loss(logits / 10**power, expected, doubt).mean().item()

    coarse = min((step / 10 for step in range(-9, 10)), key=loss)
    return 10 ** min((coarse + step / 100 for step in range(-10, 11)), key=loss)
