// What the statements of generator.py call, beside Brian2's own support code.
#undef _brian_pow
template <typename X, typename Y> static inline real _brian_pow(X x, Y y) { return pow(real(x), real(y)); }
template <typename T> static inline int int_(T value) { return int(value); }

// int(condition) * value, as a mask.
template <typename T> static inline auto _if(bool condition, T value) { return condition ? +value : 0; }

static inline bool _rested(int32_t since, int64_t steps) { return since >= int32_t(steps < 1000000000 ? steps : 1000000000); }

// A value that lasts for the batch. Its place starts as 16 zero bytes.
template <typename F> static inline auto _once(void* place, F compute) {
    struct Kept { decltype(compute()) value; bool known; }& kept = *(Kept*)place;
    if (__builtin_expect(!kept.known, 0)) kept = {compute(), true};
    return kept.value;
}
