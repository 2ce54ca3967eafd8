{# USES_VARIABLES { _spikespace, N } #}
{# Plays the batch's bit-packed SpikeTrains. #}
{% extends 'function.cpp' %}
{% block maincode %}
int _count = 0;
if (_at.step < _at.input_steps) {
    const size_t _bytes = (size_t(_at.input_steps) * N + 7) / 8;
    const uint8_t* const _sample = (uint8_t*)_slots[_batch.spikes] + _at.sample * _bytes;
    const int _stride = N % 8 ? 48 : 64;  // steps that start within a byte need room to shift
    for (int _first = 0; _first < N; _first += _stride) {
        const size_t _bit = size_t(_at.step) * N + _first, _byte = _bit / 8;
        const int _width = N - _first < _stride ? N - _first : _stride;
        uint64_t _bits = 0;
        if (_byte + 8 <= _bytes) __builtin_memcpy(&_bits, _sample + _byte, 8);
        else for (size_t _b = _byte; _b < _bytes; _b++) _bits |= uint64_t(_sample[_b]) << 8 * (_b - _byte);
        _count = _append({{_spikespace}}, _count, _bits >> _bit % 8 & ~uint64_t(0) >> 64 - _width, _first, _width);
    }
}
{{_spikespace}}[N] = _count;
{% endblock %}
