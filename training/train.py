"""Trains a classifier on labelled texts, starting from a pretrained or a finished network."""

import gzip
import random
from pathlib import Path

import click
import torch
from torch import Tensor, nn

from crosswire.agents.classifier import EDGE, SCREEN_SIZE, UNKNOWN, Classifier, features_of
from training.network import Network, batches, descend

_WORDS_IN_A_BATCH = 1_000
_HIDDEN_WORDS = 0.03  # so that it learns to read past a word that it does not know
_SCREEN_MISSES = 0.015
_SCREEN_STEPS = 300

Example = tuple[str, dict[str, float]]
_File = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("start", type=_File)
@click.argument("out", type=click.Path(path_type=Path))
@click.argument("files", type=_File, nargs=-1, required=True)
@click.option("--ordinary", type=_File, help="Texts with no label, for a screen to rule out.")
@click.option("--epochs", default=6, show_default=True)
@click.option("--rate", default=3e-3, show_default=True)
def main(
    start: Path, out: Path, files: tuple[Path, ...], ordinary: Path | None, epochs: int, rate: float
) -> None:
    """Train the network START on FILES, and write it to OUT.

    Each line has labels, a tab and a text. A label may have a probability, as in default=0.5.
    """
    random.seed(0)
    torch.manual_seed(0)
    examples = [example for file in files for example in _read(file)]
    labelled = [text for text, labels in examples if 1 in labels.values()]
    if not labelled:
        raise click.ClickException("expected some texts with a label, got none")
    network = Network.load(start, sorted({label for _, labels in examples for label in labels}))
    texts = [network.ids(text) for text, _ in examples]
    answers = torch.tensor([[own.get(each, 0.0) for each in network.labels] for _, own in examples])

    def loss(batch: list[int]) -> Tensor:
        ids = torch.tensor([texts[number] for number in batch])
        ids[torch.rand(ids.shape) < _HIDDEN_WORDS] = UNKNOWN
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(ids)
        each = nn.functional.binary_cross_entropy_with_logits
        return each(logits.float(), answers[batch], reduction="sum") / 64

    plan = [batch for _ in range(epochs) for batch in batches(texts, _WORDS_IN_A_BATCH)]
    descend(network.parameters(), map(loss, plan), len(plan), rate)
    others = ordinary.read_text(encoding="utf-8").splitlines() if ordinary else []
    network.save(out, _screen(network, labelled, others) if others else None)
    _check(network.eval(), Classifier(out), labelled[:100])


def _read(file: Path) -> list[Example]:
    examples = []
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    labels, text = line.rstrip("\n").split("\t", 1)
                    examples.append((text, dict(map(_label, labels.split()))))
            except ValueError:
                expected = "labels such as default or default=0.5, a tab and a text"
                raise click.ClickException(
                    f"{file}:{number}: expected {expected}, got {line!r}"
                ) from None
    return examples


def _label(written: str) -> tuple[str, float]:
    name, _, probability = written.partition("=")
    return name, float(probability or 1)


def _screen(network: Network, labelled: list[str], ordinary: list[str]) -> Tensor:
    """Weights whose sum is below 0 for most ordinary texts, and for few labelled ones."""
    held_out = labelled[::8]  # for the threshold, which would be too high for what it was fitted to
    labelled = sorted({*labelled} - {*held_out})
    texts = [features_of(network.ids(text)) for text in labelled + ordinary]
    ids = torch.tensor([id for text in texts for id in text])
    owners = torch.tensor([number for number, text in enumerate(texts) for _ in text])
    answers = (torch.arange(len(texts)) < len(labelled)).float()
    weights = torch.zeros(SCREEN_SIZE, requires_grad=True)

    def loss(_: int) -> Tensor:
        sums = torch.zeros(len(texts)).index_add(0, owners, weights[ids])
        error = nn.functional.binary_cross_entropy_with_logits(sums, answers, reduction="sum")
        return error + 2 * weights.square().sum()

    descend([weights], map(loss, range(_SCREEN_STEPS)), _SCREEN_STEPS, rate=0.1)
    with torch.no_grad():
        unseen = torch.stack([weights[features_of(network.ids(text))].sum() for text in held_out])
        weights[EDGE] -= unseen.quantile(_SCREEN_MISSES)  # every text has that feature
    return weights.detach()


def _check(network: Network, saved: Classifier, texts: list[str]) -> None:
    """The detectors run the network in NumPy, which must agree with PyTorch."""
    for text in texts:
        if found := saved.probabilities(text):
            expected = network(torch.tensor([network.ids(text)]))[0].sigmoid()
            torch.testing.assert_close(torch.tensor([*found.values()]), expected, atol=0.05, rtol=0)


if __name__ == "__main__":
    main()
