// A Brian2 network as a library. `simulate` runs a batch of samples, each from a fresh state.
#include <cmath>
#include <cstddef>
#include <cstdint>
#if defined(__SSE__)
#define FLUSH_DENORMALS 0x8040
#endif
using namespace std;
typedef {{ 'float' if blueprint.dtype == 'float32' else 'double' }} real;
{% import 'structures.cpp' as structures %}

{{support}}
{% include 'support.h' %}

{% include 'bits.h' %}

{% include 'blocks.h' %}


struct Position {
    int sample, step, input_steps, recorded_steps;
    int first_row, last_row;  // the band of weights that the lanes take turns on
};

{% for functions in phases.values() %}
{% for f in functions %}
namespace {{f.name}} {
{{f.support}}
static __attribute__((noinline)) void run(char* _lane, void* const* _slots, const Position& _at) {
char* const _state = (char*)__builtin_assume_aligned(_lane, 64);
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
{% macro run(functions) %}
{% for f in functions %}
{{f.name}}::run(_state, _slots, at);
{% endfor %}
{% endmacro %}
{% macro each_lane() %}
for (int lane = 0; lane < lanes && first + lane < samples; lane++) {
    char* const _state = states + lane * state_bytes;
    at.sample = first + lane;
    {{ caller() }}
}
{% endmacro %}

// `states` has room for `lanes` copies of the state, and holds the first. Samples run side by
// side in them if that lets weights too large for the cache be used several times once fetched.
extern "C" __attribute__((visibility("default")))
void simulate(char* states, size_t state_bytes, int lanes, void* const* _slots,
              int samples, int input_steps, int recorded_steps, int period) {
#ifdef FLUSH_DENORMALS
    // Decaying traces end as denormal numbers, which are a hundred times slower.
    const unsigned callers_mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(callers_mode | FLUSH_DENORMALS);
#endif
    bool streams = false;
    {% for plan in blueprint.synapses %}
    {% if structures.has_blocks(plan) %}
    {% for index in ['scan', 'list'] if index == 'scan' or plan.on_post %}
    {{ structures.blocks(plan) }}.{{index}}((real*)_slots[_array_{{plan.name}}_{{plan.weight}}]);
    {% endfor %}
    {% endif %}
    {% if plan.name in banded %}
    streams |= {{ '!%s.sparse' % structures.blocks(plan) if structures.has_blocks(plan) else 'true' }};
    {% endif %}
    {% endfor %}
    if (!streams) lanes = 1;
    for (int lane = 1; lane < lanes; lane++) __builtin_memcpy(states + lane * state_bytes, states, state_bytes);

    Position at = {0, 0, input_steps, recorded_steps};
    for (int first = 0; first < samples; first += lanes) {
        at.step = 0;
        {% call each_lane() %}
        {% for group in blueprint.groups %}
        *(int32_t*)_slots[_array_{{group.name}}_sample_key] = ((int32_t*)_slots[_batch.keys])[at.sample];
        *(int32_t*)_slots[_array_{{group.name}}_sample_label] = ((int32_t*)_slots[_batch.labels])[at.sample];
        *(int32_t*)_slots[_array_{{group.name}}_sample_stop] = recorded_steps;
        {% endfor %}
        *(double*)_slots[_array_spikewright_clock_t] = *(int64_t*)_slots[_array_spikewright_clock_timestep] = 0;
        {{ run(phases.sample_start) }}
        {% endcall %}
        for (; at.step < period; at.step++) {
            {% for in_bands, functions in step %}
            {% if in_bands %}
            {% for f in functions %}
            {% set rows, columns = banded[f.owner] %}
            {
            const bool whole = lanes == 1{{ ' || %s.sparse' % structures.blocks(f.plan) if structures.has_blocks(f.plan) }};
            const int height = whole ? {{rows}} : {{ [32, 2**18 // columns]|max }};  // what the second-level cache holds
            for (at.first_row = 0; at.first_row < {{rows}}; at.first_row = at.last_row) {
                at.last_row = at.first_row + height;
                {% call each_lane() %}{{ run([f]) }}{% endcall %}
            }
            }
            {% endfor %}
            {% else %}
            {% call each_lane() %}
            {{ run(functions) }}
            {% if loop.last %}
            *(int64_t*)_slots[_array_spikewright_clock_timestep] = at.step + 1;
            *(double*)_slots[_array_spikewright_clock_t] = (at.step + 1) * *(double*)_slots[_array_spikewright_clock_dt];
            {% endif %}
            {% endcall %}
            {% endif %}
            {% endfor %}
        }
        {% call each_lane() %}{{ run(phases.sample_end) }}{% endcall %}
    }
#ifdef FLUSH_DENORMALS
    __builtin_ia32_ldmxcsr(callers_mode);
#endif
}
