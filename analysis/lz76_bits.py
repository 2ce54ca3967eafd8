"""LZ76 phrases of binary strings, counted 64 positions to a word in quadratic time.

Both ways take rasters as rows of 64-bit words, with a spare word at the end. A string is some
channels from one of `firsts` on, read step by step. The result has a column for each of `firsts`.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

LANES = 64
_WORDS = 16
_ALL, _ONE = np.uint64(2**64 - 1), np.uint64(1)


@numba.njit(cache=True, nogil=True)
def count_side_by_side(
    rasters: np.ndarray, steps: int, channels: int, firsts: np.ndarray, width: int
) -> np.ndarray:
    """Match each string against all its earlier positions, 64 to a word, without a branch.

    Every string moves on by one bit a turn, so the innermost loops run over strings, as vectors.
    """
    length, strings = steps * width, len(rasters) * len(firsts)
    counts = np.empty(strings, np.int64)
    text = np.empty((length // 64 + 2) * LANES, np.uint64)
    alive = np.empty_like(text)  # bit p: the phrase so far also ends at position p
    flip, carry = np.empty(LANES, np.uint64), np.empty(LANES, np.uint64)
    found, fresh = np.empty(LANES, np.uint64), np.empty(LANES, np.uint64)
    ended = np.empty(LANES, np.uint64)
    for group in range(0, strings, LANES):
        text[:], alive[:], fresh[:], ended[:] = 0, 0, _ALL, 0
        for lane in range(min(LANES, strings - group)):
            row, number = divmod(group + lane, len(firsts))
            _cut(rasters[row], steps, channels, firsts[number], width, text[lane::LANES])
        for at in range(length):
            place = np.uint64(at & 63)
            for lane in range(LANES):
                flip[lane] = (text[np.uint64((at >> 6) * LANES + lane)] >> place & _ONE) + _ALL
                carry[lane] = found[lane] = 0
            for word in range((at >> 6) + 1):
                earlier = _ALL if word < at >> 6 else ~(_ALL << place)
                for lane in range(LANES):
                    k = np.uint64(word * LANES + lane)
                    before = alive[k]
                    after = (before << _ONE | carry[lane] | fresh[lane]) & (text[k] ^ flip[lane])
                    alive[k], carry[lane] = after & earlier, before >> np.uint64(63)
                    found[lane] |= after & earlier
            for lane in range(LANES):
                fresh[lane] = np.uint64(0) if found[lane] else _ALL
                ended[lane] -= fresh[lane]
        for lane in range(min(LANES, strings - group)):
            counts[group + lane] = ended[lane] + (not fresh[lane])
    return counts.reshape(len(rasters), len(firsts))


@numba.njit(cache=True, nogil=True, inline="always")
def _cut(
    raster: np.ndarray, steps: int, channels: int, first: int, width: int, text: np.ndarray
) -> None:
    """Copy one string into `text`, which is zero."""
    for step in range(steps):
        for done in range(0, width, 64):
            source, target = step * channels + first + done, step * width + done
            word, shift = np.uint64(source >> 6), np.uint64(source & 63)
            bits = raster[word] >> shift | raster[word + _ONE] << _ONE << (np.uint64(63) - shift)
            bits &= _ALL >> np.uint64(max(0, 64 - width + done))
            word, shift = np.uint64(target >> 6), np.uint64(target & 63)
            text[word] |= bits << shift
            text[word + _ONE] |= bits >> _ONE >> (np.uint64(63) - shift)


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
def count_one_by_one(
    rasters: np.ndarray, steps: int, channels: int, firsts: np.ndarray, own: int
) -> np.ndarray:
    """Match each phrase against 1,024 earlier positions at once."""
    length, counts = steps * own, np.zeros(len(rasters) * len(firsts), np.int64)
    width = length // 64 + _WORDS + 2
    text = np.empty(width + 1, np.uint64)
    shifted = np.empty((64, width), np.uint64)  # shifted[k] is the text from bit k on
    alive = np.empty(_WORDS, np.uint64)
    for row in range(len(counts)):
        text[:] = 0
        _cut(rasters[row // len(firsts)], steps, channels, firsts[row % len(firsts)], own, text)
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
    return counts.reshape(len(rasters), len(firsts))
