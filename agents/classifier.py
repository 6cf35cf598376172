"""A small text classifier, for wordings that no list of words has. `training/` makes its weights.

It is a two-layer bidirectional LSTM over word embeddings, with max pooling and a sigmoid for each
label. Its screen, a linear model over words and pairs of them, rules out most texts cheaply.
"""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

EDGE, UNKNOWN = 0, 1
"""The ids of what stands at each end of a text, and of a word that is not in the vocabulary."""
MOST_WORDS = 70
"""It has not been trained on longer texts."""
SCREEN_SIZE = 262_139

_WORD = re.compile(r'[a-z]+|\d[\d,.]*\d|\d|[.,?!:;"$%]')
_LONGEST_TEXT = 10 * MOST_WORDS
_MOST_UNKNOWN = 1 / 3


def words_in(text: str) -> list[str]:
    """A text's words and punctuation marks. A number keeps only its count of digits."""
    found = _WORD.findall(text.lower().replace("'", "").replace("’", ""))
    return [_digits(word) if word[0].isdigit() else word for word in found]


def _digits(number: str) -> str:
    whole = number.partition(".")[0].replace(",", "")
    return "9" * min(len(whole), 5) if number.strip("0,.") else "0"


def features_of(ids: list[int]) -> list[int]:
    """The places in the screen of a text's words, and of its pairs of words, which are hashed."""
    return [*{*ids, *[(one * 20_011 + other) % SCREEN_SIZE for one, other in pairwise(ids)]}]


class Classifier:
    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self.labels: list[str] = stored["labels"].tolist()
            self._ids = {word: id for id, word in enumerate(stored["words"].tolist())}
            weights = {k: v.astype(np.float32) for k, v in stored.items() if v.dtype == np.float16}
        self._screen, self._embedding = weights["screen"], weights["embedding.weight"]
        self._layers = [_Layer(weights, name) for name in ("first", "second")]
        self._output, self._bias = weights["output.weight"], weights["output.bias"]

    def probabilities(self, text: str, *, screen: bool = False) -> dict[str, float] | None:
        """For each label, or None if the text is too long or too foreign, or is screened out."""
        if len(text) > _LONGEST_TEXT:
            return None
        known = self._ids.get
        ids = [EDGE, *[known(word, UNKNOWN) for word in words_in(text)], EDGE]
        is_readable = len(ids) - 2 <= MOST_WORDS and ids.count(UNKNOWN) <= _MOST_UNKNOWN * len(ids)
        if not is_readable or (screen and self._screen[features_of(ids)].sum() < 0):
            return None
        states = self._embedding[ids]
        for layer in self._layers:
            states = layer.read(states)
        logits = self._output @ states.max(axis=0) + self._bias
        return dict(zip(self.labels, (0.5 + 0.5 * np.tanh(logits / 2)).tolist(), strict=True))


@cache
def load(path: Path) -> Classifier:
    """A classifier keeps no state, so all of a process's detectors share one."""
    return Classifier(path)


class _Layer:
    """An LSTM that reads a text forwards and backwards in the same loop."""

    def __init__(self, weights: dict[str, Array], name: str) -> None:
        def both_ways(part: str) -> Array:
            stacked = np.stack([weights[f"{name}.{part}_l0{way}"].T for way in ("", "_reverse")])
            entry, forget, cell, output = np.split(stacked, 4, axis=-1)
            # sigmoid(x) = (tanh(x / 2) + 1) / 2, so with halved weights one tanh serves all gates.
            gates = np.concatenate([entry / 2, forget / 2, output / 2, cell], axis=-1)
            return np.ascontiguousarray(gates)

        self._from_input, self._from_state = both_ways("weight_ih"), both_ways("weight_hh")
        self._bias = (both_ways("bias_ih") + both_ways("bias_hh"))[:, None]

    def read(self, inputs: Array) -> Array:
        """For each word, the forward state and then the backward one."""
        size = self._from_state.shape[1]
        # A word at a time, since BLAS would spread a larger product over threads that then spin.
        words = np.stack([inputs, inputs[::-1]], axis=1)[:, :, None]
        drives = words @ self._from_input + self._bias
        states = np.empty((len(inputs), 2, 1, size), np.float32)
        state, memory = np.zeros((2, 2, 1, size), np.float32)
        gates = np.empty((2, 1, 4 * size), np.float32)
        sigmoids = gates[..., : 3 * size]
        entry, forget, output, cell = gates.reshape(2, 4, 1, size).swapaxes(0, 1)
        for drive, after in zip(drives, states, strict=True):
            np.tanh(state @ self._from_state + drive, out=gates)
            sigmoids *= 0.5
            sigmoids += 0.5
            memory = forget * memory + entry * cell
            state = np.multiply(output, np.tanh(memory), out=after)
        return np.concatenate([states[:, 0, 0], states[::-1, 1, 0]], axis=-1)
