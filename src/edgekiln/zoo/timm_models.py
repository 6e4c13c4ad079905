"""Any timm classifier, with its weights from Hugging Face."""

import logging
from typing import Any

import timm

from edgekiln.errors import SettingsError, suggest
from edgekiln.zoo import TIMM
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import unobtainable


def build(name: str, labels: int, pretrained: bool) -> Network:
    name = name.removeprefix(TIMM)
    if not timm.is_model(name):
        near = suggest(name, timm.list_models())
        cure = near if near.startswith("Did") else "`timm.list_models()` gives the names."
        raise SettingsError(f'timm has no model "{name}". {cure}')
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        module = timm.create_model(name, pretrained=pretrained, num_classes=labels)
    except Exception as error:  # The hub, its HTTP client and timm each raise their own.
        if pretrained:
            raise unobtainable(name, "Hugging Face", error) from error
        raise SettingsError(f'timm cannot build "{name}": {error}. Check the recipe\'s architecture.') from error
    card: Any = module.pretrained_cfg
    classifier = card["classifier"]
    return Network(
        module=module,
        classifier=classifier if isinstance(classifier, str) else classifier[0],
        side=min(card["input_size"][1], 384),
        mean=tuple(card["mean"]),
        std=tuple(card["std"]),
        origin=(card.get("hf_hub_id") or card.get("url")) if pretrained else None,
        licence=card.get("license") if pretrained else None,
    )
