"""Trains a generator against a discriminator, and before that the judge of its pictures."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgekiln.progress import track
from edgekiln.runtime.noise import NOISE
from edgekiln.training.augment import THUMBNAILS, augmented, draw_frames, resized
from edgekiln.training.coaches.coach import Adam, Coach, Learner
from edgekiln.training.schedule import Defaults
from edgekiln.training.stepper import seeded
from edgekiln.zoo.systems.gan import JUDGED_SIDE

JUDGE_STEPS, JUDGE_BATCH, JUDGE_RATE, JUDGE_EPOCHS = 800, 64, 3e-3, 20


class GanCoach(Coach):
    defaults = Defaults(
        title="training", images=200_000, least_epochs=5, most_epochs=400, batch_size=64, learning_rate=1.2e-3
    )

    def prepare(self, resumed: bool) -> None:
        self._labels = self.on_device(self.data.class_numbers(self.data["train"]))
        if len(self.data.labels) > 1 and not resumed:
            self._train_judge()

    def _train_judge(self) -> None:
        judge, size, images = self.system.judge.train(), (JUDGED_SIDE, JUDGED_SIDE), len(self._labels)
        learner, random = Adam(judge.parameters()), seeded(0)
        steps = min(JUDGE_STEPS, 1 + JUDGE_EPOCHS * images // JUDGE_BATCH)
        for step in track(range(steps), "training the judge", steps):
            indices = random.integers(images, size=JUDGE_BATCH)
            frames = draw_frames(JUDGE_BATCH, size, THUMBNAILS, False, self.team.device)
            views = self.images.network.normalise(augmented(self.images.stored(indices), frames, size, THUMBNAILS))
            judge.zero_grad()
            functional.cross_entropy(judge.last(judge.features(views)), self._labels[indices]).backward()
            learner.step(JUDGE_RATE * min((step + 1) / 20, 1 - step / steps))

    @property
    def learning(self) -> nn.Module:
        return nn.ModuleList([self.system.generator, self.system.discriminator])

    def learners(self) -> dict[str, Learner]:
        return {
            name: Adam(self.system.get_submodule(name).parameters(), betas=(0.5, 0.999), weight_decay=0)
            for name in ("discriminator", "generator")
        }

    def losses(self, indices: np.ndarray) -> Iterator[tuple[str, Tensor]]:
        gan, labels = self.system, self._labels[indices]
        real = self.images.network.normalise(resized(self.images.stored(indices), gan.size))
        if self.recipe.flip:
            real = torch.where(torch.rand_like(real[:, :1, :1, :1]) < 0.5, real, real.flip(3))
        asked = [255 * functional.one_hot(labels, gan.classes)] if gan.classes else []
        fake = gan.draw(torch.cat([torch.randint(256, (len(real), NOISE), device=real.device), *asked], 1).float())

        def cost(outputs: Tensor, sign: int) -> Tensor:
            own_class = outputs.gather(1, 1 + labels[:, None])[:, 0] if gan.classes else 0
            return functional.softplus(sign * (outputs[:, 0] + own_class)).mean()

        on_real, on_fake = (gan.discriminator(pictures).float() for pictures in (real, fake.detach()))
        # Only the discriminator learns to name classes. A generator that did would draw one picture for each.
        naming = functional.cross_entropy(on_real[:, 1:], labels) if gan.classes else 0
        yield "discriminator", cost(on_real, -1) + cost(on_fake, 1) + naming
        yield "generator", cost(gan.discriminator(fake).float(), -1)

    def answers(self, indices: np.ndarray) -> Tensor:
        return self.system(self.on_device(self.data.pixels([self.data["val"][i] for i in indices], self.spec)))
