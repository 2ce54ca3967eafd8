"""Letting several fits meet, so that their training runs as the lanes of one simulation."""

import functools
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from spikewright.simulations import stopwatch

type Prepare = Callable[[list[Any], int], Callable[[], list[Any]]]
"""Given the jobs that met and the size of the party, builds; its result runs them."""

_thread = threading.local()


@dataclass
class Member:
    """One call of a party. Members take turns, so none needs to be safe for threads."""

    result: Future = field(default_factory=Future)
    idle: float = 0.0
    """The seconds spent waiting for others, which a `Stopwatch` has counted as compiling."""
    requests: SimpleQueue = field(default_factory=SimpleQueue)
    answers: SimpleQueue = field(default_factory=SimpleQueue)


def meet(kind: Hashable, job: Any, prepare: Prepare) -> Any:
    """Run `job`: at once, or in a party together with the other members' jobs of its `kind`."""
    member: Member | None = getattr(_thread, "member", None)
    if member is None:
        return prepare([job], 1)()[0]
    started = time.time()
    member.requests.put((kind, job, prepare))
    answer = member.answers.get()
    if isinstance(answer, BaseException):
        raise answer
    result, built, ran = answer
    ended = time.time() - ran  # a stopwatch charges the fit with its share of the run alone
    stopwatch.note(started, ended)
    member.idle += ended - started - built
    return result


def party(calls: Sequence[Callable[[], Any]]) -> list[Member]:
    """Run each call until it asks to `meet`, answer them all, and so on until all have ended."""
    members = [Member() for _ in calls]
    for member, call in zip(members, calls, strict=True):
        threading.Thread(target=_attend, args=(member, call), daemon=True).start()
    answers: dict[int, Any] = dict.fromkeys(range(len(members)))
    try:
        while answers:
            asked: dict[Hashable, dict[int, Any]] = defaultdict(dict)
            for number, answer in sorted(answers.items()):
                members[number].answers.put(answer)
                if request := members[number].requests.get():
                    asked[request[0]][number] = request
            answers = {}
            for requests in asked.values():
                answers |= zip(requests, _answer(requests, len(members)), strict=True)
    finally:
        for member in members:  # after Ctrl-C, this ends those that wait
            member.answers.put(KeyboardInterrupt())
    return members


def _attend(member: Member, call: Callable[[], Any]) -> None:
    _thread.member = member
    try:
        if interruption := member.answers.get():
            raise interruption
        member.result.set_result(call())
    except BaseException as error:
        member.result.set_exception(error)
    member.requests.put(None)


def _answer(requests: dict[int, Any], size: int) -> list[Any]:
    """Return each request's result with its shares of the seconds to build and to run."""
    _, jobs, (prepare, *_) = zip(*requests.values(), strict=True)
    try:
        started = time.time()
        run = prepare(list(jobs), size)
        built = time.time()
        answers = run()
    except Exception as error:
        return [error] * len(jobs)
    shares = (built - started) / len(jobs), (time.time() - built) / len(jobs)
    return [(answer, *shares) for answer in answers]


def fit_together[Model](models: Sequence[Model], X: Any, y: Any) -> list[Model]:
    """Fit several classifiers on the same data, with their training side by side on the card.

    Models share a simulation if they differ only in numbers, such as the seed or a rule's rate.
    Each learns what it would alone. On a back end without lanes they are fitted in turn.

    Parameters
    ----------
    models : sequence of SpikingClassifier
        Fitted in place. If a fit fails, the others finish, and then its error is raised.
    X, y
        As for `SpikingClassifier.fit`.

    Examples
    --------
    >>> from spikewright.datasets import bernoulli
    >>> from spikewright.learning import STDP
    >>> from spikewright.simulations import SpikingClassifier
    >>> X, y = bernoulli(samples=60, random_state=0)
    >>> models = [SpikingClassifier(rule=STDP(), size=16, epochs=1, random_state=s) for s in (1, 2)]
    >>> [model.seed_ for model in fit_together(models, X, y)]
    [1, 2]
    """
    fits = [functools.partial(model.fit, X, y) for model in models]  # type: ignore[attr-defined]
    return [member.result.result() for member in party(fits)]
