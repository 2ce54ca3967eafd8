"""The parts of the GPU back ends that need no card and no GeNN."""

import ctypes
import json
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from spikewright.learning import BAL, STDP, Plasticity, Side, Tempotron
from spikewright.models import LIF, STIMULUS, Dense, Layer, Network, Neuron, Projection
from spikewright.simulations import CompilerError, Simulator, Study
from spikewright.simulations.backends import availability, gpu
from spikewright.simulations.gpu import meeting, sizing, toolkit
from spikewright.simulations.gpu.lowering import lower
from spikewright.simulations.planning import plan
from spikewright.simulations.runner import Runner
from spikewright.simulations.stopwatch import Stopwatch
from spikewright.simulations.study import side_by_side
from spikewright.simulations.training import Training


def program(made, dtype="float32"):
    return lower(plan(made.network, dtype, made.rules, made.traces), 2, 1e-3)


def skip_without(*needs):
    try:
        for find in needs:
            find()
    except toolkit.MissingError as error:
        pytest.skip(f"needs {error}")


@pytest.mark.parametrize("name", ["every_model_and_rule", "projections", "converted"])
def test_brian2genn_writes_the_model(case, name, tmp_path):
    skip_without(availability._brian2genn)
    from spikewright.simulations.gpu import genn

    made = case(name)
    genn.generate(program(made), [(8, 8)] * len(made.network.projections), tmp_path, on_card=True)
    model = (tmp_path / "magicnetwork_model.cpp").read_text()
    assert model.count("addNeuronPopulation") == len(made.network.layers) + 1
    assert model.count("$(addToInSyn") == len(made.network.projections)
    assert ("tape_put(true" in model) == bool(made.rules)
    assert "mended_int(" in model
    assert not re.search(r"np\.float|\bint_\(|\b_clip\(|\b_rand\(", model)
    assert "pkg_resources" not in sys.modules or hasattr(sys.modules["pkg_resources"], "__file__")


def test_brian2cuda_compiles_and_links(case, tmp_path):
    """The conformance suite runs its code for every model and rule, on the processor."""
    skip_without(availability._brian2cuda, toolkit.find_curand)
    from spikewright.simulations.gpu import cuda

    made = case("projections")
    cuda.generate(program(made), tmp_path)
    # Without atomic additions, brian2cuda would deliver the spikes of all lanes in turn.
    source = (tmp_path / "cuda_main.cu").read_text()
    assert source.count("We are using atomics") == len(made.network.projections)
    cuda.compile_project(tmp_path, capability=90)
    assert b"_run_kernel_link7_post" in (tmp_path / "main").read_bytes()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"on_pre": "n_post += 1"}, r"the synaptic statement 'rule7_n_post \+= \.\.\.'"),
        ({"on_post": "n_post += 1"}, "only by adding to one variable of its target"),
        ({"on_pre": "m_pre = 0"}, "the synaptic statement 'rule7_m_pre = "),
        ({"on_post": "w += I_post"}, "read 'I' while synapses add to it"),
        ({"on_pre": "w += 1/N_incoming"}, "the variable 'N_incoming'"),
        ({"on_pre": "w += poisson(2)"}, r"poisson\(\)"),
        ({"on_pre": "w += 3*ms"}, "Brian2 cannot run these equations.*unit"),
    ],
)
def test_what_cannot_run_is_refused_by_name(case, rule, message):
    made = case("projections")
    made.rules = {7: Plasticity({}, Side("m : 1"), Side("n : 1"), **rule)}
    with pytest.raises(ValueError, match=message):
        program(made)


def test_a_rules_event_cannot_share_a_layer_with_delayed_spikes(case):
    made = case("projections")
    del made.rules[8]
    made.network.projections[8].delay = 1
    with pytest.raises(ValueError, match="own event on the layer 's'"):
        program(made)


class Meddling(Tempotron):
    def define(self, context):
        return Plasticity({}, post=Side("n : 1"), on_post="n_post += 1")


class Prepared(STDP):
    def define(self, context):
        return Plasticity({"top": context.projection.state["top"]})


def test_a_rule_is_refused_before_calibration(case, monkeypatch):
    monkeypatch.setitem(availability.NEEDS, "cuda", ())
    monkeypatch.setattr(gpu.GpuBackend, "_start", lambda *_: pytest.fail("it compiles"))
    made = case("plastic_kernels")

    def check(rule, backend="cuda", epochs=1):
        runner = Runner(Simulator(made.network, backend), 0)
        rng = np.random.default_rng(0)
        Training(runner, made.spikes, made.labels, epochs, rng, print).check(rule)

    made.network.projections[1].plastic = True
    with pytest.raises(ValueError, match="plastic shared kernels"):
        check(STDP())
    check(STDP(), "cpp"), check(STDP(), epochs=0), check(None), check(Prepared())
    made = case("every_model")
    made.network.projections[1].plastic = True
    check(STDP())
    with pytest.raises(ValueError, match="only by adding to one variable"):
        check(BAL(Meddling()))


def test_the_units_of_equations_are_checked():
    layer = Layer("cell", (1,), Neuron("dv/dt = -v : 1", "v > 1", input="v"))
    network = Network((1,), [layer], [Projection(STIMULUS, "cell", Dense(), np.ones((1, 1)))])
    with pytest.raises(ValueError, match="does not have the expected unit"):
        lower(plan(network, "float32"), 1, 1e-3)


def test_a_process_that_dies_is_an_error_and_is_replaced(laned, case, monkeypatch):
    made = case("every_model")
    expected = made.run(laned).spikes
    process = list(gpu._processes.values())[-1]
    run = process.run
    monkeypatch.setattr(process, "run", lambda tape: (process._child.kill(), run(tape)))
    with pytest.raises(OSError, match="process ended with status -9"):
        made.run(laned)
    assert made.run(laned).spikes == expected


@pytest.fixture
def driver(monkeypatch):
    """Replace NVIDIA's driver by one with a card of 16 GiB. Its `status` is what cuInit returns."""

    def put(pointer, value):
        pointer._obj.value = value

    fake = SimpleNamespace(
        status=0,
        cuInit=lambda _: fake.status,
        cuDeviceGet=lambda *_: 0,
        cuDeviceGetName=lambda *_: 0,
        cuDeviceTotalMem_v2=lambda pointer, _: put(pointer, 2**34),
        cuDeviceGetAttribute=lambda pointer, which, _: put(pointer, {75: 8, 76: 6}[which]),
    )
    real = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", lambda name: fake if "libcuda" in name else real(name))
    toolkit.find_card.cache_clear()
    yield fake
    toolkit.find_card.cache_clear()


def test_a_missing_back_end_is_an_error_that_says_what_to_get(driver, run, monkeypatch, case):
    driver.status = 100
    monkeypatch.delenv("GENN_PATH", raising=False)
    report = json.loads(run("backends --json")[1])
    assert report["cpp"] == report["numpy"] == {"ready": True, "needs": []}
    assert any("GENN_PATH is not set" in each for each in report["genn-cpu"]["needs"])
    assert re.search(r"^cpp +ready$", run("backends")[1], re.MULTILINE)
    for name in ("genn", "cuda"):
        assert any("driver gave error 100" in each for each in report[name]["needs"])
        with pytest.raises(CompilerError, match=f"the back end '{name}' needs"):
            Simulator(case("every_model").network, name)
    for line in ("train bernoulli --samples 40 --backend cuda", "study quick --backend cuda"):
        status, _, errors = run(line)
        assert status == 2
        assert "needs" in errors.splitlines()[-1] and "NVIDIA card" in errors.splitlines()[-1]


@pytest.mark.parametrize(("version", "message"), [(None, "not in GENN_PATH"), ("5.1.0", "5.1.0")])
def test_a_folder_without_genn_4_9_is_named(tmp_path, monkeypatch, version, message):
    monkeypatch.setenv("GENN_PATH", str(tmp_path))
    (tmp_path / "bin").mkdir()
    if version:
        (tmp_path / "bin/genn-buildmodel.sh").touch()
        (tmp_path / "version.txt").write_text(version)
    assert message in availability.missing("genn-cpu")[-1]


def dense(size):
    weights, layer = (
        np.broadcast_to(np.float32(0), (size, size)),
        Layer("a", (size,), LIF().define()),
    )
    return Network((size,), [layer], [Projection(STIMULUS, "a", Dense(), weights)])


def test_lanes_fill_the_card_within_its_memory(driver):
    assert (toolkit.find_card().memory, toolkit.find_card().capability) == (2**34, 86)
    lanes = [gpu.Cuda().prediction_lanes(dense(size)) for size in (16, 1024, 4096, 20_000)]
    assert lanes == [4096, 32, 2, 1]
    assert sizing.prediction_lanes(dense(1024), 2**31, 2**17) == 4
    assert gpu.Cuda().chunk_size(dense(1024), 20) % 32 == 0
    assert gpu.Cuda().chunk_size(dense(1024), 10**6) == 1


def test_a_party_meets_by_kind_and_outlasts_a_failure(monkeypatch):
    met, now = [], [0.0]
    monkeypatch.setattr(meeting.time, "time", lambda: now[0])

    def prepare(jobs, size):
        met.append((jobs, size))
        now[0] += 10
        return lambda: [now.__setitem__(0, now[0] + 3) or 1 / job for job in jobs]

    def member(*requests):
        def call():
            with (watch := Stopwatch())("fit"):
                now[0] += 1
                answers = [meeting.meet(kind, job, prepare) for kind, job in requests]
            return answers, watch.seconds

        return call

    calls = [member(("a", 1), ("a", 4)), member(("b", 0)), member(("a", 2)), member()]
    first, failed, third, _ = meeting.party(calls)
    assert met == [([1, 2], 4), ([0], 4), ([4], 4)]
    assert isinstance(failed.result.exception(), ZeroDivisionError)
    assert first.result.result()[0] == [1, 0.25]
    answers, seconds = third.result.result()
    assert (answers, seconds["fit"], seconds["compile"] - third.idle) == ([0.5], 1 + 3, 5)


def test_a_study_joins_the_seeds_that_train_on_a_gpu(tmp_path, monkeypatch):
    settings = {"data": "bernoulli", "samples": 60, "size": 12, "epochs": 1, "seeds": [1, 2, 3]}
    grid = Study(**settings, backend=["cpp", "cuda"], rule=["none", "stdp", "backprop"])
    teams = [team for team in side_by_side.teams(grid._cells) if len(team) > 1]
    assert [[(c.labels["backend"], c.labels["rule"], c.job.seed) for c in t] for t in teams] == [
        [("cuda", "stdp", seed) for seed in (1, 2, 3)]
    ]
    monkeypatch.setattr(side_by_side, "teams", lambda cells: [list(cells)])
    table = Study(**settings, rule="stdp").run(tmp_path, n_jobs=1, verbose=False).table
    assert list(table["seed"]) == [1, 2, 3]
    assert table["lzc"].nunique() == 3
