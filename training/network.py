"""The classifier of agents/classifier.py in PyTorch, under the names that its file uses."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import click
import numpy as np
import torch
from torch import Tensor, nn

from crosswire.agents.classifier import EDGE, MOST_WORDS, SCREEN_SIZE, UNKNOWN, words_in

WIDTH, FIRST, SECOND = 64, 128, 64
"""The sizes of a word's embedding, and of each layer's state in one direction."""


class Network(nn.Module):
    def __init__(self, words: list[str], labels: list[str]) -> None:
        super().__init__()
        self.words, self.labels = words, labels
        self.embedding = nn.Embedding(len(words), WIDTH)
        self.first = nn.LSTM(WIDTH, FIRST, bidirectional=True, batch_first=True)
        self.second = nn.LSTM(2 * FIRST, SECOND, bidirectional=True, batch_first=True)
        self.output = nn.Linear(2 * SECOND, len(labels))
        self.dropout, self.word_dropout = nn.Dropout(0.25), nn.Dropout(0.12)
        nn.init.normal_(self.embedding.weight, std=0.2)
        nn.init.constant_(self.output.bias, -3)  # most texts have no label
        self._ids = {word: id for id, word in enumerate(words)}

    @classmethod
    def load(cls, path: Path, labels: list[str]) -> Self:
        """A pretrained network takes these labels. A finished one must have them already."""
        with np.load(path) as stored:
            own = stored["labels"].tolist()
            if own and (unknown := [label for label in labels if label not in own]):
                raise click.ClickException(f"expected the labels of {path}, {own}, got {unknown}")
            network = cls(stored["words"].tolist(), own or labels)
            for name, weight in network.state_dict().items():
                if own or not name.startswith("output"):
                    weight.copy_(torch.from_numpy(stored[name]))
        return network

    def save(self, path: Path, screen: Tensor | None = None) -> None:
        screen = torch.zeros(SCREEN_SIZE) if screen is None else screen
        weights = self.state_dict() | {"screen": screen}
        # Rounding changes no verdict that matters, and the file then compresses to half.
        rounded = {name: (256 * each).round().div(256).half() for name, each in weights.items()}
        np.savez_compressed(path, words=self.words, labels=self.labels, **rounded)

    def ids(self, text: str) -> list[int]:
        return [EDGE, *[self._ids.get(word, UNKNOWN) for word in words_in(text)[:MOST_WORDS]], EDGE]

    def forward(self, ids: Tensor) -> Tensor:
        states, _ = self.first(self.word_dropout(self.embedding(ids)))
        states, _ = self.second(self.dropout(states))
        return self.output(self.dropout(states.amax(dim=1)))


def batches(texts: list[list[int]], most_words: int) -> list[list[int]]:
    """The texts' numbers, in random batches of equal length, which need no padding."""
    by_length = defaultdict(list)
    for number in random.sample(range(len(texts)), len(texts)):
        by_length[len(texts[number])].append(number)
    found = [
        numbers[start : start + most_words // length]
        for length, numbers in by_length.items()
        for start in range(0, len(numbers), most_words // length)
    ]
    return random.sample(found, len(found))


def descend(
    parameters: Iterable[Tensor], losses: Iterator[Tensor], steps: int, rate: float
) -> None:
    """Take a step for each loss, at a rate that rises briefly and then falls to nothing."""
    parameters = list(parameters)
    optimizer = torch.optim.AdamW(parameters, rate, weight_decay=0.02, fused=True)
    for step, loss in enumerate(losses):
        optimizer.param_groups[0]["lr"] = rate * min(25 * (step + 1) / steps, 1 - step / steps)
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        optimizer.zero_grad()
        if step % 1_000 == 0:
            print(f"step {step:,} of {steps:,}: loss {loss.item():.3f}", flush=True)
