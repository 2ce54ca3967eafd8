{# Writes bit-packed SpikeTrains, if the batch asks for this layer. #}
{% macro cpp_file() %}
%MAIN%
{% set size = owner.source|length %}
uint8_t* _out = (uint8_t*)_slots[{{owner.source.name}}.spikes];
if (!_out) return;
_out += _at.sample * ((size_t(_at.recorded_steps) * {{size}} + 7) / 8);
const int32_t* const _spikes = {{get_array_name(eventspace_variable)}};
for (int _k = 0, _count = _spikes[{{size}}]; _k < _count; _k++) {
    const size_t _bit = size_t(_at.step) * {{size}} + _spikes[_k];
    _out[_bit / 8] |= 1 << _bit % 8;
}
{% endmacro %}
{% macro before_run_cpp_file() %}{% endmacro %}
