"""Fits the last layers alone, to their optimum, on frozen features."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

PENALTY = 8.0


@torch.no_grad()
def logits_of(classifier: nn.Module, features: Tensor) -> Tensor:
    parameters = dict(classifier.named_parameters())
    return features @ parameters["weight"].flatten(1).T + parameters.get("bias", 0)


def fit_head(classifier: nn.Module, features: Tensor, loss: Callable[[Tensor], Tensor]) -> float:
    """Returns `loss(logits)`. A penalty, which fades as images are added, holds the weights near where they were."""
    parameters = dict(classifier.named_parameters())
    before = logits_of(classifier, features)
    mean = features.mean(0) * ("bias" in parameters)
    scale = (features - mean).square().sum(1).mean().sqrt().clamp(min=1e-6) / 10
    centred = (features - mean) / scale
    weight = features.new_zeros(before.shape[1], features.shape[1], requires_grad=True)
    bias = features.new_zeros(before.shape[1], requires_grad="bias" in parameters)
    solver = torch.optim.LBFGS([weight, bias], max_iter=40, history_size=10, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        solver.zero_grad()
        value = loss(before + centred @ weight.T + bias) + PENALTY * weight.square().sum() / len(features)
        value.backward()
        return value

    solver.step(objective)
    with torch.no_grad():
        parameters["weight"].add_((weight / scale).view_as(parameters["weight"]))
        if "bias" in parameters:
            parameters["bias"].add_(bias - (weight / scale) @ mean)
        return loss(before + centred @ weight.T + bias).item()


@torch.no_grad()
def fit_projector(projector: nn.Linear, features: Tensor, embeddings: Tensor) -> None:
    """By ridge regression, scaled so that the optimiser's steps are small beside it."""
    mean = features.mean(0)
    gram = (features - mean).T @ (features - mean)
    gram.diagonal().add_(2 * gram.diagonal().mean() + 1e-6)
    weight = 20 * torch.linalg.solve(gram, (features - mean).T @ embeddings)
    projector.weight.copy_(weight.T)
    projector.bias.copy_(-mean @ weight)
