"""Fits the last layer alone, to its optimum, on frozen features."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

PENALTY = 8.0


@torch.no_grad()
def embeddings(module: nn.Module, classifier: nn.Module, batches: Iterable[Tensor]) -> Tensor:
    """What `classifier` is given, averaged over any positions."""
    seen = []

    def keep(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        seen.append((inputs[0].mean((2, 3)) if inputs[0].ndim == 4 else inputs[0]).float())

    module.eval()
    with classifier.register_forward_pre_hook(keep):
        for batch in batches:
            module(batch)
    return torch.cat(seen)


def fit_head(
    classifier: nn.Module, features: Tensor, expected: Tensor, loss: Callable[[Tensor, Tensor], Tensor]
) -> float:
    """Returns `loss(logits, expected)`, a mean over images. The penalty fades as images are added."""
    mean = features.mean(0)
    scale = (features - mean).square().sum(1).mean().sqrt().clamp(min=1e-6) / 10
    centred = (features - mean) / scale
    weight = features.new_zeros(expected.shape[1], features.shape[1], requires_grad=True)
    bias = features.new_zeros(expected.shape[1], requires_grad=True)
    solver = torch.optim.LBFGS([weight, bias], max_iter=40, history_size=10, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        solver.zero_grad()
        value = loss(centred @ weight.T + bias, expected) + PENALTY * weight.square().sum() / len(features)
        value.backward()
        return value

    solver.step(objective)
    with torch.no_grad():
        parameters = dict(classifier.named_parameters())
        parameters["weight"].copy_((weight / scale).view_as(parameters["weight"]))
        if "bias" in parameters:
            parameters["bias"].copy_(bias - (weight / scale) @ mean)
        return loss(centred @ weight.T + bias, expected).item()
