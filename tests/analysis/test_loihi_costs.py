import numpy as np
import pytest

from spikewright.analysis import loihi_measurements as paper
from spikewright.analysis import loihi_model
from spikewright.analysis.costs import synaptic_operations
from spikewright.analysis.loihi_costs import estimate_loihi
from spikewright.analysis.loihi_model import CostModel, fit_costs
from spikewright.analysis.loihi_paper_networks import CLASSES, paper_network, paper_workload
from spikewright.analysis.loihi_partition import partition
from spikewright.analysis.loihi_validation import (
    QUANTITIES,
    leave_one_out,
    lenet_kernels,
    lenet_sizes,
    mean_error,
)
from spikewright.analysis.loihi_workload import Workload, workload
from spikewright.models import LIF, STIMULUS, Dense, Layer, Network, Projection
from spikewright.models.ann_architectures import build_ann

SPIKES = {STIMULUS: 30.0, "hidden": 200.0, "output": 7.0}
OPERATIONS = 30 * 1000 + 200 * 50


@pytest.fixture(scope="module")
def network():
    neuron = LIF().define()
    return Network(
        (10,),
        [Layer("hidden", (1000,), neuron), Layer("output", (50,), neuron)],
        [
            Projection(STIMULUS, "hidden", Dense(), np.ones((10, 1000))),
            Projection("hidden", "output", Dense(), np.ones((1000, 50))),
        ],
    )


@pytest.fixture
def tables(monkeypatch):
    """Copies of the tables that the fit reads, for a test to change."""
    for name in ("BEST", "BALANCED", "POWER"):
        monkeypatch.setattr(loihi_model, name, dict(getattr(paper, name)))
    fit_costs.cache_clear()
    yield loihi_model
    fit_costs.cache_clear()


def test_the_tables_agree_but_for_the_papers_own_two_slips():
    for each in (*paper.LOIHI.values(), *paper.STICK.values(), *paper.LENET_SIZES.values()):
        assert each.power_mw * each.latency_ms / 1000 == pytest.approx(each.energy_mj, abs=0.01)
    for key, point in paper.BALANCED.items():
        assert point[1:] == (paper.LOIHI[key].latency_ms, paper.LOIHI[key].accuracy)
        assert 0 < paper.BEST[key].accuracy - point.accuracy < 2
    assert [
        key
        for key, parts in paper.POWER.items()
        if abs(sum(parts) - paper.LOIHI[key].power_mw) > 0.01
    ] == [("vgg9", "alphabet")]
    assert [
        key
        for key, running in paper.STICK_RUNNING_MW.items()
        if running - paper.STICK_IDLE_MW != paper.compute_stick(*key).power_mw
    ] == [("alexnet", "alphabet")]


def test_the_rebuilt_networks_have_the_papers_parameters():
    for (name, data), parameters in paper.PARAMETERS.items():
        ann = build_ann(name, (28, 28), CLASSES[data])
        assert sum(ann.parameter_counts().values()) == parameters
    for data, parameters in (("alphabet", 82_150), ("digits", 80_960)):  # Table 7
        vgg = paper_network("vgg9", data)
        links = vgg.projections[1:]
        assert sum(p.weights.size + vgg.shape(p.target)[-1] for p in links) == parameters


def test_an_unknown_stick_row_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'vgg9'"):
        paper.compute_stick("vgg")
    with pytest.raises(ValueError, match="one of alphabet, digits, edges"):
        paper.compute_stick("mlp", "mnist")


def test_the_workload_counts_operations_as_a_simulation_does():
    lenet = paper_network("lenet", "digits")
    counts = {layer.name: np.full(layer.size, 0.1 * n) for n, layer in enumerate(lenet.layers, 1)}
    load = workload(lenet, partition(lenet), {name: each.sum() for name, each in counts.items()})
    assert load.operations == pytest.approx(
        synaptic_operations(lenet, counts | {STIMULUS: np.zeros(784)})
    )
    assert load.dense_operations == pytest.approx(0.5 * 256 * 120 + 0.6 * 120 * 84 + 0.7 * 840)


def test_the_model_by_hand():
    model = CostModel(2, 0.05, {"operations": 1e-4}, 20, 1, {"compartments": 1e-3})
    estimate = model.estimate(Workload(2, 130, 3000, 500, 0, 0), steps=30)
    assert vars(estimate) == pytest.approx(
        {"cores": 130, "chips": 2, "latency_ms": 5, "power_mw": 40 + 130 + 30, "energy_mj": 1}
    )


def test_the_fit_recovers_the_model_that_made_the_tables(tables):
    times = {"busiest_operations": 4e-6, "dense_operations": 1e-6}
    true = CostModel(3, 0.02, times, 15, 0.5, {"compartments": 5e-5, "operations": 2e-5})
    for key in paper.POWER:
        load = paper_workload(*key)
        for table in (tables.BEST, tables.BALANCED):
            latency = true.estimate(load, table[key].steps).latency_ms
            table[key] = table[key]._replace(latency_ms=latency)
        dynamic = true.estimate(load, 1).power_mw - 15 - 0.5 * load.cores
        tables.POWER[key] = paper.Power(1, 14, 0.5 * load.cores, dynamic)
    for name, value in vars(fit_costs()).items():
        assert value == pytest.approx(getattr(true, name))


def test_an_architecture_left_out_has_no_say_in_its_own_estimate(tables):
    before = leave_one_out()
    for data in CLASSES:
        tables.POWER["lenet", data] = paper.Power(9, 9, 9, 9)
        tables.BEST["lenet", data] = tables.BALANCED["lenet", data] = paper.Point(10, 99, 0)
    fit_costs.cache_clear()
    same = [old.name for old, new in zip(before, leave_one_out(), strict=True) if old == new]
    assert same == ["lenet, alphabet", "lenet, digits"]
    assert before[0].guess.latency_ms == pytest.approx(
        np.mean([8.97, 11.4, 8.03, 9.67, 9.04, 7.77])
    )


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_left_out_architectures_are_estimated_within_a_quarter(quantity):
    checks = leave_one_out()
    assert mean_error(checks, quantity) < min(0.25, mean_error(checks, quantity, "guess"))


def test_larger_lenets_cost_more_as_in_table_16():
    assert lenet_kernels(paper.PARAMETERS["lenet", "alphabet"]) == (6, 16)
    checks = lenet_sizes()
    for quantity in ("power_mw", "energy_mj"):
        assert np.all(np.diff([getattr(check.estimate, quantity) for check in checks]) > 0)


def test_an_estimate_prices_the_operations_on_the_chip(network):
    on_chip = Workload(1, 3, 1050, 200 * 50 / 20, 200 * 50 / 20, 200 * 43 / 20)
    assert vars(estimate_loihi(network, 20, SPIKES, OPERATIONS)) == pytest.approx(
        vars(fit_costs().estimate(on_chip, 20))
    )
    spiking = Workload(1, 3, 1050, OPERATIONS / 20, OPERATIONS / 20, 30 * 1000 / 20)
    assert vars(estimate_loihi(network, 20, SPIKES, OPERATIONS, True)) == pytest.approx(
        vars(fit_costs().estimate(spiking, 20))
    )


def test_energy_rises_with_operations_and_steps_from_that_of_silence(network):
    energies = [
        estimate_loihi(network, *arguments).energy_mj
        for arguments in [
            (20, dict.fromkeys(SPIKES, 0), 0),
            (20, SPIKES, OPERATIONS),
            (20, SPIKES, 2 * OPERATIONS),
            (np.float32(20.5), SPIKES, 2 * OPERATIONS),
        ]
    ]
    assert np.all(np.diff([0, *energies]) > 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, SPIKES, 1), "steps must be a finite number of at least 1"),
        ((5, SPIKES, np.nan), "synaptic_operations must be"),
        ((5, {STIMULUS: 1}, 1), "no count for 'hidden'"),
        ((5, SPIKES | {"hidden": np.ones(1000)}, 1), r"spikes\['hidden'\] must be"),
        ((5, dict.fromkeys(SPIKES, 0), 9), "spikes cause none"),
    ],
)
def test_bad_activity_is_refused(network, arguments, message):
    with pytest.raises(ValueError, match=message):
        estimate_loihi(network, *arguments)
