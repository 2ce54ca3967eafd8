{# USES_VARIABLES { _n_sources, _n_targets, delay, _source_dt } #}
{% extends 'stock/synapses_push_spikes.cpp' %}

{% block before_code %}
{{ super() }}
{% set indices = owner.synapses.variables %}
spikewright::layout<&{{owner.name}}>().recognise({{owner.name}},
    {{get_array_name(indices['_synaptic_pre'], access_data=False)}},
    {{get_array_name(indices['_synaptic_post'], access_data=False)}});
{% endblock %}

{% block maincode %}
spikewright::Layout& _layout = spikewright::layout<&{{owner.name}}>();
if (_layout.kind == spikewright::Layout::queued) {
{{ super() }}
} else {
    {% set events = get_array_name(eventspace_variable) %}
    _layout.select({{events}}, {{events}}[_num{{eventspace_variable.name}} - 1],
                   _layout.{{owner.prepost}}_start, _layout.n_{{owner.prepost}});
}
{% endblock %}
