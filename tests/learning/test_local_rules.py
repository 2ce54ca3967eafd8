import numpy as np
import pytest
from brian2 import ms

from spikewright.learning import SDSP, STDP, RewardSTDP, Tempotron
from spikewright.models import LIF, Perceptron


@pytest.mark.parametrize("lag", [-6, -2, -1, 0, 1, 5])
def test_the_stdp_window(pair, backend, lag):
    rule = STDP(rate=0.01, depression=1.2, tau=5 * ms, normalize=False)
    change = pair(rule, pre=[10], post=[10 + lag], backend=backend).weights[0] - 0.5
    expected = 0.01 * np.exp(-lag / 5) if lag >= 0 else -0.012 * np.exp((lag + 1) / 5)
    assert change == pytest.approx(expected, rel=1e-9)


def test_stdp_keeps_weights_in_bounds(pair):
    rule = STDP(rate=0.9, tau=5 * ms, normalize=False)
    assert pair(rule, pre=[5], post=[5]).weights[0] == 1
    assert pair(rule, pre=[6], post=[5]).weights[0] == 0


def test_homeostasis_moves_the_threshold_with_the_excess_of_spikes(pair):
    layer = pair(STDP(homeostasis=0.1), pre=[], post=[3, 5, 7, 9, 11]).layer
    assert layer.values["threshold_shift"][0] == pytest.approx(0.1 * (5 - 2))


@pytest.mark.parametrize(("label", "reward"), [(0, 1 - 1 / 4), (1, -1 / 4)])
def test_reward_has_the_sign_of_the_answer(pair, backend, label, reward):
    rule = RewardSTDP(goal=0.2, tau=3 * ms, tau_eligibility=50 * ms, depression=0.5, baseline=0.1)
    synapse = pair(rule, pre=[5, 9], post=[7], label=label, backend=backend)
    contributions = {5: 0.1, 8: np.exp(-2 / 3), 9: 0.1 - 0.5 * np.exp(-1 / 3)}
    eligibility = sum(value * np.exp((step - 20) / 50) for step, value in contributions.items())
    assert synapse.weights[0] - 0.5 == pytest.approx(
        synapse.parameters["rate"] * reward * eligibility
    )
    assert synapse.state["eligibility"][0] == 0


def test_no_reward_once_the_goal_is_met(pair):
    assert pair(RewardSTDP(goal=0.1), pre=[5], post=[6, 8, 10]).weights[0] == 0.5


@pytest.mark.parametrize(
    ("gain", "label", "sign"), [(0.1, 0, 1), (0.1, 1, 0), (1.3, 0, 0), (1.3, 1, -1)]
)
def test_the_tempotron_learns_from_errors_at_the_peak(pair, backend, gain, label, sign):
    target = LIF(tau=8 * ms, tau_s=2 * ms)
    options = {"gain": gain, "label": label, "target": target, "backend": backend}
    synapse = pair(Tempotron(margin=0), pre=[4], post=[], **options)
    kernel = np.convolve(np.exp(-np.arange(9) / 8), np.exp(-np.arange(9) / 2))[:9]
    crossings = kernel[0.5 * gain * kernel >= 1]
    at_peak = crossings[0] if crossings.size else kernel.max()
    assert synapse.weights[0] - 0.5 == pytest.approx(sign * synapse.parameters["rate"] * at_peak)


def sdsp(**settings):
    # Calcium does not decay, and each spike adds 1.75 to it.
    slow = {"tau": 1e9 * ms, "goal": 10 / 1.75e9, "chance": 1, "drift": 0}
    return SDSP(**slow | settings)


@pytest.mark.parametrize(
    ("spikes", "level", "change"),
    [
        (1, 0.9, 0),
        (2, 0.9, 0.1),
        (7, 0.9, 0.1),
        (8, 0.9, 0),
        (1, 0.7, 0),
        (2, 0.7, -0.1),
        (3, 0.7, 0),
    ],
)
def test_sdsp_windows(pair, backend, spikes, level, change):
    options = {"state": {"X": 0.45, "strong": 1.0}, "target": Perceptron(bias=level)}
    synapse = pair(sdsp(teacher=False), [15], range(1, spikes + 1), backend=backend, **options)
    assert synapse.state["X"][0] == pytest.approx(0.45 + change)
    assert synapse.weights[0] == (1.0 if change > 0 else 0.5)


@pytest.mark.parametrize(
    ("label", "spikes", "change"), [(0, 0, 0.1), (0, 8, 0), (1, 1, 0), (1, 2, -0.1), (1, 8, -0.1)]
)
def test_taught_sdsp_stops_once_the_answer_is_right(pair, label, spikes, change):
    synapse = pair(sdsp(), [15], range(1, spikes + 1), label=label, state={"X": 0.3, "strong": 1.0})
    assert synapse.state["X"][0] == pytest.approx(0.3 + change)


@pytest.mark.parametrize(("start", "end"), [(0.6, 0.715), (0.4, 0.285), (0.95, 1)])
def test_sdsp_drifts_away_from_the_middle(pair, start, end):
    # 0.1 in the sample's 20 steps, over the 23 steps that it runs.
    synapse = pair(sdsp(teacher=False, drift=0.1), [7, 12], [], state={"X": start, "strong": 1.0})
    assert synapse.state["X"][0] == pytest.approx(end)
