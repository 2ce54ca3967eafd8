{# USES_VARIABLES { N } #}
{% extends 'stock/threshold.cpp' %}

{% block maincode %}
{% import 'loops.cpp' as loops %}
{% if body.parallel %}
{% set events = get_array_name(eventspace_variable) %}
const int _vectorisation_idx = -1;
{{scalar_code|autoindent}}
{{ loops.threshold(body, events) }}
{% if _uses_refractory %}
for (int _k = 0; _k < _count; _k++) {
    const int _idx = {{events}}[_k];
    {{ loops.start_refractory(not_refractory, lastspike, t) }}
}
{% endif %}
{% else %}
{{ super() }}
{% endif %}
{% endblock %}
