{% include "tape.h" %}

// brian2genn's int() gives 1 for 3.7, its clip() rounds to single precision, and it lacks exprel().
template <class T> static inline ON_CARD int32_t mended_int(T value) { return int32_t(value); }

template <class T, class Low, class High>
static inline ON_CARD auto mended_clip(T value, Low low, High high) -> decltype(value + low + high) {
    return value < low ? low : value > high ? high : value;
}

static inline ON_CARD tape_real mended_exprel(tape_real x) {
    return x == 0 ? 1 : std::isinf(x) && x > 0 ? x : expm1(x) / x;
}

{% for module in ("runner", "init", "neuronUpdate", "synapseUpdate") %}
#include "magicnetwork_model_CODE/{{ module }}.cc"
{% endfor %}

int main() {
    tape::open();
    allocateMem();
    initialize();
{% for link in program.links %}
    std::vector<int32_t> taps_{{ link.name }}(size_t(maxRowLength{{ link.name }}) * {{ link.source.size * program.lanes }});
    std::fill_n(rowLength{{ link.name }}, {{ link.source.size * program.lanes }}, 0);
    tape::receive_link({{ link.source.size }}, {{ link.target.size }}, [&](int32_t source, int32_t target, int32_t tap) {
        const size_t synapse = size_t(source) * maxRowLength{{ link.name }} + rowLength{{ link.name }}[source]++;
        ind{{ link.name }}[synapse] = target;
        taps_{{ link.name }}[synapse] = tap;
    });
{% endfor %}
    initializeSparse();  // this zeroes the taps, so they come after it
{% for link in program.links %}
    std::copy(taps_{{ link.name }}.begin(), taps_{{ link.name }}.end(), tap{{ link.name }});
    std::vector<int32_t>().swap(taps_{{ link.name }});
    pushtap{{ link.name }}ToDevice();
{% endfor %}
    tape::serve([](size_t steps) {
        while (steps--) stepTime();
    });
}
