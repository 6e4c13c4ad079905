"""From a family's network to the one that a recipe designs."""

from collections import OrderedDict
from dataclasses import replace
from importlib import import_module
from pkgutil import resolve_name

from torch import nn

from edgekiln.errors import TrainingError
from edgekiln.zoo import Order, family_of
from edgekiln.zoo.blocks import with_blocks
from edgekiln.zoo.ensemble import ensemble_of
from edgekiln.zoo.network import Network, readout
from edgekiln.zoo.spatial_transformer import behind_transformer
from edgekiln.zoo.systems import SYSTEMS
from edgekiln.zoo.weights import load_starting_weights


def assemble(order: Order) -> Network:
    if not order.design.system:
        return _classifier(order)
    kind = SYSTEMS[order.design.system]
    order, system = replace(order, size=order.size or (kind.side, kind.side)), resolve_name(kind.builder)
    classifier = _classifier(system.ordered(order))
    module = system(order, classifier)
    return replace(classifier, module=module, classifier="", side=module.size[0], fixed_size=True, auxiliaries=[])


def _classifier(order: Order) -> Network:
    """A weights file may be of the bare architecture, or of the whole design."""
    try:
        return _whole(order)
    except TrainingError as unfit:
        if not order.file:
            raise
        try:
            return load_starting_weights(_whole(replace(order, file=None)), order.file)
        except TrainingError:
            raise unfit from None


def _whole(order: Order) -> Network:
    members = [_single(replace(order, architecture=name)) for name in (order.architecture, *order.design.ensemble)]
    if len(members) == 1:
        return members[0]
    if order.size is None and (sides := [member.side for member in members if member.fixed_size]):
        return replace(_whole(replace(order, size=(sides[0], sides[0]))), side=sides[0])
    return ensemble_of(members)


def _single(order: Order) -> Network:
    network = import_module(family_of(order.architecture).module).build(order)
    if order.file:
        network = load_starting_weights(network, order.file)
    if not network.classifier:
        module = nn.Sequential(OrderedDict(body=network.module, readout=readout(order.labels)))
        network = replace(network, module=module, classifier="readout")
    network = with_blocks(network, order)
    return behind_transformer(network) if order.design.spatial_transformer else network
