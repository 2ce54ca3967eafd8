{# The base of the resident templates: support code, then the body of one function. #}
{% macro cpp_file() %}
{{support_code_lines|autoindent}}
{{hashdefine_lines|autoindent}}
%MAIN%
{{scalar_code|autoindent}}
{% block maincode %}{% endblock %}
{% endmacro %}
{% macro before_run_cpp_file() %}{% endmacro %}
