"""Packs thousands of similar texts, so that a browser can unpack any one of them at once.

Gzip alone sees only 32 kB back, which is less than one site's views. So the texts are cut into words, which all of
them share, and each word is coded by its rank among those that usually follow the one before. assets/offline/packed.js
reverses it.
"""

import zlib
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

STARTS = ("<", ",", "; ", " data-row", ' fill=\\"#')  # a word begins at each of these
END = "\n"  # of a text. JSON holds neither this nor the separator
SEPARATOR = "\0"
UNUSUAL = 255  # the rank of a word that is given by its own number
FEWEST_USES = 3
BLOCK_WORDS = 200_000


def deflated(content: bytes) -> str:
    """In base 85, after a digit that counts the bytes of padding. It is safe in JSON and in a script element."""
    packed = zlib.compress(content)
    padding = -len(packed) % 4
    digits = np.frombuffer(packed + bytes(padding), ">u4")[:, None] // 85 ** np.arange(4, -1, -1) % 85
    return f"{padding}{(digits + 40).astype('u1').tobytes().decode()}".replace("<", "!").replace("\\", "#")


def _planes(numbers: np.ndarray) -> bytes:
    """The low bytes of all, then the next, as those compress better apart."""
    return numbers.astype("<u4").view("u1").reshape(-1, 4).T.tobytes()


class Packer:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._blocks: list[list[np.ndarray]] = [[]]
        self._filled = 0
        self.words = 0  # so far; a very long one counts as several

    def add(self, json: str) -> tuple[int, int]:
        """Returns its block, and its place in that."""
        for start in STARTS:
            json = json.replace(start, SEPARATOR + start)
        json = json.replace(f"{SEPARATOR}, ", ", ")  # a comma in a sentence
        words = np.fromiter(map(self._numbers.__getitem__, [*json.split(SEPARATOR), END]), np.int32)
        if self._filled + len(words) > BLOCK_WORDS and self._filled:
            self._blocks.append([])
            self._filled = 0
        self._blocks[-1].append(words)
        self._filled, self.words = self._filled + len(words), self.words + max(len(words), len(json) // 40)
        return len(self._blocks) - 1, len(self._blocks[-1]) - 1

    def packed(self) -> dict[str, Any]:
        words = sorted(self._numbers)
        renumbered = np.argsort([self._numbers[word] for word in words])
        end = words.index(END)

        def pairs_of(block: list[np.ndarray]) -> np.ndarray:
            """Each word's number in the low half, and that of the word before in the high half."""
            numbers = renumbered[np.concatenate(block)]
            return np.append(end, numbers[:-1]) << 32 | numbers

        within = [np.unique(pairs_of(block), return_counts=True) for block in self._blocks]
        pairs, which = np.unique(np.concatenate([pairs for pairs, _ in within]), return_inverse=True)
        uses = np.bincount(which, np.concatenate([uses for _, uses in within]))
        order = np.lexsort((-uses, pairs >> 32))
        before = pairs[order] >> 32
        ranks = np.empty(len(pairs), int)
        ranks[order] = np.arange(len(pairs)) - np.searchsorted(before, before)
        ranks = np.where(uses < FEWEST_USES, UNUSUAL, np.minimum(ranks, UNUSUAL)).astype("u1")
        usual = pairs[order][ranks[order] < UNUSUAL]

        def coded(block: list[np.ndarray]) -> list[str]:
            distinct, positions = np.unique(own := pairs_of(block), return_inverse=True)
            own_ranks = ranks[np.searchsorted(pairs, distinct)][positions]
            return [deflated(own_ranks.tobytes()), deflated(_planes(own[own_ranks == UNUSUAL] & 0xFFFFFFFF))]

        return {
            "words": deflated(SEPARATOR.join(words).encode()),
            "counts": deflated(np.bincount(usual >> 32, minlength=len(words)).astype("u1").tobytes()),
            "followers": deflated(_planes(usual & 0xFFFFFFFF)),
            "blocks": list(map(coded, self._blocks)),
        }
