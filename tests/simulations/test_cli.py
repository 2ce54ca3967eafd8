import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from brian2 import ms

from spikewright.analysis import lzc_by_scale
from spikewright.simulations import SpikingClassifier


def test_the_table_shows_the_controls(run):
    status, table, _ = run("train markov --neuron levy-baxter --rule stdp --size 16 --samples 300")
    assert status == 0
    assert table.count("control:") == 3
    assert all(word in table for word in ("interval", "ceiling", "sensitivity", "firing rates"))


def test_train_then_predict(run, bits):
    np.savez("my data.npz", X=bits[0], y=bits[1])
    np.savez("new.npz", X=bits[0])
    line = "train 'my data.npz' --size 16,8 --set neuron__tau=3ms --set rule.normalize=false"
    assert json.loads(run(f"{line} --out m.npz --json")[1])["samples"] == 8
    model = SpikingClassifier.load("m.npz")
    assert (model.size, model.neuron.tau, model.rule.normalize) == ((16, 8), 3 * ms, False)
    expected = model.predict(bits[0]).tolist()
    assert json.loads(run("predict m.npz new.npz --json")[1])["predictions"] == expected
    scored = json.loads(run("predict m.npz 'my data.npz' --json")[1])
    assert (scored["predictions"], scored["accuracy"]) == (expected, model.score(*bits))


def test_mnist_zero_against_one(run, mnist_folder):
    data = f"{shlex.quote(str(mnist_folder))} --classes 0,1 --json"
    trained = json.loads(run(f"train {data} --neuron lif --rule stdp --out model.npz")[1])
    predicted = json.loads(run(f"predict model.npz {data}")[1])
    assert predicted["samples"] == 2115
    assert predicted["accuracy"] == trained["accuracy"] >= 0.99


def test_a_dry_run_lists_the_cells_and_writes_nothing(run, tmp_path):
    line = "study neuron-models --data patterns --only size=16 --seeds 1 --dry-run"
    assert len(run(line)[1].splitlines()) == 1 + 30
    assert json.loads(run(f"{line} --json")[1])["cells"][0]["data"] == "patterns"
    assert not list(tmp_path.iterdir())


def test_lzc_by_class(run):
    classes = json.loads(run("lzc markov-matched --samples 100 --json")[1])["classes"]
    assert classes["0"]["mean"] + 0.1 < classes["1"]["mean"]


def test_lzc_of_signals_as_a_table_a_file_and_a_figure(run, tmp_path):
    X = np.random.default_rng(0).normal(size=(4, 256, 2))
    X[:2] = X[:2].cumsum(axis=1)
    np.savez("eeg.npz", X=X, y=["=slow", "=slow", "$\\white$", "$\\white$"])
    line = "lzc eeg.npz --scales 1,4 --window 128 --seed 1"
    report = json.loads(run(f"{line} --json --csv values.csv --figure lzc.png")[1])
    expected, slow = lzc_by_scale(X, [1, 4], random_state=1), report["classes"]["=slow"]
    assert slow["by_channel"]["lzc"] == pytest.approx(expected.lzc[:2, 0].mean(axis=0))
    assert slow["by_scale"]["z"] == pytest.approx(expected.z[:2].mean(axis=(0, 2)))
    assert (slow["significant"], report["window_starts"]) == (1, [0, 64, 128])
    table = pd.read_csv("values.csv")
    assert table["ratio"][:16].tolist() == pytest.approx(expected.ratio.ravel())
    assert (len(table), table["class"][0]) == (16 + 24, "'=slow")
    assert (tmp_path / "lzc.png").read_bytes().startswith(b"\x89PNG")
    assert f"ratio {slow['ratio']:.3f}" in run(line)[1]
    assert "exists" in run(f"{line} --csv values.csv")[2]
    assert len(json.loads(run(f"{line} --encoder delta --json")[1])["channels"]) > 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train markov --neuron levy-bakster", "Did you mean 'levy-baxter'"),
        ("train markov --nueron lif", "--neuron"),
        ("train markov --set neuron__tua=3ms", "Did you mean 'neuron__tau'"),
        ("train markov --set neuron__tau=3", "must be a time"),
        ("train markov --set neuron__tau=3mV", "must be a time"),
        ("train markov --preset mnist-backprob", "Did you mean 'mnist-backprop'"),
        ("train markov --epochs many", "--epochs"),
        ("train markov --classes 0", "one class only"),
        ("train markov --classes 0,7", "no class '7'"),
        ("train nowhere", "no file, folder or built-in task"),
        ("train markov --out no/m.npz", "no folder"),
        ("train markov --out notes.npz", "is no model"),
        ("train markov --folds groups", "these data have none"),
        ("train markov --folds 3 --test-size 0.2", "not both"),
        ("lzc markov --samples 4 --window 2s", "needs the sampling rate"),
        ("lzc markov --samples 4 --scales 1,600", "must be <= 512"),
        ("lzc markov --samples 4 --scales 1.5", "a number of values"),
        ("lzc notes.npz --csv notes.npz --overwrite", "among the input"),
        ("predict notes.npz markov", "damaged"),
        ("predict absent.npz markov", "absent.npz"),
        ("study quik", "Did you mean 'quick'"),
        ("study quick --set epoch=1", "Did you mean 'epochs'"),
        ("study quick --only rule=bal", "rule must be one of"),
        ("study notes.npz", "as TOML"),
        ("report .", "holds no study"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(run, tmp_path, line, message):
    (tmp_path / "notes.npz").write_text("precious")
    status, out, error = run(line)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error
    assert (tmp_path / "notes.npz").read_text() == "precious"


def test_help_imports_nothing_heavy():
    script = (
        "import atexit, sys; from spikewright.simulations.cli import main;"
        "atexit.register(lambda: print({'numpy', 'brian2'} & set(sys.modules))); main()"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script, "--help"], capture_output=True, text=True
    ).stdout
    assert "predict" in printed
    assert printed.endswith("set()\n")
