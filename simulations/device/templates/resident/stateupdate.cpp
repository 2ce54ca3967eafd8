{# USES_VARIABLES { N } #}
{# ALLOWS_SCALAR_WRITE #}
{% extends 'function.cpp' %}
{% block maincode %}
{% import 'loops.cpp' as loops %}
{% import 'structures.cpp' as structures %}
{% if plan %}
{# Every synapse: as if each source had fired. #}
{{ structures.sizes(plan) }}
struct { int operator[](int k) const { return k; } } const _spikes = {};
const int _n_spikes = _n_pre;
{{ structures[plan.structure.kind](body, plan, 'all' if plan.structure.kind == 'dense' else 'pre') }}
{% else %}
{{ loops.vectorise(body) }}
for (int _idx = 0; _idx < {{ padded(owner|length) if body.runs_over else owner|length }}; _idx++) {
    {{ loops.visit(body) }}
}
{% endif %}
{% endblock %}
