"""What a cell stores of a converted network, beyond what it stores of any."""

import dataclasses
from typing import Any

from spikewright.simulations.converted import ConvertedClassifier
from spikewright.simulations.converted_evaluation import ConvertedResult


def converted_metrics(model: ConvertedClassifier, result: ConvertedResult) -> dict[str, Any]:
    """Return the table's columns. The Loihi estimates are blank if the network cannot fit."""
    names = ("ann_accuracy", "precision", "recall", "f1", "firing_rate", "mean_steps")
    metrics = {name: getattr(result, name) for name in names}
    metrics["parameters"] = sum(model.ann_.parameter_counts().values())
    for name, point in result.points.items():
        metrics[f"{name}_steps"] = point.steps
    for name in ("best", "balanced"):
        point = result.points[name]
        metrics[f"{name}_point_accuracy"] = point.accuracy
        if estimate := result.loihi(model.network_, point.steps):
            costs = dataclasses.asdict(estimate)
            metrics["estimated_loihi_cores"] = costs["cores"]
            for cost in ("latency_ms", "power_mw", "energy_mj"):
                metrics[f"estimated_{name}_{cost}"] = costs[cost]
    return metrics


def converted_details(model: ConvertedClassifier, result: ConvertedResult) -> dict[str, Any]:
    """Return the record's other entries."""
    return {
        "curve": dataclasses.asdict(result.curve),
        "confusion_difference": result.confusion_difference,
        "parameters": model.ann_.parameter_counts(),
    }
