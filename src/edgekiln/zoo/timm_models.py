"""Any timm classifier, with its weights from Hugging Face."""

import logging
from typing import Any

import timm

from edgekiln.errors import SettingsError, suggest
from edgekiln.zoo import TIMM
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import unobtainable


def build(name: str, labels: int, pretrained: bool, size: tuple[int, int] | None) -> Network:
    name = name.removeprefix(TIMM)
    if not timm.is_model(name):
        near = suggest(name, timm.list_models())
        cure = near if near.startswith("Did") else "`timm.list_models()` gives the names."
        raise SettingsError(f'timm has no model "{name}". {cure}')
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        fixed = bool(timm.get_pretrained_cfg_value(name, "fixed_input_size"))
        sized: dict[str, Any] = {"img_size": size} if fixed and size else {}
        module = timm.create_model(name, pretrained=pretrained, num_classes=labels, **sized)
    except Exception as error:  # The hub, its HTTP client and timm each raise their own.
        if pretrained:
            raise unobtainable(name, "Hugging Face", error) from error
        raise SettingsError(f'timm cannot build "{name}": {error}. Check the recipe\'s architecture.') from error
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
