{# Writes bit-packed SpikeTrains, if the batch asks for this layer. #}
{% macro cpp_file() %}
%MAIN%
{% import 'events.cpp' as events %}
{% set size = owner.source|length %}
uint8_t* _out = (uint8_t*)_slots[{{owner.source.name}}.spikes];
if (!_out || _at.step >= _at.recorded_steps) return;
_out += _at.sample * ((size_t(_at.recorded_steps) * {{size}} + 7) / 8);
const size_t _bit = size_t(_at.step) * {{size}};
const uint64_t* const _words = {{ events.bits(array_name(eventspace_variable), size) }};
_out += _bit / 8;
{% if size % 8 %}
const int _shift = _bit % 8;
uint64_t _carry = *_out;  // the end of the step before
for (int _w = 0; _w < {{size // 64}}; _w++, _out += 8) {
    _carry |= _words[_w] << _shift;
    __builtin_memcpy(_out, &_carry, 8);
    _carry = _words[_w] >> 1 >> 63 - _shift;
}
const uint64_t _rest = _words[{{size // 64}}];
_carry |= _rest << _shift;
__builtin_memcpy(_out, &_carry, {{(size % 64 + 7) // 8}});
if (_shift + {{size % 8}} > 8) _out[{{(size % 64 + 7) // 8}}] = _rest >> {{size % 64 // 8 * 8 + 8}} - _shift;
{% else %}
__builtin_memcpy(_out, _words, {{size // 8}});
{% endif %}
{% endmacro %}
{% macro before_run_cpp_file() %}{% endmacro %}
