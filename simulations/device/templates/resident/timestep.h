// Brian2's own divides for each neuron. Its margin of a thousandth absorbs the other rounding.
static inline int64_t _timestep(double t, double dt) { return int64_t(t * (1 / dt) + 1e-3); }
