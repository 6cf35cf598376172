"""Teaches a new network's first layer the language, by predicting each word's neighbours."""

import random
from collections import Counter
from pathlib import Path

import click
import torch
from torch import Tensor, nn

from crosswire.agents.classifier import words_in
from training.network import FIRST, WIDTH, Network, batches, descend

_WORDS_IN_A_BATCH = 1_500
_RIVALS = 200


@click.command()
@click.argument("texts", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--vocabulary", default=10_000, show_default=True)
@click.option("--epochs", default=3, show_default=True)
def main(texts: Path, out: Path, vocabulary: int, epochs: int) -> None:
    """Read TEXTS, which has one on each line, and write the network to OUT."""
    random.seed(0)
    torch.manual_seed(0)
    lines = texts.read_text(encoding="utf-8").splitlines()
    counts = Counter(word for line in lines for word in words_in(line))
    words = ["<edge>", "<unknown>", *(word for word, _ in counts.most_common(vocabulary))]
    network = Network(words, [])
    encoded = [network.ids(line) for line in lines]
    to_next, to_last = nn.Linear(FIRST, WIDTH), nn.Linear(FIRST, WIDTH)
    bias = torch.zeros(len(words), requires_grad=True)

    def loss(batch: list[int]) -> Tensor:
        ids = torch.tensor([encoded[number] for number in batch])
        # Scoring only the batch's own words and a few others is ten times as quick as scoring all.
        drawn = torch.cat([ids.flatten(), torch.randint(len(words), (_RIVALS,))])
        choices, places = drawn.unique(return_inverse=True)
        places = places[: ids.numel()].view(ids.shape)
        with torch.autocast("cpu", torch.bfloat16):
            states, _ = network.first(network.embedding(ids))
            guesses = torch.cat([to_next(states[:, :-1, :FIRST]), to_last(states[:, 1:, FIRST:])])
            logits = nn.functional.linear(guesses, network.embedding(choices), bias[choices])
        answers = torch.cat([places[:, 1:], places[:, :-1]])
        return nn.functional.cross_entropy(logits.float().flatten(0, 1), answers.flatten())

    plan = [batch for _ in range(epochs) for batch in batches(encoded, _WORDS_IN_A_BATCH)]
    parameters = [*network.parameters(), *to_next.parameters(), *to_last.parameters(), bias]
    descend(parameters, map(loss, plan), len(plan), rate=5e-3)
    network.save(out)


if __name__ == "__main__":
    main()
