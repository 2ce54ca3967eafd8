"""Two exact ways to count LZ76 phrases, compiled by numba.

A phrase grows while it also starts somewhere earlier (the two may overlap), and ends with the
first symbol that makes it new. An unfinished last phrase counts (Kaspar and Schuster 1987).
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

SHORT = 2**14
"""Up to this many bits, comparing 1,024 positions at once beats the automaton's linear time."""

_WORDS = 16
_ALL = np.uint64(2**64 - 1)
_DIRECT = 8  # the largest alphabet that gets a column of the automaton for each symbol


def count_binary(bits: np.ndarray) -> np.ndarray:
    """Count the phrases of each row of zeros and ones."""
    rows, length = bits.shape
    if length > SHORT:
        return count_symbols(bits.view(np.uint8), 2)
    words = np.zeros((rows, (length // 64 + _WORDS + 3) * 8), np.uint8)
    words[:, : -(-length // 8)] = np.packbits(bits, axis=1, bitorder="little")
    return _count_packed(words.view(np.uint64), length)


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


@intrinsic
def _narrow(_context: Any, alive: Any, text: Any, start: Any, flip: Any) -> tuple:
    """Do ``alive &= text.flat[start : start + _WORDS] ^ flip``, and say whether any bit is left.

    Numba does not vectorise a loop this short, so it is spelt as one vector operation.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words, flags = ir.VectorType(ir.IntType(64), _WORDS), ir.IntType(_WORDS)
        first, second = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:2], arguments, strict=False)
        )
        mask = builder.bitcast(first, words.as_pointer())
        window = builder.bitcast(builder.gep(second, [arguments[2]]), words.as_pointer())
        flips = words(None)
        for lane in range(_WORDS):
            flips = builder.insert_element(flips, arguments[3], flags(lane))
        matches = builder.xor(builder.load(window, align=8), flips)
        left = builder.and_(builder.load(mask, align=8), matches)
        builder.store(left, mask, align=8)
        lanes = builder.bitcast(builder.icmp_unsigned("!=", left, words(None)), flags)
        return builder.icmp_unsigned("!=", lanes, flags(0))

    return numba.boolean(alive, text, numba.uint64, numba.uint64), generate


@numba.njit(cache=True, nogil=True)
def _count_packed(rows: np.ndarray, length: int) -> np.ndarray:
    counts = np.zeros(len(rows), np.int64)
    width = rows.shape[1] - 1
    shifted = np.empty((64, width), np.uint64)  # shifted[k] is the text from bit k on
    alive = np.empty(_WORDS, np.uint64)
    for row in range(len(rows)):
        text = rows[row]
        for shift in range(64):
            low, high = np.uint64(shift), np.uint64(63 - shift)
            for w in range(width):
                shifted[shift, w] = text[w] >> low | text[w + 1] << np.uint64(1) << high
        start = 0
        while start < length:
            longest = 0
            for block in range(0, start, 64 * _WORDS):
                # Bit p of `alive`: the phrase so far also starts at position block + p.
                for w in range(_WORDS):
                    before = start - block - 64 * w
                    alive[w] = _ALL if before >= 64 else ~(_ALL << np.uint64(max(before, 0)))
                matched = 0
                while start + matched < length:
                    at = np.uint64(start + matched)
                    flip = (text[at >> np.uint64(6)] >> (at & np.uint64(63)) & np.uint64(1)) + _ALL
                    first = np.uint64((matched & 63) * width + ((block + matched) >> 6))
                    if not _narrow(alive, shifted, first, flip):  # type: ignore[call-arg]
                        break
                    matched += 1
                longest = max(longest, matched)
                if start + longest == length:
                    break
            start += longest + 1
            counts[row] += 1
    return counts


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
