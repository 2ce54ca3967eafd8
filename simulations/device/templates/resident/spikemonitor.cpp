{# Writes bit-packed SpikeTrains, if the batch asks for this layer. #}
{% macro cpp_file() %}
%MAIN%
{% import 'events.cpp' as events %}
{% set size = owner.source|length %}
uint8_t* _out = (uint8_t*)_slots[{{owner.source.name}}.spikes];
if (!_out || _at.step >= _at.recorded_steps) return;
_out += _at.sample * ((size_t(_at.recorded_steps) * {{size}} + 7) / 8);
const size_t _bit = size_t(_at.step) * {{size}};
const uint8_t* const __restrict _bytes = (uint8_t*){{ events.bits(array_name(eventspace_variable), size) }};
_out += _bit / 8;
{% if size % 8 %}
const int _shift = _bit % 8, _last = (_shift + {{size - 1}}) / 8;
for (int _b = 0; _b < {{(size + 7) // 8}}; _b++) _out[_b] |= _bytes[_b] << _shift;
for (int _b = 0; _b < _last; _b++) _out[_b + 1] |= _bytes[_b] >> 8 - _shift;
{% else %}
__builtin_memcpy(_out, _bytes, {{size // 8}});
{% endif %}
{% endmacro %}
{% macro before_run_cpp_file() %}{% endmacro %}
