"""A biophysical neuron and a new rule, on the fast back end and under backpropagation."""

from brian2 import ms, mV, nS, pA, pF

from spikewright.datasets import load
from spikewright.learning import Backprop, LocalRule, Plasticity, Side
from spikewright.models import Neuron
from spikewright.simulations import SpikingClassifier

# The adaptive exponential neuron (Brette and Gerstner 2005), made quick for short samples.
# The exponential is capped at the threshold, where the neuron resets anyway.
adex = Neuron(
    """
    dv/dt = (g_L*(E_L - v) + upswing + g*(E_syn - v) - w)/C : volt
    dw/dt = (a*(v - E_L) - w)/tau_w : amp
    dg/dt = -g/tau_syn : siemens
    upswing = g_L*Delta_T*exp((clip(v, -inf*mV, V_cut) - V_T)/Delta_T) : amp
    """,
    threshold="v > V_cut",
    reset="v = E_L; w += b",
    input="g",
    parameters={
        "C": 100 * pF,
        "g_L": 25 * nS,
        "E_L": -70 * mV,
        "V_T": -52 * mV,
        "Delta_T": 2 * mV,
        "V_cut": -48 * mV,
        "a": 2 * nS,
        "b": 20 * pA,
        "tau_w": 30 * ms,
        "E_syn": 0 * mV,
        "tau_syn": 1.5 * ms,
    },
    initial={"v": "E_L"},
    weight=35 * nS,
    learnable=("b",),
    name="AdEx",
)


class TripletSTDP(LocalRule):
    """The minimal triplet rule of Pfister and Gerstner (2006): potentiation takes two spikes."""

    def __init__(self, a_plus=1e-4, a_minus=1e-4, tau=4 * ms, tau_slow=12 * ms):
        self.a_plus, self.a_minus, self.tau, self.tau_slow = a_plus, a_minus, tau, tau_slow

    def define(self, context):
        return Plasticity(
            self.get_params(),
            pre=Side("dr/dt = -r/tau : 1", on_spike="r += 1"),
            post=Side(
                "do/dt = -o/tau : 1\ndslow/dt = -slow/tau_slow : 1\nearlier : 1",
                on_spike="earlier = slow; slow += 1; o += 1",
            ),
            on_pre="w = clip(w - a_minus*o_post, 0, 1)",
            on_post="w = clip(w + a_plus*r_pre*earlier_post*int(w > 0), 0, 1)",
        )


for task, rule in (("markov", TripletSTDP()), ("patterns", Backprop())):
    train, test = load(task).split()
    model = SpikingClassifier(adex, rule, epochs=4, random_state=0).fit(train.X, train.y)
    result = model.evaluate(test.X, test.y, train=(train.X, train.y))
    controls = ", ".join(f"{name} {value:.1%}" for name, value in result.controls.items())
    print(f"{task}, {type(rule).__name__}: {result.accuracy:.1%} (controls: {controls})")
