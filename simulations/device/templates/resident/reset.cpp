{# USES_VARIABLES { N } #}
{% extends 'function.cpp' %}
{% block maincode %}
{% import 'loops.cpp' as loops %}
{% import 'events.cpp' as events %}
{% call(mask) events.each(array_name(eventspace_variable), owner|length, body.runs_over) %}
{{ loops.visit(body, mask) }}
{% endcall %}
{% endblock %}
