"""Counting LZ76 phrases exactly, compiled by numba.

A phrase grows while it also starts somewhere earlier (the two may overlap), and ends with the
first symbol that makes it new. An unfinished last phrase counts (Kaspar and Schuster 1987).
"""

import numba
import numpy as np

from spikewright.analysis.lz76_bits import LANES, count_by_gaps, count_side_by_side

SHORT = 2**15
"""Up to this many bits, comparing whole words beats the automaton's linear time."""

_BITS_A_LANE = 12  # strings side by side win up to this length for each lane in use
_DIRECT = 8  # the largest alphabet that gets a column of the automaton for each symbol


def count_binary(
    packed: np.ndarray, steps: int, channels: int, firsts: np.ndarray, width: int
) -> np.ndarray:
    """Count the phrases of strings cut from bit-packed rasters, one raster to a row.

    A string is the `width` channels from one of `firsts` on, read step by step. The result has the
    shape (rows, len(firsts)).
    """
    if steps * width <= SHORT:
        words = np.zeros((len(packed), packed.shape[1] // 8 + 2), np.uint64)
        words.view(np.uint8)[:, : packed.shape[1]] = packed
        many = steps * width <= _BITS_A_LANE * min(LANES, len(packed) * len(firsts))
        return (count_side_by_side if many else count_by_gaps)(
            words, steps, channels, firsts, width
        )
    bits = np.unpackbits(packed, axis=1, count=steps * channels, bitorder="little")
    rasters = bits.reshape(len(packed), steps, channels)
    strings = (rasters[:, :, first : first + width].reshape(len(packed), -1) for first in firsts)
    return np.column_stack([count_symbols(each, 2) for each in strings])


def count_symbols(symbols: np.ndarray, alphabet: int) -> np.ndarray:
    """Count the phrases of each row of symbols from 0 to ``alphabet - 1``, in linear time."""
    if alphabet <= _DIRECT:
        return _count_letters(np.ascontiguousarray(symbols, np.uint8), alphabet, 1)
    # Spell each symbol as a separator and base-7 digits, so that matches align with symbols.
    base, digits = _DIRECT - 1, len(np.base_repr(alphabet - 1, _DIRECT - 1))
    spelled = np.full((*symbols.shape, digits + 1), base, np.uint8)
    for place in range(digits):
        spelled[..., place + 1] = symbols.astype(np.int64) // base**place % base
    return _count_letters(spelled.reshape(len(symbols), -1), _DIRECT, digits + 1)


def _count_letters(rows: np.ndarray, letters: int, width: int) -> np.ndarray:
    # NumPy asks for huge pages, which the automaton's random access needs; numba does not.
    states = np.empty((2 * rows.shape[1] + 2, letters + 2), np.int32)
    return _count_with_automaton(rows, states, width)


@numba.njit(cache=True, nogil=True)
def _count_with_automaton(rows: np.ndarray, states: np.ndarray, width: int) -> np.ndarray:
    """Walk each phrase through the suffix automaton of the text before its newest symbol."""
    counts = np.zeros(len(rows), np.int64)
    letters = states.shape[1] - 2
    link, longest = letters, letters + 1  # a state's last two columns; 0 stands for no state
    for row in range(len(rows)):
        text = rows[row]
        states[:2] = 0
        used, last, match, matched = 2, 1, 1, 0
        for start in range(0, len(text), width):
            for at in range(start, start + width):
                match = states[match, text[at]]
            matched += width
            if not match:
                counts[row] += 1
                match, matched = 1, 0
            for at in range(start, start + width):
                letter, state, last = text[at], last, used
                used += 1
                for column in range(letters):
                    states[last, column] = 0
                states[last, link], states[last, longest] = 1, at + 1
                while state and not states[state, letter]:
                    states[state, letter] = last
                    state = states[state, link]
                if not state:
                    continue
                old = states[last, link] = states[state, letter]
                if states[old, longest] == states[state, longest] + 1:
                    continue
                clone = used
                used += 1
                for column in range(letters + 1):
                    states[clone, column] = states[old, column]
                states[clone, longest] = states[state, longest] + 1
                states[old, link] = states[last, link] = clone
                while state and states[state, letter] == old:
                    states[state, letter] = clone
                    state = states[state, link]
                if match == old and matched <= states[clone, longest]:
                    match = clone
        counts[row] += matched > 0
    return counts
