{# USES_VARIABLES { N } #}
{% extends 'function.cpp' %}
{% block maincode %}
{% import 'loops.cpp' as loops %}
{% set events = get_array_name(eventspace_variable) %}
{{ loops.threshold(body, events) }}
{% if _uses_refractory %}
{{ loops.start_refractory(events, not_refractory, lastspike, t) }}
{% endif %}
{% endblock %}
