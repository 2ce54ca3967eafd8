{% extends 'function.cpp' %}
{% block maincode %}
{% import 'structures.cpp' as structures %}
{{ structures.sizes(plan) }}
{% import 'events.cpp' as events %}
{% set side, space = pathway.prepost, '_array_%s_%s' % (pathway.source.name, pathway.eventspace_name) %}
const int32_t* _spikes = (int32_t*)_slots[{{space}}];
{% if plan.delay and side == 'pre' %}
{# A ring of the last steps' spike lists. A sample's silent last steps empty it. #}
int32_t* const _ring = (int32_t*)_slots[{{plan.name}}.ring:{{4 * (plan.delay + 1) * (prod(plan.structure.source) + 1)}}];
int32_t* const _newest = _ring + _at.step % {{plan.delay + 1}} * (_n_pre + 1);
for (int _k = 0; _k < _spikes[_n_pre]; _k++) _newest[_k] = _spikes[_k];
_newest[_n_pre] = _spikes[_n_pre];
_spikes = _ring + (_at.step + 1) % {{plan.delay + 1}} * (_n_pre + 1);
if (_at.step < {{plan.delay}}) return;
{% endif %}
const int _n_spikes = _spikes[_n_{{side}}];
{% if plan.structure.kind == 'dense' %}
{{ structures.dense(body, plan, side, events.bits(space, prod(plan.structure.target)), banded) }}
{% else %}
{{ structures[plan.structure.kind](body, plan, side) }}
{% endif %}
{% endblock %}
