{# The loops around Brian2's statements. Each takes a LoopBody (generator.py) and applies it to
   every variable in the order that stock Brian2 would, so that sums round the same way. #}

{% macro load(accesses) %}
{% for a in accesses %}
{{ '' if a.written else 'const ' }}{{a.ctype}} {{a.name}} = {{a.element}};
{% endfor %}
{% endmacro %}

{% macro assign(element, value, mask=None) %}
{% if mask %}
{ const auto _old = {{element}}; {{element}} = {{mask}} ? decltype(_old)({{value}}) : _old; }
{% else %}
{{element}} = {{value}};
{% endif %}
{% endmacro %}

{% macro store(accesses, mask=None) %}
{% for a in accesses if a.written %}
{{ assign(a.element, a.name, mask) }}
{% endfor %}
{% endmacro %}

{% macro independent() %}
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
{% endmacro %}

{% macro vectorise(body) %}{{ independent() if body.parallel }}{% endmacro %}

{# One neuron or synapse, _idx. With a `mask`, it keeps its results only if that holds. #}
{% macro visit(body, mask=None) %}
const size_t _vectorisation_idx = _idx;
{{ load(body.accesses) }}
{{ body.statements }}
{{ store(body.accesses, mask) }}
{% endmacro %}

{# One synapse, given its index and its two neurons. #}
{% macro synapse(body, index, pre, post) %}
{
const size_t _idx = {{index}};
const int _pre = {{pre}}, _post = {{post}};
{{ visit(body) }}
}
{% endmacro %}

{# Rows of consecutive synapses onto the same `width` consecutive neurons. `rows` holds
   (source neuron, first synapse) pairs. A target's variables stay in registers across the rows.
   With a `mask`, only the lanes _j in which it holds keep their results. #}
{% macro span(body, rows, first_post, width, mask=None) %}
{
const int _first_post = {{first_post}};
{% for pre, first in rows %}
{% set r = loop.index0 %}
const int _pre{{r}} = {{pre}};
const size_t _row{{r}} = {{first}};
{% for a in body.on('pre') if body.parallel %}
const {{a.ctype}} _pre{{r}}_{{a.name}} = {{a.pointer}}[_pre{{r}}];
{% endfor %}
{% endfor %}
{{ vectorise(body) }}
#pragma GCC unroll 1
for (int _j = 0; _j < {{width}}; _j++) {
{% if body.parallel %}
    const int _post = _first_post + _j;
    {% if mask %}
    const bool _keep = {{mask}};
    {% endif %}
    {{ load(body.on('post')) }}
    {% for r in range(rows|length) %}
    {
        const int _pre = _pre{{r}};
        const size_t _idx = _row{{r}} + _j;
        {% for a in body.on('pre') %}
        const {{a.ctype}} {{a.name}} = _pre{{r}}_{{a.name}};
        {% endfor %}
        {{ load(body.on('own')) }}
        {{ body.statements }}
        {{ store(body.on('own'), mask and '_keep') }}
    }
    {% endfor %}
    {{ store(body.on('post'), mask and '_keep') }}
{% else %}
    {{ synapse(body, '_row0 + _j', '_pre0', '_first_post + _j') }}
{% endif %}
}
}
{% endmacro %}

{# The macros below work on the block of sources _pre_start .. + _n_pre and targets
   _post_start .. + _n_post, and on the _n_spikes ascending neuron indices in _spikes. #}

{# All-to-all, source spikes. #}
{% macro dense_rows(body) %}
int _k = 0;
{% for together in ([4, 2, 1] if body.parallel else [1]) %}
{% set rows = [] %}
{% for r in range(together) %}
{% set _ = rows.append(('_spikes[_k + %d]' % r, 'size_t(_spikes[_k + %d] - _pre_start) * _n_post' % r)) %}
{% endfor %}
for (; _k + {{together}} <= _n_spikes; _k += {{together}})
{{ span(body, rows, '_post_start', '_n_post') }}
{% endfor %}
{% endmacro %}

{# All-to-all, target spikes. Walking down a column would touch a cache line for each synapse, so
   this walks along the rows, through the blocks of 16 columns that hold a spike, and keeps the
   result only in the lanes that spiked. #}
{% macro dense_columns(body) %}
int _k = 0;
{% if body.parallel %}
const int _blocked_stop = _post_start + _n_post / 16 * 16;
while (_k < _n_spikes && _spikes[_k] < _blocked_stop) {
    int _blocks[64], _n_blocks = 0;
    alignas(64) int32_t _spiked[64][16];
    for (; _k < _n_spikes && _spikes[_k] < _blocked_stop; _k++) {
        const int _column = _spikes[_k] - _post_start;
        if (!_n_blocks || _blocks[_n_blocks - 1] != _column / 16 * 16) {
            if (_n_blocks == 64) break;
            for (int _lane = 0; _lane < 16; _lane++) _spiked[_n_blocks][_lane] = 0;
            _blocks[_n_blocks++] = _column / 16 * 16;
        }
        _spiked[_n_blocks - 1][_column % 16] = 1;
    }
    int _i = 0;
    {% for together in [8, 1] %}
    {% set rows = [] %}
    {% for r in range(together) %}
    {% set _ = rows.append(('_pre_start + _i + %d' % r, 'size_t(_i + %d) * _n_post + _blocks[_b]' % r)) %}
    {% endfor %}
    for (; _i + {{together}} <= _n_pre; _i += {{together}})
        for (int _b = 0; _b < _n_blocks; _b++)
        {{ span(body, rows, '_post_start + _blocks[_b]', 16, '_spiked[_b][_j]') }}
    {% endfor %}
}
{% endif %}
for (; _k < _n_spikes; _k++) {
    const int _target = _spikes[_k];
    for (int _i = 0; _i < _n_pre; _i++)
    {{ synapse(body, 'size_t(_i) * _n_post + _target - _post_start', '_pre_start + _i', '_target') }}
}
{% endmacro %}

{% macro dense(body, side) %}
{{ dense_rows(body) if side == 'pre' else dense_columns(body) }}
{% endmacro %}

{% macro one_to_one(body, side) %}
for (int _k = 0; _k < _n_spikes; _k++) {
    const int _i = _spikes[_k] - _{{side}}_start;
    {{ synapse(body, '_i', '_pre_start + _i', '_post_start + _i') }}
}
{% endmacro %}

{# List the neurons whose _cond holds: first a vectorised test, then a scan of its bits. Those two
   forms are kept in `flags` and `bits`, if given; every array then has room up to a multiple of 64. #}
{% macro threshold(body, events, flags=None, bits=None) %}
int _count = 0;
for (int _first = 0; _first < N; _first += 64) {
    {% if flags %}
    unsigned char* const _fired = {{flags}} + _first;
    {% else %}
    alignas(64) unsigned char _fired[64] = {};
    {% endif %}
    const int _width = N - _first < 64 ? N - _first : 64;
    {{ vectorise(body) }}
    for (int _lane = 0; _lane < {{ 64 if flags and body.runs_over else '_width' }}; _lane++) {
        const int _idx = _first + _lane;
        {{ visit(body) }}
        _fired[_lane] = bool(_cond) & (N % 64 == 0 || (unsigned char)_lane < (unsigned char)_width);
    }
    const uint64_t _bits = _bits_of(_fired);
    {% if bits %}
    {{bits}}[_first / 64] = _bits;
    {% endif %}
    _count = _append({{events}}, _count, _bits, _first, _width);
}
{{events}}[N] = _count;
{% endmacro %}

{# For the neuron _idx. #}
{% macro start_refractory(not_refractory, lastspike, t, mask=None) %}
{{ assign(not_refractory + '[_idx]', 'false', mask) }}
{{ assign(lastspike + '[_idx]', t, mask) }}
{% endmacro %}
