{# Several of a project's source files as one. Every header comes first, so that a code object can
   be included inside a namespace, where its support code meets no other's. #}
{% for header in headers %}
#include {{header}}
{% endfor %}
{% for file, functions in code_objects %}
namespace _unit{{loop.index}} {
#include "{{file}}"
}
{% set unit = loop.index %}
{% for function in functions %}
void {{function}}() { _unit{{unit}}::{{function}}(); }
{% endfor %}
{% endfor %}
{% for file in others %}
#include "{{file}}"
{% endfor %}
