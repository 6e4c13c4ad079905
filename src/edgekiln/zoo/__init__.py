"""The architectures. Each family is a module with `build(name, labels, pretrained, size)`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edgekiln.tables import lookup, require

if TYPE_CHECKING:
    from edgekiln.zoo.network import Network

TIMM = "timm:"

ARCHITECTURES = {
    **{f"shufflenet_v2_{width}": "edgekiln.zoo.shufflenet_v2" for width in ("x0_5", "x1_0", "x1_5", "x2_0")},
    **{f"squeezenet1_{version}": "edgekiln.zoo.squeezenet" for version in (0, 1)},
    f"{TIMM}<name>": "edgekiln.zoo.timm_models",
}


def table_row(architecture: str) -> str:
    return require(ARCHITECTURES, "architecture", f"{TIMM}<name>" if architecture.startswith(TIMM) else architecture)


def build(architecture: str, labels: int, pretrained: bool = False, size: tuple[int, int] | None = None) -> Network:
    """The classifier, with `labels` outputs, always starts at random."""
    return lookup(ARCHITECTURES, "architecture", table_row(architecture)).build(architecture, labels, pretrained, size)
