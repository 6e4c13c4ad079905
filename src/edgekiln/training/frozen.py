"""Cuts a network in two, so that the early part runs once per image and only the late part trains."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.utils.flop_counter import FlopCounterMode

from edgekiln.zoo.tracing import trace_blocks


@dataclass(frozen=True)
class Halves:
    """Both share their layers with the whole network."""

    front: nn.Module
    tail: nn.Module


class _Costs(fx.Interpreter):
    def __init__(self, module: fx.GraphModule) -> None:
        super().__init__(module)
        self.flops: dict[fx.Node, int] = {}
        self.tensors: set[fx.Node] = set()

    def run_node(self, node: fx.Node) -> Any:
        with FlopCounterMode(display=False) as counter:
            result = super().run_node(node)
        self.flops[node] = counter.get_total_flops()
        if isinstance(result, Tensor) and result.ndim > 1:
            self.tensors.add(node)
        return result


def split(module: nn.Module, example: Tensor, tail_share: float) -> Halves | None:
    """The cut that leaves the tail nearest to `tail_share` of the arithmetic. None if the code cannot be traced."""
    if (traced := trace_blocks(module)) is None:
        return None
    costs = _Costs(traced)
    with torch.no_grad():
        costs.run(example)
    nodes, total = list(traced.graph.nodes), sum(costs.flops.values())
    live: set[fx.Node] = set()
    shares, spent = {}, 0
    for place, node in enumerate(nodes):
        spent += costs.flops[node]
        later = set(nodes[place + 1 :])
        live = {earlier for earlier in {*live, node} if not later.isdisjoint(earlier.users)}
        if live == {node} and node in costs.tensors and 0 < spent < total:
            shares[place] = 1 - spent / total
    if not shares:
        return None
    # Among equals the last, so that a convolution keeps its normalisation and activation.
    place = min(shares, key=lambda place: (abs(shares[place] - tail_share), -place))
    return Halves(_part(traced, nodes[0], nodes[1 : place + 1]), _part(traced, nodes[place], nodes[place + 1 :]))


def _part(traced: fx.GraphModule, entry: fx.Node, nodes: list[fx.Node]) -> nn.Module:
    graph = fx.Graph()
    copies = {entry: graph.placeholder("x")}
    for node in nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    if nodes[-1].op != "output":
        graph.output(copies[nodes[-1]])
    return fx.GraphModule(traced, graph)
