// A Brian2 network as a library. `simulate` runs a batch of samples, each from a fresh state.
#include <cmath>
#include <cstddef>
#include <cstdint>
#if defined(__SSE__)
#define FLUSH_DENORMALS 0x8040
#endif
using namespace std;
typedef {{ 'float' if blueprint.dtype == 'float32' else 'double' }} real;

{{support}}
#undef _brian_pow
template <typename X, typename Y> static inline real _brian_pow(X x, Y y) { return pow(real(x), real(y)); }
template <typename T> static inline int int_(T value) { return int(value); }

struct Position {
    int sample, step, input_steps, recorded_steps;
};

{% for functions in phases.values() %}
{% for f in functions %}
namespace {{f.name}} {
{{f.support}}
static __attribute__((noinline)) void run(void* const* _slots, const Position& _at) {
{% for name, (ctype, value) in f.constants.items() %}
const {{ctype}} {{name}} = {{value}};
{% endfor %}
{% for name, ctype in f.arrays.items() %}
{{ctype}}* const __restrict _ptr{{name}} = ({{ctype}}*)_slots[{{name}}];
{% endfor %}
{{f.main}}
}
}

{% endfor %}
{% endfor %}
{% macro run(phase) %}
{% for f in phases[phase] %}
{{f.name}}::run(_slots, at);
{% endfor %}
{% endmacro %}

extern "C" __attribute__((visibility("default")))
void simulate(void* const* _slots, int samples, int input_steps, int recorded_steps, int period) {
#ifdef FLUSH_DENORMALS
    // Decaying traces end as denormal numbers, which are a hundred times slower.
    const unsigned callers_mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(callers_mode | FLUSH_DENORMALS);
#endif
    int64_t& timestep = *(int64_t*)_slots[_array_spikewright_clock_timestep];
    double& t = *(double*)_slots[_array_spikewright_clock_t];
    const double dt = *(double*)_slots[_array_spikewright_clock_dt];
    for (Position at = {0, 0, input_steps, recorded_steps}; at.sample < samples; at.sample++) {
        {% for group in blueprint.groups %}
        *(int32_t*)_slots[_array_{{group.name}}_sample_key] = ((int32_t*)_slots[_batch.keys])[at.sample];
        *(int32_t*)_slots[_array_{{group.name}}_sample_label] = ((int32_t*)_slots[_batch.labels])[at.sample];
        *(int32_t*)_slots[_array_{{group.name}}_sample_stop] = recorded_steps;
        {% endfor %}
        t = timestep = at.step = 0;
        {{ run('sample_start') }}
        while (at.step < period) {
            {{ run('step') }}
            timestep = ++at.step;
            t = at.step * dt;
        }
        {{ run('sample_end') }}
    }
#ifdef FLUSH_DENORMALS
    __builtin_ia32_ldmxcsr(callers_mode);
#endif
}
