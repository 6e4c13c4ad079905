"""GoogLeNet (Szegedy et al., 2014) from torchvision, and Inception v3 (2015) from timm, with their auxiliary heads."""

from collections import OrderedDict
from dataclasses import replace

from timm.models.inception_v3 import InceptionAux as AuxiliaryV3
from torch import nn
from torchvision.models import GoogLeNet
from torchvision.models.googlenet import BasicConv2d, InceptionAux

from edgekiln.zoo import Order, timm_models
from edgekiln.zoo.blocks import swap_layers
from edgekiln.zoo.network import Auxiliary, Network
from edgekiln.zoo.weights import load_torchvision


def _googlenet(order: Order) -> Network:
    module = GoogLeNet(order.labels, aux_logits=False, init_weights=True)
    # With its ReLU as a layer, which a recipe can swap.
    swap_layers(module, (BasicConv2d,), lambda old: nn.Sequential(OrderedDict(conv=old.conv, bn=old.bn, act=nn.ReLU())))
    taps = {"inception4a": 512, "inception4d": 528}
    heads = [Auxiliary(layer, InceptionAux(channels, order.labels)) for layer, channels in taps.items()]
    network = Network(module=module, classifier="fc", mean=(0.5,) * 3, std=(0.5,) * 3, auxiliaries=heads)
    return load_torchvision(network, "googlenet") if order.pretrained else network


def build(order: Order) -> Network:
    if order.architecture == "googlenet":
        return _googlenet(order)
    head = nn.Sequential(nn.AdaptiveAvgPool2d(17), AuxiliaryV3(768, order.labels))
    return replace(timm_models.build(order), auxiliaries=[Auxiliary("Mixed_6e", head, counted=True)])
