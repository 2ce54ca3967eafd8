{# There is no queue: synapses.cpp reads the spikes where they are. #}
{% macro cpp_file() %}{% endmacro %}
{% macro before_run_cpp_file() %}{% endmacro %}
