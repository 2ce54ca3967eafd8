"""The converted classifier, from Python, the command line and a study."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits

from spikewright.analysis.duration import Curve, Point
from spikewright.learning import ANNTraining, Conversion, read_onnx
from spikewright.learning.jax_ann import ann_scores
from spikewright.models import build_ann
from spikewright.simulations import ConvertedClassifier, Results, SpikingClassifier, Study
from spikewright.simulations.study.cell import run_cell

IMAGES, Y = (15 * load_digits().images).astype(np.uint8), load_digits().target
TRAIN, TEST = (IMAGES[:1200], Y[:1200]), (IMAGES[1200:1500], Y[1200:1500])
EXPORTS = Path(__file__).parents[1] / "learning/onnx"
TRAINING = ANNTraining(25, batch_size=64, augment=0.5)


@pytest.fixture(scope="module")
def model():
    return ConvertedClassifier("alexnet", 48, training=TRAINING, width=0.5, random_state=0).fit(
        *TRAIN
    )


@pytest.fixture(scope="module")
def result(model):
    return model.evaluate(*TEST, train=TRAIN)


def again(model, **settings):
    return ConvertedClassifier(model.ann_, random_state=0, **settings).fit(TRAIN[0])


def test_the_spiking_network_keeps_up_with_its_ann(model, result):
    assert result.accuracy >= result.ann_accuracy - 0.015 > 0.85
    assert result.controls["untrained"] < 0.3
    assert np.trace(result.confusion_difference) == round(
        300 * (result.accuracy - result.ann_accuracy)
    )
    assert np.array_equal(result.predictions, model.predict(TEST[0]))
    counts = [each.counts() for each in model.simulate(TEST[0]).values()]
    neurons = sum(each[0].size for each in counts)
    assert result.firing_rate == pytest.approx(sum(map(np.sum, counts)) / (300 * neurons * 48))


def test_one_simulation_gives_the_accuracy_of_every_shorter_one(model, result):
    shorter = again(model)
    for steps in (9, 14, 48):
        assert shorter.set_params(steps=steps).score(*TEST) == shorter.set_params(
            steps=48
        ).evaluate(*TEST).curve.at(steps)
    assert result.curve.first == 9
    with pytest.raises(ValueError, match="at least 9"):
        shorter.set_params(steps=8).predict(TEST[0])


def test_the_default_is_quicker_than_the_classic_recipe_and_fine_tuning_changes_the_weights(
    model, result
):
    classic = again(model, steps=200, conversion=Conversion.classic()).evaluate(*TEST)
    assert classic.curve.at(18) + 0.1 < result.curve.at(18)
    assert classic.accuracy >= classic.ann_accuracy - 0.015
    tuned = again(model, steps=14, conversion=Conversion(95, fine_tune=10, levels=3))
    plain = again(model, steps=14, conversion=Conversion(95))
    assert np.array_equal(tuned.predict_ann(TEST[0]), model.predict_ann(TEST[0]))
    assert not np.array_equal(
        tuned.network_.projections[1].weights, plain.network_.projections[1].weights
    )
    assert tuned.score(*TEST) > result.curve.at(14) - 0.02


def test_on_loihi_all_numbers_are_whole_and_fit_their_bits(model, result):
    loihi = again(model, steps=128, conversion=Conversion(loihi=True))
    assert loihi.score(*TEST) >= result.accuracy - 0.015
    for projection in loihi.network_.projections[1:]:
        step = np.gcd.reduce(projection.weights.astype(int), axis=None)
        assert np.isin(projection.weights / step, np.arange(-128, 128)).all()
    assert all(
        np.isin(each.values["bias"], np.arange(-2047, 2048)).all() for each in loihi.network_.layers
    )
    assert loihi.evaluate(TEST[0][:9], TEST[1][:9]).loihi(loihi.network_).cores >= 9


def test_an_early_exit_is_the_same_in_stages_and_saves_steps(model, result):
    hasty = again(model, steps=100, early_exit=40)
    scored = hasty.evaluate(*TEST)
    assert np.array_equal(hasty.predict(TEST[0]), scored.predictions)
    assert 9 < scored.mean_steps < 40
    assert scored.accuracy >= result.accuracy - 0.02


def test_it_is_saved_and_loaded_like_any_other(model, tmp_path):
    model.save(tmp_path / "m.npz")
    loaded = SpikingClassifier.load(tmp_path / "m.npz")
    assert np.array_equal(loaded.decision_function(TEST[0]), model.decision_function(TEST[0]))
    assert np.array_equal(loaded.predict_ann(TEST[0]), model.predict_ann(TEST[0]))
    assert clone(loaded).get_params()["training__epochs"] == 25


def test_stock_brian2_gives_the_same_spikes(model):
    ours, stock = (
        again(
            model, steps=20, dtype="float64", conversion=Conversion(calibrate=False), backend=name
        )
        for name in ("cpp", "numpy")
    )
    assert ours.simulate(TEST[0][:2]) == stock.simulate(TEST[0][:2])


@pytest.mark.parametrize(
    "path",
    sorted({*EXPORTS.glob("*.onnx")} - {EXPORTS / "keras_normalization.onnx"}),
    ids=lambda path: path.stem,
)
def test_a_real_export_converges_to_its_scores(path):
    ann = read_onnx(path)
    X = (
        np.random.default_rng(0).normal(size=(40, *ann.input_shape)).astype("f") * ann.spread
        + ann.mean
    )
    X = np.moveaxis(X, -1, 1) if ann.channels_first else X
    exact = Conversion(100, calibrate=False, warm_up=0)
    spiking = ConvertedClassifier(path, 2000, exact).fit(X)
    expected = ann_scores(ann, X)
    assert np.abs(next(spiking._scores(X)) - expected).max() < 0.02 * np.ptp(expected)


def test_the_points_of_a_curve():
    points = Curve(5, [0.1, 0.86, 0.885, 0.9, 0.9, 0.89]).points
    assert (points["best"], points["balanced"], points["relaxed_4"]) == (
        Point(8, 0.9),
        Point(7, 0.885),
        Point(6, 0.86),
    )


def test_bytes_are_scaled_as_the_network_needs(model):
    raw = model.ann_.rescaled(-model.ann_.mean / model.ann_.spread, 1 / model.ann_.spread)
    raw.mean, raw.spread = 0, 1
    with pytest.raises(ValueError, match="spread=255"):
        ConvertedClassifier(raw).fit(TRAIN[0])
    assert (
        ConvertedClassifier(raw, mean=model.ann_.mean, spread=model.ann_.spread)
        .fit(*TRAIN)
        .score(*TEST)
        > 0.85
    )
    first = raw.layers[0]
    raw.layers = [
        type(first)(**vars(first) | {"weights": 255 * first.weights / model.ann_.spread}),
        *raw.layers[1:],
    ]
    assert ConvertedClassifier(raw).fit(*TRAIN).ann_.spread == 255


def test_the_command(run, model):
    np.savez("digits.npz", X=IMAGES[:1500], y=Y[:1500], is_test=np.arange(1500) >= 1200)
    model.save("first.npz")
    status, printed, _ = run(
        "convert first.npz digits.npz --steps 48 --seed 0 --out m.npz --figure f.png --json"
    )
    report = json.loads(printed)
    assert (status, report["ann_accuracy"]) == (0, np.mean(model.predict_ann(TEST[0]) == TEST[1]))
    assert (
        json.loads(run("predict m.npz digits.npz --json")[1])["accuracy"]
        == report["accuracy"]
        > 0.85
    )
    assert Path("f.png").stat().st_size
    assert (
        "Loihi, estimated" in run("convert first.npz digits.npz --steps 20 --conversion classic")[1]
    )
    for line, message in (
        ("vgg digits.npz", "Did you mean 'vgg9'"),
        ("digits.npz digits.npz", "not a Spikewright model"),
        ("alexnet digits.npz --steps 8", "at least 9"),
        ("first.npz digits.npz --figure f.png", "replaces no file"),
        ("first.npz markov", "takes samples of shape"),
    ):
        status, _, error = run(f"convert {line}")
        assert (status, error.count("\n"), message in error) == (2, 1, True), error


def test_a_study_stores_the_curve_and_the_estimates_and_reports_them(model, tmp_path):
    (cell,) = Study(data=TRAIN, ann=model.ann_, steps=48)._cells
    record = cell.identity | run_cell(cell.job, cell.source)
    results = Results(
        {"s": [{"cell": cell.key, "labels": cell.labels}]}, lambda _: record, tmp_path
    )
    row = results.table.iloc[0]
    assert record["curve"]["accuracies"][-1] == row["accuracy"] > 0.9
    assert row["estimated_balanced_energy_mj"] <= row["estimated_best_energy_mj"]
    assert "Estimated energy (mJ)" in results.report().read_text()


def test_a_bias_too_large_for_loihi_is_scaled_and_not_cut():
    ann = build_ann("mlp", (4,), 2)
    ann.layers[0].weights = np.abs(ann.layers[0].weights)
    ann.layers[0].bias -= 200 * ann.layers[0].weights.sum(axis=0)
    X = np.uint8([[0] * 4, *np.random.default_rng(0).integers(200, 215, (99, 4))])
    spiking = ConvertedClassifier(ann, 500, Conversion(100, loihi=True), spread=1).fit(X)
    expected = ann_scores(ann, X)
    assert np.abs(next(spiking._scores(X)) - expected).mean() < 0.25 * np.abs(expected).mean()


def test_a_converted_model_in_format_2_opens_whole():
    stored = SpikingClassifier.load(Path(__file__).with_name("model-v2.npz"))
    X = np.random.default_rng(0).normal(size=(50, 3))
    assert np.array_equal(stored.predict_ann(X), X.argmax(axis=1))
    assert np.mean(stored.predict(X) == X.argmax(axis=1)) > 0.9


def test_unequal_classes_show_the_ann_in_the_same_measure(run):
    stored = Path(__file__).with_name("model-v2.npz")  # its ANN picks the largest input
    picked, y = np.repeat([0, 0, 1, 2], [40, 5, 5, 10]), np.repeat([0, 1, 2], [40, 10, 10])
    X, is_test = np.tile(np.eye(3)[picked], (2, 1)), np.arange(120) >= 60
    np.savez("unequal.npz", X=X, y=np.tile(y, 2), is_test=is_test)
    shutil.copy(stored, "first.npz")
    printed = " ".join(run("convert first.npz unequal.npz --no-controls")[1].split())
    assert "ANN balanced accuracy 83.3% (plain accuracy 91.7%)" in printed
    assert "best point 91.7% plain accuracy at" in printed


def test_a_saved_ann_is_not_tested_on_its_training_data(run, model):
    np.savez("digits.npz", X=IMAGES[:500], y=Y[:500])
    model.save("first.npz")
    assert json.loads(run("convert first.npz digits.npz --no-controls --json")[1])["samples"] == 100


def test_a_network_too_large_for_loihi_has_no_estimate():
    X = np.random.default_rng(0).integers(256, size=(4, 4100), dtype=np.uint8)
    ann = build_ann("mlp", (4100,), 2)
    wide = ConvertedClassifier(ann, 8, Conversion(calibrate=False, loihi=True), spread=255).fit(X)
    assert wide.evaluate(X, [0, 1, 0, 1]).loihi(wide.network_) is None
