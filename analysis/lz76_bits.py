"""LZ76 phrases of binary strings, counted 64 candidates to a word in quadratic time.

Both ways take rasters as rows of 64-bit words, with a spare word at the end. A string is some
channels from one of `firsts` on, read step by step. The result has a column for each of `firsts`.
"""

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

LANES = 64
_ALL, _ONE, _NONE = np.uint64(2**64 - 1), np.uint64(1), np.uint64(0)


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
    """Copy one string into `text`, up to and with the word in which it ends."""
    pending = _NONE
    for step in range(steps):
        for done in range(0, width, 64):
            source, target = step * channels + first + done, step * width + done
            word, shift = _at(source >> 6), _at(source & 63)
            bits = raster[word] >> shift | raster[word + _ONE] << _ONE << (_at(63) - shift)
            size, shift = min(64, width - done), _at(target & 63)
            bits &= _ALL >> _at(64 - size)
            text[_at(target >> 6)] = pending = pending | bits << shift
            pending = pending if (target & 63) + size < 64 else bits >> _ONE >> (_at(63) - shift)
    text[_at(steps * width >> 6)] = pending


@numba.njit(cache=True, nogil=True)
def count_by_gaps(
    rasters: np.ndarray, steps: int, channels: int, firsts: np.ndarray, width: int
) -> np.ndarray:
    """Read each string as the runs of zeros between its ones, which spikes make few."""
    length, counts = steps * width, np.empty((len(rasters), len(firsts)), np.int64)
    text, gaps = np.empty(length // 64 + 1, np.uint64), np.empty(length + 2, np.int64)
    table, alive = np.empty(0, np.uint64), np.empty(2 * len(text), np.uint64)
    for row in range(len(rasters)):
        for number, first in enumerate(firsts):
            _cut(rasters[row], steps, channels, first, width, text)
            ones = after = longest = 0
            for word in range(len(text)):
                bits = text[word]
                while bits:
                    place = 64 * word + _lowest(bits)
                    gaps[ones], longest = place - after, max(longest, place - after)
                    ones, after, bits = ones + 1, place + 1, bits & bits - _ONE
            gaps[ones] = length - after
            words = ones // 64 + 1
            if len(table) < (longest + 2) * words:
                table = np.empty(2 * (longest + 2) * words, np.uint64)
            table[: (longest + 2) * words] = 0
            for one in range(ones):
                table[_at(gaps[one] * words + (one >> 6))] |= _ONE << _at(one & 63)
            for place in range((longest + 1) * words - 1, -1, -1):
                table[_at(place)] |= table[_at(place + words)]
            counts[row, number] = _phrases(gaps, ones, longest, table, words, alive)
    return counts


@numba.njit(cache=True, nogil=True, inline="always")
def _lowest(bits: np.uint64) -> int:
    return int(np.int64(trailing_zeros(bits)))  # type: ignore[call-arg]


@numba.njit(cache=True, nogil=True, inline="always")
def _at(index: int) -> np.uint64:
    """Spare numba its test for a negative index."""
    return np.uint64(index)


@numba.njit(cache=True, nogil=True, inline="always")
def _phrases(
    gaps: np.ndarray, ones: int, longest: int, table: np.ndarray, words: int, alive: np.ndarray
) -> int:
    """Count phrases, given the zeros before each one, and then those at the end.

    Row g of `table` has a bit for each one that follows g zeros or more. A phrase starts `zeros`
    before the one number `k`. The two halves of `alive` take turns to hold the earlier ones at
    which the phrase so far also ends.
    """
    count, k, zeros, seen, widest = 0, 0, gaps[0], 0, 0
    while k < ones or (k == ones and zeros):
        count += 1
        now, row, found = 0, min(zeros, longest + 1) * words, _NONE
        for word in range((k >> 6) + 1):
            earlier = _ALL if word < k >> 6 else ~(_ALL << _at(k & 63))
            alive[_at(word)] = bits = table[_at(row + word)] & earlier
            found |= bits
        if found and k < ones:
            while True:
                k += 1
                zeros = gaps[_at(k)]
                row, more = min(zeros, longest + 1) * words, min(zeros + 1, longest + 1) * words
                found = enough = carry = _NONE
                used = ((k - 1) >> 6) + 1
                for word in range(used):
                    before = alive[_at(now + word)]
                    bits = (before << _ONE | carry) & table[_at(row + word)]
                    enough, carry = enough | bits, before >> _at(63)
                    alive[_at(words - now + word)] = bits = bits & ~table[_at(more + word)]
                    found |= bits
                if not found or k == ones:
                    break
                now = words - now
                if not k & 63:
                    alive[_at(now + used)] = 0
            matched = zeros if enough else 0
            for word in range(0 if enough else used):
                bits = alive[_at(now + word)]
                while bits:
                    matched = max(matched, gaps[_at(64 * word + _lowest(bits) + 1)])
                    bits &= bits - _ONE
        elif zeros < gaps[_at(k)]:  # zeros match themselves, from one place earlier
            matched = zeros
        else:
            while seen < k:
                seen, widest = seen + 1, max(widest, gaps[_at(seen)])
            matched = min(zeros, widest)
        if matched == zeros:  # the phrase ends with the one
            k += 1
            zeros = gaps[_at(k)]
        else:
            zeros -= matched + 1
    return count
