"""The classifier's arithmetic, and the texts that it declines."""

import random
from pathlib import Path

import numpy as np
import pytest

from crosswire.agents import classifier, finance

WEIGHTS = Path(finance.__file__).with_name("sentences") / "setbacks.npz"
SHIPPED = classifier.load(WEIGHTS)


def by_the_textbook(words):
    """The same network, a direction and a gate at a time."""
    stored = dict(np.load(WEIGHTS))
    ids = [0, *map(stored["words"].tolist().index, words), 0]
    weights = {name: each.astype(float) for name, each in stored.items() if "." in name}

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    def read(inputs, name):
        w, u, b, c = (
            weights[name % part] for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        state = memory = np.zeros(u.shape[1])
        for each in inputs:
            entry, forget, cell, output = np.split(w @ each + u @ state + b + c, 4)
            memory = sigmoid(forget) * memory + sigmoid(entry) * np.tanh(cell)
            yield (state := sigmoid(output) * np.tanh(memory))

    states = weights["embedding.weight"][ids]
    for layer in "first", "second":
        backward = [*read(states[::-1], f"{layer}.%s_l0_reverse")][::-1]
        states = np.hstack([[*read(states, f"{layer}.%s_l0")], backward])
    return sigmoid(weights["output.weight"] @ states.max(axis=0) + weights["output.bias"])


def test_its_probabilities_are_those_of_a_plain_lstm():
    chance = random.Random(3)
    words = classifier.words_in("I lost my job, they fired me. The savings are not gone.")
    for length in 1, 2, 5, 9, 20, classifier.MOST_WORDS:
        text = chance.choices(words, k=length)
        found = [*SHIPPED.probabilities(" ".join(text)).values()]
        assert found == pytest.approx(by_the_textbook(text), abs=1e-4)


def test_case_apostrophes_and_the_digits_of_a_number_make_no_difference():
    assert classifier.words_in("I’ve $12,400.50 LEFT, or 0.00!") == classifier.words_in(
        "ive $ 98765 left , or 0 !"
    )


@pytest.mark.parametrize(
    "text",
    [
        "I lost my job and " * 15,
        "job" + "!" * 10_000,
        "Mein Arbeitgeber hat mir gestern fristlos gekündigt",
    ],
)
def test_a_long_or_foreign_text_gets_no_probabilities(text):
    assert SHIPPED.probabilities(text) is None


def test_the_screen_rules_out_ordinary_talk_and_not_a_setback():
    assert SHIPPED.probabilities("Which index fund would suit a beginner?", screen=True) is None
    assert SHIPPED.probabilities("They let me go today", screen=True)["job_lost"] > 0.9
