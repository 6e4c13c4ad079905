"""Starts a team's processes, as torchrun does."""

import logging
import operator
import os
from collections.abc import Callable

import torch

from edgekiln.errors import TrainingError
from edgekiln.runtime.parallel import cores
from edgekiln.settings.schema import Recipe
from edgekiln.training.team import pick_device


def launch(recipe: Recipe, work: Callable[[], None]) -> None:
    """Runs `work`, which must pickle, once per member: every local GPU by default, more nodes by torchrun's PET_*."""
    on_gpus = pick_device(recipe.device) == "cuda"
    local = recipe.processes or os.environ.get("PET_NPROC_PER_NODE") or (torch.cuda.device_count() if on_gpus else 1)
    one_node = os.environ.get("PET_NNODES", "1") == "1"
    if "RANK" in os.environ or (one_node and str(local) == "1"):
        work()
        return

    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import elastic_launch
    from torch.distributed.run import config_from_args, get_args_parser

    options = [f"--nproc-per-node={local}"]
    if one_node:
        options += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    if str(local).isdigit():
        os.environ.setdefault("OMP_NUM_THREADS", str(max(1, cores() // int(local))))
    config, _, _ = config_from_args(get_args_parser().parse_args([*options, "unused"]))
    logging.getLogger("torch.distributed.elastic").setLevel(logging.CRITICAL)
    try:
        elastic_launch(config, operator.call)(work)
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        detail = failure.message if isinstance(failure.message, str) else failure.message["message"]
        raise TrainingError(
            f"rank {rank} failed ({detail}). Running again resumes from the last checkpoint."
        ) from error
