{# Loops over the structures that only a blueprint can tell us of. They take the ascending neuron
   indices in _spikes, and visit each variable in the order of the synapses' list. #}
{% import 'loops.cpp' as loops %}

{% macro sizes(plan) %}
const int _pre_start = 0, _n_pre = {{plan.structure.source|join(' * ')}};
const int _post_start = 0, _n_post = {{plan.structure.target|join(' * ')}};
{% endmacro %}

{% macro has_blocks(plan) %}{{ 'yes' if plan.structure.kind == 'dense' and plan.idle_zeros and prod(plan.structure.target) >= 64 }}{% endmacro %}

{% macro blocks(plan) %}
{%- set rows, columns = prod(plan.structure.source), prod(plan.structure.target) -%}
(*(_Blocks<{{rows}}, {{columns}}>*)_slots[{{plan.name}}.blocks:{{4 * (rows + 16) * (columns // 8 + 8)}}:shared])
{%- endmacro %}

{# Run `caller(width)` for the block of columns from _column on. #}
{% macro block(plan) %}
{% set rest = prod(plan.structure.target) % 16 %}
{% if rest %}
if (_column + 16 > _n_post) { {{ caller(rest) }} } else
{% endif %}
{ {{ caller(16) }} }
{% endmacro %}

{# The rows `row` for _r in `start` .. `stop`, in the `width` columns from _column on. What they
   write to the targets stays in registers. #}
{% macro strip(body, start, stop, row, width, mask=None) %}
{% set kept = body.on('post')|selectattr('written')|list %}
{% for a in kept %}
{{a.ctype}} _kept_{{a.name}}[{{width}}];
for (int _j = 0; _j < {{width}}; _j++) _kept_{{a.name}}[_j] = {{a.pointer}}[_column + _j];
{% endfor %}
for (int _r = {{start}}, _stop = {{stop}}; _r < _stop; _r++) {
    const int _pre = {{row}};
    {{ loops.load(body.on('pre')) }}
    {{ loops.independent() }}
    #pragma GCC unroll {{ 1 if width <= 16 else 8 }}
    for (int _j = 0; _j < {{width}}; _j++) {
        const int _post = _column + _j;
        const size_t _idx = size_t(_pre) * _n_post + _column + _j;
        {% if mask %}
        const bool _keep = {{mask}};
        {% endif %}
        {{ loops.load(body.on('post')|rejectattr('written')|list + body.on('own')) }}
        {% for a in kept %}
        {{a.ctype}} {{a.name}} = _kept_{{a.name}}[_j];
        {% endfor %}
        {{ body.statements }}
        {{ loops.store(body.on('own'), mask and '_keep') }}
        {% for a in kept %}
        {{ loops.assign('_kept_%s[_j]' % a.name, a.name, mask and '_keep') }}
        {% endfor %}
    }
}
{% for a in kept %}
for (int _j = 0; _j < {{width}}; _j++) {{a.pointer}}[_column + _j] = _kept_{{a.name}}[_j];
{% endfor %}
{% endmacro %}

{# All-to-all, through the blocks that are not empty. #}
{% macro filled_blocks(body, plan, side, fired) %}
{% if side == 'pre' %}
for (int _k = 0; _k < _n_spikes; _k++)
    for (int _b = _filled.row_starts[_spikes[_k]], _stop = _filled.row_starts[_spikes[_k] + 1]; _b < _stop; _b++) {
        const int _column = _filled.columns[_b];
        {% call(width) block(plan) %}
        {{ loops.span(body, [('_spikes[_k]', 'size_t(_spikes[_k]) * _n_post + _column')], '_column', width) }}
        {% endcall %}
    }
{% else %}
{% if side == 'post' %}
if (_filled.one_by_one(_n_spikes)) {
    for (int _k = 0; _k < _n_spikes; _k++) {
        const int _target = _spikes[_k];
        for (int _s = _filled.column_starts[_target], _stop = _filled.column_starts[_target + 1]; _s < _stop; _s++)
        {{ loops.synapse(body, 'size_t(_filled.sources[_s]) * _n_post + _target', '_filled.sources[_s]', '_target') }}
    }
    return;
}
{% endif %}
for (int _column = 0; _column < _n_post; _column += 16) {
    {% if side == 'post' %}
    const unsigned _fired = {{fired}}[_column / 64] >> _column % 64 & 0xffff;
    if (!_fired) continue;
    alignas(64) int32_t _spiked[16];
    for (int _j = 0; _j < 16; _j++) _spiked[_j] = _fired >> _j & 1;
    {% endif %}
    {% call(width) block(plan) %}
    {{ strip(body, '_filled.block_starts[_column / 16]', '_filled.block_starts[_column / 16 + 1]',
             '_filled.rows[_r]', width, side == 'post' and '_spiked[_j]') }}
    {% endcall %}
}
{% endif %}
{% endmacro %}

{# `side` is 'all' for every synapse. `fired` holds the targets' bits, and `banded` says that the
   library hands out the weights band by band. #}
{% macro dense(body, plan, side, fired=None, banded=False) %}
{% if has_blocks(plan) and body.parallel %}
const auto& _filled = {{ blocks(plan) }};
static_assert(sizeof _filled <= {{ blocks(plan).split(':')[1] }}, "the index must fit its room");
if (_filled.sparse) {
    {{ filled_blocks(body, plan, side, fired) }}
    return;
}
{% endif %}
{% if side == 'post' %}
{{ loops.dense_columns(body) }}
{% elif banded %}
const auto _before = [&](int row) {
    int low = 0;
    for (int half, left = _n_spikes + 1; (half = left / 2); left -= half) low += _spikes[low + half - 1] < row ? half : 0;
    return low;
};
const int _above = _before(_at.first_row), _within = _before(_at.last_row) - _above;
const int32_t* const _band_spikes = _spikes + _above;
{
    const int32_t* const _spikes = _band_spikes;
    const int _n_spikes = _within;
    {{ loops.dense_rows(body) }}
}
{% elif body.parallel and prod(plan.structure.target) <= 128 and prod(plan.structure.target) % 16 == 0 %}
const int _column = 0;
{{ strip(body, 0, '_n_spikes', '_spikes[_r]', prod(plan.structure.target)) }}
{% else %}
{{ loops.dense_rows(body) }}
{% endif %}
{% endmacro %}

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
