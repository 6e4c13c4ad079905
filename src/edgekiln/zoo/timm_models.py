"""Any timm classifier, with its weights from Hugging Face."""

import logging
from typing import Any

import timm

from edgekiln.errors import SettingsError, suggest
from edgekiln.zoo import TIMM, Order, family_of
from edgekiln.zoo.network import Network
from edgekiln.zoo.shortcuts import change_shortcuts
from edgekiln.zoo.weights import unobtainable

TIMM_NAMES = {"xception": "legacy_xception", "inception_v3": "inception_v3.tv_in1k"}


def build(order: Order) -> Network:
    name, pretrained = TIMM_NAMES.get(order.architecture, order.architecture.removeprefix(TIMM)), order.pretrained
    if not timm.is_model(name):
        near = suggest(name, timm.list_models())
        cure = near if near.startswith("Did") else "`timm.list_models()` gives the names."
        raise SettingsError(f'timm has no model "{name}". {cure}')
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        fixed = bool(timm.get_pretrained_cfg_value(name, "fixed_input_size"))
        sized: dict[str, Any] = {"img_size": order.size} if fixed and order.size else {}
        module = timm.create_model(name, pretrained=pretrained, num_classes=order.labels, **sized)
    except Exception as error:  # The hub, its HTTP client and timm each raise their own.
        if pretrained:
            raise unobtainable(name, "Hugging Face", error) from error
        raise SettingsError(f'timm cannot build "{name}": {error}. Check the recipe\'s architecture.') from error
    if order.design.shortcut != "residual" and "shortcut" in family_of(order.architecture).options:
        change_shortcuts(module, order)
    card: Any = module.pretrained_cfg
    classifier = card["classifier"]
    return Network(
        module=module,
        classifier=classifier if isinstance(classifier, str) else classifier[0],
        side=card["input_size"][1],
        fixed_size=fixed,
        mean=tuple(card["mean"]),
        std=tuple(card["std"]),
        origin=(card.get("hf_hub_id") or card.get("url")) if pretrained else None,
        licence=card.get("license") if pretrained else None,
    )
