"""Karpathy and Fei-Fei's two models (2015) on one frozen backbone: one writes a caption, and one aligns regions with
words. The regions are a fixed grid, where theirs come from a detector."""

from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgekiln.runtime.captions import BASE, SENTENCES
from edgekiln.runtime.words import MOST_WORDS
from edgekiln.zoo import Order
from edgekiln.zoo.network import Network
from edgekiln.zoo.systems.backbone import Backbone
from edgekiln.zoo.systems.suppression import rows_of
from edgekiln.zoo.systems.system import System

WIDTH, DROPOUT = 256, 0.4
BEAMS, NEVER = 3, -1e4
MARGIN = 0.2
GRIDS = ((1, 1), (2, 2), (3, 3), (1, 3), (3, 1))
"""The whole picture and 19 regions."""


def _region_weights(grid: tuple[int, int]) -> Tensor:
    """(regions, cells), each row a mean."""
    cells = torch.eye(grid[0] * grid[1]).view(1, -1, *grid)
    return torch.cat([functional.adaptive_avg_pool2d(cells, parts)[0].flatten(1).T for parts in GRIDS])


class _Cell(nn.Module):
    """A GRU's step. PyTorch's own takes no beams."""

    def __init__(self) -> None:
        super().__init__()
        self.reads, self.recalls = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, 3 * WIDTH, bias=False)

    def forward(self, read: Tensor, state: Tensor) -> Tensor:
        """`read` has been through `reads`."""
        (gates, fresh), (own_gates, own) = (x.split(2 * WIDTH, -1) for x in (read, self.recalls(state)))
        reset, keep = (gates + own_gates).sigmoid().chunk(2, -1)
        fresh = (fresh + reset * own).tanh()
        return fresh + keep * (state - fresh)


class Writer(nn.Module):
    def __init__(self, features: int, words: int) -> None:
        super().__init__()
        self.sees = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(features, WIDTH), nn.Tanh())
        self.embedding, self.cell = nn.Embedding(words, WIDTH), _Cell()
        self.says = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(WIDTH, words))
        nn.init.normal_(self.embedding.weight, std=0.3)
        places = torch.arange(BEAMS * words)
        self.beam_of = nn.Buffer(places // words, persistent=False)
        self.word_of = nn.Buffer(places % words, persistent=False)
        self.digits = nn.Buffer(torch.tensor(list(product(range(BASE), repeat=2))[:words]).float(), persistent=False)
        self.barred = nn.Buffer(NEVER * (torch.arange(words) < torch.tensor([[2], [0]])).float(), persistent=False)
        """A caption is never empty, and never says UNKNOWN."""
        self.barred[1, 1] = NEVER
        self.ended = nn.Buffer(NEVER * (torch.arange(words) > 0).float(), persistent=False)
        self.first_beam = nn.Buffer(NEVER * (torch.arange(BEAMS) > 0).float(), persistent=False)

    def loss(self, whole: Tensor, words: Tensor) -> Tensor:
        """`whole` is (sentences, 1, features)."""
        state = picture = self.sees(whole)
        before = functional.pad(words, (1, 0))[:, :-1]
        counted = (before > 0) | (torch.arange(MOST_WORDS, device=words.device) == 0)
        reads = self.cell.reads(functional.dropout(self.embedding(before), DROPOUT, self.training) + picture)
        states = [state := self.cell(read, state) for read in reads.split(1, 1)[: int(counted.any(0).sum())]]
        counted, words = counted[:, : len(states)], words[:, : len(states)]
        return functional.cross_entropy(self.says(torch.cat(states, 1)[counted]).float(), words[counted])

    def forward(self, whole: Tensor) -> Tensor:
        """Beam search, unrolled: the best caption's digits, and its score."""
        picture = self.sees(whole)
        state, total = picture.expand(-1, BEAMS, -1), self.first_beam.expand(whole.shape[0], -1)
        word = torch.zeros_like(total, dtype=torch.long)
        said = list[Tensor]()
        for step in range(MOST_WORDS):
            state = self.cell(self.cell.reads(self.embedding(word) + picture), state)
            chances = self.says(state).log_softmax(2) + self.barred[min(step, 1)]
            if step:
                chances = torch.where((word == 0)[..., None], self.ended, chances)
            total, places = (total[..., None] + chances).flatten(1).topk(BEAMS)
            beam, word = self.beam_of[places], self.word_of[places]
            state = rows_of(state, beam)
            said = [torch.cat([*(rows_of(earlier, beam) for earlier in said), word[..., None]], 2)]
        best = said[0][:, 0]
        score = (total[:, :1] / (1 + (best > 0).float().sum(1, keepdim=True))).exp()
        return torch.cat([self.digits[best].flatten(1), score], 1)


class Sentences(nn.Module):
    """Each word in its sentence, by a bidirectional RNN. The padding comes out as zeros."""

    def __init__(self, words: int, dimensions: int) -> None:
        super().__init__()
        self.embedding = nn.Sequential(table := nn.Embedding(words, WIDTH), nn.Dropout(DROPOUT))
        nn.init.normal_(table.weight, std=0.3)
        self.onward, self.backward, self.out = _Cell(), _Cell(), nn.Linear(WIDTH, dimensions)

    def forward(self, words: Tensor) -> Tensor:
        embedded, present = self.embedding(words), (words > 0).float()[..., None]
        both = embedded
        for cell, direction in (self.onward, 1), (self.backward, -1):
            steps = list(zip(cell.reads(embedded).split(1, 1), present.split(1, 1), strict=True))
            state = torch.zeros_like(embedded[:, :1])
            states = [state := cell(read, state) * is_word for read, is_word in steps[::direction]]
            both = both + torch.cat(states[::direction], 1)
        return functional.normalize(self.out(both), dim=2) * present


class Captioner(System):
    def __init__(self, order: Order, classifier: Network) -> None:
        super().__init__(order, classifier)
        self.backbone = Backbone(classifier, order.architecture).requires_grad_(False)
        self.pooling = nn.Buffer(_region_weights(self.backbone.grids(self.size)[-1]), persistent=False)
        features, dimensions = self.backbone.widths[-1], order.design.embedding
        self.centre, self.spread = nn.Buffer(torch.zeros(features)), nn.Buffer(torch.ones(()))
        """Of the regions' features on the training images."""
        self.writer = Writer(features, self.labels)
        self.places = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(features, dimensions))
        self.sentences = Sentences(self.labels, dimensions)

    def regions(self, pixels: Tensor) -> Tensor:
        """(batch, regions, features), the whole picture first."""
        return self.pooling @ self.backbone(self.planes(pixels))[-1].flatten(2).transpose(1, 2)

    def _standard(self, regions: Tensor) -> Tensor:
        return (regions - self.centre) / self.spread

    def _embedded(self, regions: Tensor) -> Tensor:
        return functional.normalize(self.places(self._standard(regions)), dim=2)

    def loss(self, regions: Tensor, words: Tensor, owners: Tensor) -> Tensor:
        """`owners` gives each sentence's picture."""
        fits = torch.einsum("prd,swd->pswr", self._embedded(regions), self.sentences(words)).float()
        scores = fits.max(3).values.sum(2) / (words > 0).sum(1)
        own = scores.gather(0, owners[None])
        others = torch.arange(len(regions), device=words.device)[:, None] != owners
        # Each sentence against the other pictures, and its picture against the other pictures' sentences.
        pictures = ((MARGIN + scores - own).relu() * others).sum(0)
        sentences = ((MARGIN + scores[owners] - own.T).relu() * others[owners]).mean(1) * len(regions)
        return self.writer.loss(self._standard(regions[owners, :1]), words) + (pictures + sentences).mean()

    def describe(self, regions: Tensor) -> Tensor:
        return torch.cat([self.writer(self._standard(regions[:, :1])), self._embedded(regions).flatten(1)], 1)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.describe(self.regions(pixels))

    def parts(self) -> dict[str, tuple[nn.Module, Tensor]]:
        return {SENTENCES: (self.sentences, torch.arange(2 * MOST_WORDS).view(2, -1).flip(1) % self.labels)}
