"""The Loihi estimates against the measurements of Mohammadi et al. (2022). No chip is run."""

from tables import header, row, run_sections

from spikewright.analysis import loihi_measurements as paper
from spikewright.analysis.loihi_model import Form, fit_costs
from spikewright.analysis.loihi_paper_networks import paper_network
from spikewright.analysis.loihi_partition import partition
from spikewright.analysis.loihi_validation import QUANTITIES, leave_one_out, lenet_sizes, mean_error

COLUMNS = ("power (mW)", "latency (ms)", "energy (mJ)")
TIME_TERMS = [(), ("operations",), ("busiest_operations",), ("dense_operations",), Form().time]


def cores():
    counts = {}
    for name in paper.ARCHITECTURES:
        layers = partition(paper_network(name, "alphabet")).layers
        listed = paper.LAYER_CORES[name]
        total, rest = paper.TOTAL_CORES[name], layers.keys() - listed.keys()
        pairs = {layer: (len(layers[layer]), theirs) for layer, theirs in listed.items()}
        pairs["input and pooling"] = sum(len(layers[n]) for n in rest), total - sum(listed.values())
        counts[name] = pairs | {"total": (sum(map(len, layers.values())), total)}
    header("cores, ours / the paper's", *counts)
    for layer in counts["vgg9"]:
        row(layer, *("{} / {}".format(*c[layer]) if layer in c else "" for c in counts.values()))


def coefficients():
    model = fit_costs()
    header("term", "fitted")
    row("a sample", f"{model.sample_ms:.2f} ms")
    row("a step", f"{model.step_ms * 1e3:.1f} µs")
    for name, price in model.work_ms.items():
        row(f"time, `{name}`", f"{price * 1e6:.2f} ns each")
    row("x86 cores", f"{model.x86_mw:.1f} mW a chip")
    row("static power", f"{model.core_mw:.2f} mW a core")
    for name, price in model.work_uj.items():
        row(f"energy, `{name}`", f"{price * 1e6:.1f} pJ each")


def print_checks(title, checks):
    header(title, *COLUMNS)
    for check in checks:
        cells = [
            f"{getattr(check.estimate, q):.3g} / {getattr(check.measured, q):g} "
            f"({check.error(q):+.0%})"
            for q in QUANTITIES
        ]
        row(check.name, *cells)
    for label, of in (("mean error", "estimate"), ("mean error of guessing the mean", "guess")):
        row(label, *(f"{mean_error(checks, q, of):.0%}" for q in QUANTITIES))


def left_out():
    print_checks("left out: estimate / measured", leave_one_out())


def forms():
    header("work that takes time", "mean (worst) error: power", "latency", "energy")
    for terms in TIME_TERMS:
        checks = leave_one_out(Form(time=terms))
        cells = [
            f"{mean_error(checks, q):.0%} ({max(abs(each.error(q)) for each in checks):.0%})"
            for q in QUANTITIES
        ]
        row(", ".join(f"`{term}`" for term in terms) or "none", *cells)


def sizes():
    for steps in (paper.EDGE_STEPS, paper.BALANCED["lenet", "alphabet"].steps):
        print_checks(f"Table 16 at {steps} steps: estimate / measured", lenet_sizes(steps))
    small, medium, large = lenet_sizes()
    header("as a multiple of the middle size: estimate / measured", "power", "latency", "energy")
    for check in (small, large):
        sides = (check.estimate, medium.estimate), (check.measured, medium.measured)
        ratios = [[getattr(own, q) / getattr(base, q) for own, base in sides] for q in QUANTITIES]
        row(check.name, *("{:.2f} / {:.2f}".format(*pair) for pair in ratios))


if __name__ == "__main__":
    run_sections(__doc__, cores, coefficients, left_out, forms, sizes)
