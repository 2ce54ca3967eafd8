// Brian2's own clip takes its bounds as doubles, which halves the width of float32 vectors.
template <typename T, typename L, typename H> static inline T _clip(T value, L low, H high) {
    typedef decltype(value + low + high) Common;
    const Common above = value < Common(low) ? Common(low) : value;
    return above > Common(high) ? Common(high) : above;
}
