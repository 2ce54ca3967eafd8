{# USES_VARIABLES { _synaptic_pre } #}
{% extends 'stock/synapses.cpp' %}

{% block maincode %}
{% import 'loops.cpp' as loops %}
const spikewright::Layout& _layout = spikewright::layout<&{{pathway.name}}>();
if (_layout.kind == spikewright::Layout::queued) {
{{ super() }}
} else {
    const size_t _vectorisation_idx = -1;
    {{scalar_code|autoindent}}
    const int _pre_start = _layout.pre_start, _n_pre = _layout.n_pre;
    const int _post_start = _layout.post_start, _n_post = _layout.n_post;
    const int32_t* const _spikes = _layout.spikes;
    const int _n_spikes = _layout.n_spikes;
    if (_layout.kind == spikewright::Layout::dense) {
        {{ loops.dense(body, pathway.prepost) }}
    } else {
        {{ loops.one_to_one(body, pathway.prepost) }}
    }
}
{% endblock %}
