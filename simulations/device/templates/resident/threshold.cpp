{# USES_VARIABLES { N } #}
{% extends 'function.cpp' %}
{% block maincode %}
{% import 'loops.cpp' as loops %}
{% import 'events.cpp' as events %}
{% set name, size = array_name(eventspace_variable), owner|length %}
{{ loops.threshold(body, '_ptr' + name, events.flags(name, size), events.bits(name, size)) }}
{% if _uses_refractory %}
const auto _now = {{ '_at.step' if variables.lastspike.dtype_str == 'int32' else t }};
{% call(mask) events.each(name, size) %}
{{ loops.start_refractory(not_refractory, lastspike, '_now', mask) }}
{% endcall %}
{% endif %}
{% endblock %}
