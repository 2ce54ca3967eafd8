{# Loops over the structures that only a blueprint can tell us of. They take the ascending neuron
   indices in _spikes, and visit each variable in the order of the synapses' list. #}
{% import 'loops.cpp' as loops %}

{% macro sizes(plan) %}
const int _pre_start = 0, _n_pre = {{plan.structure.source|join(' * ')}};
const int _post_start = 0, _n_post = {{plan.structure.target|join(' * ')}};
{% endmacro %}

{% macro dense(body, plan, side) %}{{ loops.dense(body, side) }}{% endmacro %}

{% macro one_to_one(body, plan, side) %}{{ loops.one_to_one(body, side) }}{% endmacro %}

{% macro sparse(body, plan, side) %}
const int32_t* const _sources = (int32_t*)_slots[{{plan.name}}.sources];
const int32_t* const _targets = (int32_t*)_slots[{{plan.name}}.targets];
const int32_t* const _starts = (int32_t*)_slots[{{plan.name}}.{{side}}_starts];
{% if side == 'post' %}
const int32_t* const _by_target = (int32_t*)_slots[{{plan.name}}.by_target];
{% endif %}
for (int _k = 0; _k < _n_spikes; _k++)
    for (int _s = _starts[_spikes[_k]], _stop = _starts[_spikes[_k] + 1]; _s < _stop; _s++)
    {{ loops.synapse(body, '_s' if side == 'pre' else '_by_target[_s]', '_sources[_idx]', '_targets[_idx]') }}
{% endmacro %}

{% macro convolution(body, plan, side) %}
{% set (height, width, c_in), (rows, columns, c_out) = plan.structure.source, plan.structure.target %}
{% set g = plan.structure.geometry %}
for (int _k = 0; _k < _n_spikes; _k++) {
    const int _neuron = _spikes[_k];
{% if side == 'pre' %}
    const int _channel = _neuron % {{c_in}};
    const int _y = _neuron / {{c_in * width}} + {{g.padding}}, _x = _neuron / {{c_in}} % {{width}} + {{g.padding}};
    const int _last_row = _y / {{g.stride}} < {{rows}} ? _y / {{g.stride}} : {{rows - 1}};
    const int _last_column = _x / {{g.stride}} < {{columns}} ? _x / {{g.stride}} : {{columns - 1}};
    for (int _r = _y < {{g.size}} ? 0 : (_y - {{g.size}}) / {{g.stride}} + 1; _r <= _last_row; _r++)
        for (int _c = _x < {{g.size}} ? 0 : (_x - {{g.size}}) / {{g.stride}} + 1; _c <= _last_column; _c++) {
            const int _tap = (_y - _r * {{g.stride}}) * {{g.size}} + _x - _c * {{g.stride}};
            {{ loops.span(body, [('_neuron', '(_tap * %d + _channel) * %d' % (c_in, c_out))],
                          '(_r * %d + _c) * %d' % (columns, c_out), c_out) }}
        }
{% else %}
    const int _top = _neuron / {{c_out * columns}} * {{g.stride}} - {{g.padding}};
    const int _left = _neuron / {{c_out}} % {{columns}} * {{g.stride}} - {{g.padding}};
    for (int _tap = 0; _tap < {{g.size ** 2}}; _tap++) {
        const int _y = _top + _tap / {{g.size}}, _x = _left + _tap % {{g.size}};
        if (_y < 0 || _y >= {{height}} || _x < 0 || _x >= {{width}}) continue;
        for (int _channel = 0; _channel < {{c_in}}; _channel++)
        {{ loops.synapse(body, '(_tap * %d + _channel) * %d + _neuron %% %d' % (c_in, c_out, c_out),
                         '(_y * %d + _x) * %d + _channel' % (width, c_in), '_neuron') }}
    }
{% endif %}
}
{% endmacro %}

{% macro pooling(body, plan, side) %}
{% set (_, width, channels), (rows, columns, _) = plan.structure.source, plan.structure.target %}
{% set size = plan.structure.geometry.size %}
for (int _k = 0; _k < _n_spikes; _k++) {
    const int _neuron = _spikes[_k], _channel = _neuron % {{channels}};
{% if side == 'pre' %}
    const int _r = _neuron / {{channels * width * size}}, _c = _neuron / {{channels}} % {{width}} / {{size}};
    if (_r < {{rows}} && _c < {{columns}})
    {{ loops.synapse(body, '_channel', '_neuron', '(_r * %d + _c) * %d + _channel' % (columns, channels)) }}
{% else %}
    const int _top = _neuron / {{channels * columns}} * {{size}}, _left = _neuron / {{channels}} % {{columns}} * {{size}};
    for (int _y = _top; _y < _top + {{size}}; _y++)
        for (int _x = _left; _x < _left + {{size}}; _x++)
        {{ loops.synapse(body, '_channel', '(_y * %d + _x) * %d + _channel' % (width, channels), '_neuron') }}
{% endif %}
}
{% endmacro %}
