"""Where training runs."""

import torch

from edgekiln.errors import TrainingError


def pick_device(wanted: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return torch.device(next(name for name, is_present in present.items() if is_present))
    if not present[wanted]:
        raise TrainingError(f"train.device is {wanted}, but PyTorch finds no such device here. Set it to auto or cpu.")
    return torch.device(wanted)
