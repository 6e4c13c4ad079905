"""Several networks as one. The mean of their logits is one linear layer on their joined features."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from edgekiln.zoo.network import Member, Network


class Ensemble(nn.Module):
    def __init__(self, members: list[Network], features: int, labels: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(member.module for member in members)
        self.classifier = nn.Linear(features, labels)
        mean, std = (torch.tensor([getattr(one, name) for one in members])[..., None, None] for name in ("mean", "std"))
        # The input is normalised as the first member takes it.
        self._alike = [(one.mean, one.std) == (members[0].mean, members[0].std) for one in members]
        self.gain = nn.Buffer(std[0] / std, persistent=False)
        self.shift = nn.Buffer((mean[0] - mean) / std, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        features = [
            member(images if self._alike[number] else images * self.gain[number] + self.shift[number])
            for number, member in enumerate(self.members)
        ]
        return self.classifier(torch.cat(features, 1))


def ensemble_of(networks: list[Network]) -> Network:
    members = [Member(network, network.module.get_submodule(network.classifier)) for network in networks]
    shapes = [next(member.classifier.parameters()).shape for member in members]
    origins = [network.origin for network in networks]
    ensemble = Network(
        module=Ensemble(networks, sum(shape[1] for shape in shapes), shapes[0][0]),
        classifier="classifier",
        side=networks[0].side,
        fixed_size=any(network.fixed_size for network in networks),
        mean=networks[0].mean,
        std=networks[0].std,
        origin=" + ".join(dict.fromkeys(filter(None, origins))) or None,
        licence=" + ".join(dict.fromkeys(filter(None, (network.licence for network in networks)))) or None,
        members=members,
    )
    _join(ensemble)
    return ensemble


@contextmanager
def apart(ensemble: Network) -> Iterator[list[Network]]:
    """The members with their own classifiers, to be trained one by one."""
    for member in ensemble.members:
        member.network.module.set_submodule(member.network.classifier, member.classifier)
    yield [member.network for member in ensemble.members]
    _join(ensemble)


@torch.no_grad()
def _join(ensemble: Network) -> None:
    joint = dict(ensemble.module.get_submodule(ensemble.classifier).named_parameters())
    heads = [dict(member.classifier.named_parameters()) for member in ensemble.members]
    joint["weight"].copy_(torch.cat([head["weight"].flatten(1) for head in heads], 1) / len(heads))
    joint["bias"].zero_()
    for member, head in zip(ensemble.members, heads, strict=True):
        if "bias" in head:
            joint["bias"].add_(head["bias"].to(joint["bias"]) / len(heads))
        member.network.module.set_submodule(member.network.classifier, nn.Identity())
