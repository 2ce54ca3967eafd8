// Between the three forms of a set of spikes: a byte a neuron, a bit a neuron, and a list.
// Loops whose length follows the spikes are mispredicted, so AVX-512 gets forms without any.
#if defined(__AVX512BW__) && !defined(__clang__)
#define SPIKEWRIGHT_AVX512
typedef char _Bytes __attribute__((vector_size(64), may_alias, aligned(1)));
typedef int32_t _Indices __attribute__((vector_size(64), may_alias, aligned(4)));
#endif

// 64 bytes of 0 or 1 as bits.
static inline uint64_t _bits_of(const unsigned char* flags) {
#ifdef SPIKEWRIGHT_AVX512
    return __builtin_ia32_ptestmb512(*(const _Bytes*)flags, *(const _Bytes*)flags, -1);
#else
    uint64_t bits = 0;
    for (int byte = 0; byte < 8; byte++) {
        uint64_t eight;
        __builtin_memcpy(&eight, flags + 8 * byte, 8);
        // The product gathers the lowest bit of each byte in its top byte.
        bits |= (eight * 0x0102040810204080ULL) >> 56 << 8 * byte;
    }
    return bits;
#endif
}

// Append the neurons from `first` on whose bits are set, and return the list's new length. Only
// the lowest `width` bits may be set. The list is not written past place `first + width`.
static inline int _append(int32_t* list, int count, uint64_t bits, int first, int width) {
#ifdef SPIKEWRIGHT_AVX512
    if (!bits) return count;
    for (; width >= 16; width -= 16, first += 16, bits >>= 16) {
        const _Indices neurons = _Indices{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
        *(_Indices*)(list + count) = __builtin_ia32_compresssi512_mask(neurons, neurons, bits);
        count += __builtin_popcount(uint16_t(bits));
    }
    if (!width) return count;
#endif
    for (; bits; bits &= bits - 1) list[count++] = first + __builtin_ctzll(bits);
    return count;
}
