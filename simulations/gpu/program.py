"""A simulation in the subset of Brian2 that both GPU back ends run, and its Brian2 objects."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import brian2

from spikewright.simulations.assembly import private_device


@dataclass(frozen=True)
class Neurons:
    """One lane of a layer. `code` is its whole step, and sets ``emit`` to send a spike."""

    name: str
    size: int
    variables: dict[str, str]
    """Each variable's kind: ``1``, ``integer`` or ``boolean``."""
    code: str


@dataclass(frozen=True)
class Link:
    """A projection. A synapse holds only ``tap``, the position of its weight on the tape."""

    name: str
    source: Neurons
    target: Neurons
    delay: int
    on_pre: str
    on_post: str


@dataclass(frozen=True)
class Program:
    """Copies of a network, in lanes that share no neuron and no synapse."""

    groups: list[Neurons]
    links: list[Link]
    lanes: int
    dt: float
    dtype: str


def _declared(name: str, arguments: str, result: str) -> tuple[str, brian2.Function]:
    kinds = {"b": "boolean", "i": "integer", "x": "any"}
    function = brian2.Function(
        None,
        arg_units=[1] * len(arguments),
        return_unit=1,
        arg_types=[kinds[letter] for letter in arguments],
        return_type=result,
    )
    for target in ("genn", "cuda", "cpp"):  # brian2genn also makes host code, which goes unused
        function.implementations.add_implementation(target, None, name=name)
    return name, function


FUNCTIONS = dict(
    _declared(*each)
    for each in (
        ("noise_mix", "ii", "integer"),
        ("noise_uniform", "i", "float"),
        ("tape_pick", "bxx", "highest"),
        ("tape_lane", "ii", "integer"),
        ("tape_word", "i", "integer"),
        ("tape_get", "ii", "float"),
        ("tape_put", "biix", "integer"),
        ("tape_bit", "iiii", "integer"),
        ("tape_mark", "biiii", "integer"),
    )
)
"""The functions of ``templates/tape.h``."""


@contextmanager
def instantiated(
    program: Program, device: Any, schedule: list[str], preferences: dict[str, Any]
) -> Iterator[None]:
    """Hand `program` to `device`, which stays active and can then write its project.

    Synapses act between two steps of the neurons, so they may be first or last in the `schedule`.
    """
    # Brian2 would take reads of the tape for constants, and move them.
    ours = {"codegen.loop_invariant_optimisations": False, **preferences}
    with private_device(device, program.dtype, ours):
        brian2.defaultclock.dt = program.dt * brian2.second
        groups = {each.name: _group(each, program.lanes) for each in program.groups}
        links = [_synapses(each, groups) for each in program.links]
        network = brian2.Network(groups, links, name="network_of_lanes")
        network.schedule = schedule
        network.run(brian2.defaultclock.dt, namespace=dict(FUNCTIONS))
        yield


def _group(neurons: Neurons, lanes: int) -> brian2.NeuronGroup:
    # A state updater is the one place where brian2genn runs free statements on the card.
    declared = [f"{name} : {kind}" for name, kind in neurons.variables.items()]
    group = brian2.NeuronGroup(
        neurons.size * lanes,
        "\n".join(["dinbox/dt = -inbox/dt : 1", *declared]),
        method=lambda *_, **__: neurons.code,
        threshold="emit",
        reset="",
        name=neurons.name,
    )
    group.resetter["spike"].active = False  # or brian2cuda launches an empty kernel in each step
    return group


def _synapses(link: Link, groups: dict[str, Any]) -> brian2.Synapses:
    delays = {"pre": link.delay} | ({"post": 0} if link.on_post else {})  # or one for each synapse
    synapses = brian2.Synapses(
        groups[link.source.name],
        groups[link.target.name],
        "tap : integer (constant)",
        on_pre=link.on_pre,
        on_post=link.on_post or None,
        delay={name: steps * brian2.defaultclock.dt for name, steps in delays.items()},
        name=link.name,
    )
    synapses.connect(i=[0], j=[0])  # the process reads the real ones when it starts
    for pathway in synapses._pathways:
        pathway.check_units = False  # the lowering has checked them, and dropped them
    return synapses
