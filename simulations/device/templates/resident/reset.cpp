{# USES_VARIABLES { N } #}
{% extends 'function.cpp' %}
{% block maincode %}
{% import 'loops.cpp' as loops %}
{% set events = get_array_name(eventspace_variable) %}
for (int _k = 0, _count = {{events}}[N]; _k < _count; _k++) {
    const int _idx = {{events}}[_k];
    {{ loops.visit(body) }}
}
{% endblock %}
