"""The architectures. Each family is a module with `build(order)`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from edgekiln.settings.design import Design
from edgekiln.tables import require

if TYPE_CHECKING:
    from edgekiln.zoo.network import Network

TIMM = "timm:"
OWN = re.compile(r"(?P<file>[^/\\:]+\.py):(?P<name>\w+)")


@dataclass(frozen=True)
class Family:
    """What can be said of an architecture without loading PyTorch."""

    module: str
    options: tuple[str, ...] = ()
    """The keys of a Design that only it takes."""
    has_weights: bool = True
    least_side: int = 16
    most_side: int = 2048
    paper_labels: int = 1000


_RESNET = Family("edgekiln.zoo.timm_models", ("shortcut",))
_VGG = Family("edgekiln.zoo.timm_models", least_side=32)
ARCHITECTURES = {
    **{f"shufflenet_v2_{width}": Family("edgekiln.zoo.shufflenet_v2") for width in ("x0_5", "x1_0", "x1_5", "x2_0")},
    **{f"shufflenet_v1_g{g}": Family("edgekiln.zoo.shufflenet_v1", ("shuffle",), False) for g in (1, 2, 3, 4, 8)},
    "squeezenet1_0": Family("edgekiln.zoo.squeezenet", ("bypass",), least_side=21),
    "squeezenet1_1": Family("edgekiln.zoo.squeezenet", ("bypass",), least_side=17),
    "lenet5": Family("edgekiln.zoo.lenet", ("rbf",), has_weights=False, most_side=512, paper_labels=10),
    "capsnet": Family("edgekiln.zoo.capsnet", has_weights=False, least_side=17, most_side=96, paper_labels=10),
    "alexnet": Family("edgekiln.zoo.alexnet", ("two_towers",), least_side=63),
    "zfnet": Family("edgekiln.zoo.alexnet", has_weights=False, least_side=64),
    **{f"vgg{depth}{norm}": _VGG for depth in (11, 13, 16, 19) for norm in ("", "_bn")},
    "googlenet": Family("edgekiln.zoo.inception"),
    "inception_v3": Family("edgekiln.zoo.inception", least_side=75),
    "inception_resnet_v2": Family("edgekiln.zoo.timm_models", least_side=75),
    "xception": Family("edgekiln.zoo.timm_models"),
    **{f"resnet{depth}": _RESNET for depth in (18, 34, 50, 101, 152)},
    "dcgan": Family("edgekiln.zoo.dcgan", has_weights=False, least_side=32, most_side=256),
    "resnext50_32x4d": _RESNET,
    f"{TIMM}<name>": _RESNET,
    "<file>.py:<class>": Family("edgekiln.zoo.own", ("arguments",), has_weights=False),
}


@dataclass(frozen=True)
class Order:
    """One network to build."""

    architecture: str
    labels: int
    pretrained: bool = False
    size: tuple[int, int] | None = None
    design: Design = field(default_factory=Design)
    sources: Mapping[str, str] = field(default_factory=dict)
    """The code of a user's own modules, by file name."""
    file: Path | None = None
    """Starting weights."""


def family_of(architecture: str) -> Family:
    if architecture.startswith(TIMM):
        return ARCHITECTURES[f"{TIMM}<name>"]
    row = "<file>.py:<class>" if OWN.fullmatch(architecture) else architecture
    return ARCHITECTURES[require(ARCHITECTURES, "architecture", row)]


def build(
    architecture: str,
    labels: int,
    pretrained: bool = False,
    size: tuple[int, int] | None = None,
    design: Design | None = None,
    sources: Mapping[str, str] | None = None,
    file: Path | None = None,
) -> Network:
    """The classifier, with `labels` outputs, never starts from pretrained weights."""
    from edgekiln.zoo.assembly import assemble

    return assemble(Order(architecture, labels, pretrained, size, design or Design(), sources or {}, file))
