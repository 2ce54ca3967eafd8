{# Beside Brian2's list of the neurons in an event, the library keeps a byte and a bit for each. #}
{% import 'loops.cpp' as loops %}

{% macro flags(events, size) %}((unsigned char*)_slots[{{events}}.flags:{{padded(size)}}]){% endmacro %}

{% macro bits(events, size) %}((uint64_t*)_slots[{{events}}.bits:{{padded(size) // 8}}]){% endmacro %}

{# Run `caller(mask)` for the neurons _idx of an event: from the list if they are few, and otherwise
   for all neurons as vectors, where `mask` says whose results to keep. #}
{% macro each(events, size, vectors=True) %}
{% if vectors %}
if (_ptr{{events}}[{{size}}] * 32 > {{size}}) {
    const unsigned char* const _flags = {{ flags(events, size) }};
    {{ loops.independent() }}
    for (int _idx = 0; _idx < {{padded(size)}}; _idx++) {
        const bool _keep = _flags[_idx];
        {{ caller('_keep') }}
    }
} else
{% endif %}
for (int _k = 0, _n = _ptr{{events}}[{{size}}]; _k < _n; _k++) {
    const int _idx = _ptr{{events}}[_k];
    {{ caller(None) }}
}
{% endmacro %}
