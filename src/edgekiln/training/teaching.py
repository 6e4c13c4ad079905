"""What a trained teacher leaves for its students."""

import numpy as np
import torch
from torch.nn import functional

from edgekiln.training.course import Course
from edgekiln.training.objective import Lessons


@torch.no_grad()
def give_lessons(course: Course) -> Lessons:
    embeddings, trainer = course.embeddings(), course.trainer
    parameters = dict(course.network.module.get_submodule(course.network.classifier).named_parameters())
    logits = embeddings[trainer.objective.labelled :] @ parameters["weight"].flatten(1).T + parameters.get("bias", 0)
    directions = functional.normalize(embeddings - embeddings.mean(0))
    return Lessons(directions.cpu().numpy().astype(np.float16), trainer.scores(logits).astype(np.float16))
