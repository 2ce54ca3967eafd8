// brian2genn's model first repeats Brian2's set-up to count synapses, with parts of Brian2 that
// are gone. The counts are known, so these stand in for those parts.
struct Network {
    static double _last_run_time, _last_run_completed_fraction;
};
namespace brian {
int _mersenne_twister_states[1];
}
void _init_arrays() {}
void _load_arrays() {}
void rk_randomseed(int) {}

#define modelDefinition brian2genn_definition
#define uninitialisedVar() 0.0
#include "magicnetwork_model.cpp"
#undef modelDefinition

void modelDefinition(ModelSpec &model) {
    brian2genn_definition(model);
{% for link in program.links %}
    {
        SynapseGroup *link = model.findSynapseGroup("{{ link.name }}");
        link->setMaxConnections({{ widths[loop.index0][0] }});
        link->setMaxSourceConnections({{ widths[loop.index0][1] }});
        // GeNN's default walks the spikes in turn, which would run the lanes in turn.
        link->setSpanType(SynapseGroup::SpanType::PRESYNAPTIC);
        link->setNumThreadsPerSpike({{ [widths[loop.index0][0], 64] | min }});
    }
{% endfor %}
{% if on_card %}
    // GeNN's search for block sizes compiles each kernel alone, where it would miss the tape.
    GENN_PREFERENCES.blockSizeSelectMethod = BlockSizeSelect::MANUAL;
    GENN_PREFERENCES.manualBlockSizes.fill(128);
    GENN_PREFERENCES.deviceSelectMethod = DeviceSelect::MANUAL;
    GENN_PREFERENCES.manualDeviceID = 0;
    GENN_PREFERENCES.selectGPUByDeviceID = true;  // so that a build serves any card of its kind
{% endif %}
}
