// The two multipliers are those of the hash prospector's low-bias 32-bit mixer (public domain).
// Its last shift is left out: it only improves low bits, which noise_uniform drops.
static inline int32_t noise_mix(uint32_t a, uint32_t b) {
    uint32_t x = a + b;
    x = (x ^ x >> 16) * 0x21f0aaadu;
    return (x ^ x >> 15) * 0x735a2d97u;
}
