"""From a family's network to the one that a recipe designs."""

from dataclasses import replace
from importlib import import_module

from edgekiln.zoo import Order, family_of
from edgekiln.zoo.blocks import with_blocks
from edgekiln.zoo.ensemble import ensemble_of
from edgekiln.zoo.network import Network
from edgekiln.zoo.spatial_transformer import behind_transformer
from edgekiln.zoo.weights import load_starting_weights


def assemble(order: Order) -> Network:
    members = [_single(replace(order, architecture=name)) for name in (order.architecture, *order.design.ensemble)]
    if len(members) == 1:
        return members[0]
    if order.size is None and (sides := [member.side for member in members if member.fixed_size]):
        return replace(assemble(replace(order, size=(sides[0], sides[0]))), side=sides[0])
    return ensemble_of(members)


def _single(order: Order) -> Network:
    network = import_module(family_of(order.architecture).module).build(order)
    if order.file:
        network = load_starting_weights(network, order.file)
    network = with_blocks(network, order)
    return behind_transformer(network) if order.design.spatial_transformer else network
