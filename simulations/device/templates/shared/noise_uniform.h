// The top 24 bits, which float32 holds exactly.
static inline float noise_uniform(uint32_t bits) { return int32_t(bits >> 8) * (1.0f / 16777216); }
