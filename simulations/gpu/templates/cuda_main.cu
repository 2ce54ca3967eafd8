// brian2cuda's project as one file, so that nvcc reads Thrust's headers once.
{% for header in headers %}
#include {{ header }}
{% endfor %}

{% include "tape.h" %}

// Each code object has support code of its own. nvcc cannot tell nested unnamed namespaces apart.
{% for body in code_objects %}
namespace unit{{ loop.index }} {
{{ body | replace("namespace {", "inline namespace support {") }}
}
using namespace unit{{ loop.index }};
{% endfor %}

static void receive_links() {
    using namespace brian;
{% for link in program.links %}
{% set stem = "_dynamic_array_" ~ link.name %}
{% set arrays = [stem ~ "__synaptic_pre", stem ~ "__synaptic_post", stem ~ "_tap"] %}
{% for array in arrays %}
    {{ array }}.clear();
{% endfor %}
    tape::receive_link({{ link.source.size }}, {{ link.target.size }}, [](int32_t source, int32_t target, int32_t tap) {
        {{ arrays[0] }}.push_back(source);
        {{ arrays[1] }}.push_back(target);
        {{ arrays[2] }}.push_back(tap);
    });
{% for array in arrays %}
    dev{{ array }} = {{ array }};
{% endfor %}
    _array_{{ link.name }}_N[0] = {{ arrays[2] }}.size();
    tape::check(cudaMemcpy(dev_array_{{ link.name }}_N, _array_{{ link.name }}_N, sizeof(int32_t), cudaMemcpyHostToDevice));
{% endfor %}
}

static void serve() {
    tape::serve([](size_t steps) {
        brian::network_of_lanes.t = 0;  // kernels take the step as a 32-bit integer
        brian::network_of_lanes.run(steps * brian::defaultclock.dt[0], NULL, 0);
    });
}

{% for body in others %}
{{ body }}
{% endfor %}
