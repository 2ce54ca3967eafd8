{% extends 'function.cpp' %}
{% block maincode %}
{% import 'loops.cpp' as loops %}
{% set size, name = owner.source|length, owner.record_variables[0] %}
if (_at.step >= _at.recorded_steps) return;
real* const _out = (real*)_slots[{{owner.source.name}}.trace_{{name}}]
    + (size_t(_at.sample) * _at.recorded_steps + _at.step) * {{size}};
for (int _idx = 0; _idx < {{size}}; _idx++) {
    {{ loops.visit(body) }}
    _out[_idx] = _to_record_{{name}};
}
{% endblock %}
