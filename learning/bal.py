"""Bio-inspired active learning (after Zhan et al. 2023)."""

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from spikewright.learning.reward import RewardSTDP
from spikewright.learning.rule import LocalRule, Rule, Trainer, teaching
from spikewright.models.checks import check_choice, check_count, check_number

_DEFAULT_RULE = RewardSTDP()
_REFERENCES = 2000  # labelled responses that familiarity is judged against


class BAL(Rule):
    """Asks for the labels of the samples whose response is most uncertain and least familiar.

    The first labels are drawn at random. Each round then trains once on the labelled samples,
    simulates the rest, and asks for more. After the last round, `rule` trains on all those asked
    for. No other label is used, by the rule or by the readout; ``history_["labelled"]`` lists them.

    Parameters
    ----------
    rule : LocalRule, optional
        The supervised rule that learns, and so decides which projections do. By default
        `RewardSTDP`.
    budget : float
        The fraction of the samples that get a label.
    rounds : int
        The number of portions in which labels are asked for.
    novelty : float
        The weight of unfamiliarity, the distance to the nearest labelled response. The rest goes
        to uncertainty, the closeness of the two most active populations.
    strategy : {"active", "random"}
        Random picks are the control.
    """

    def __init__(
        self,
        rule: LocalRule | None = None,
        budget: float = 1 / 3,
        rounds: int = 8,
        novelty: float = 0.2,
        strategy: str = "active",
    ) -> None:
        self.rule = rule
        self.budget = budget
        self.rounds = rounds
        self.novelty = novelty
        self.strategy = strategy

    @property
    def supervised(self) -> bool:
        return True

    @property
    def learner(self) -> LocalRule:
        """The rule that changes the weights."""
        rule = self.rule or _DEFAULT_RULE
        if not (isinstance(rule, LocalRule) and rule.supervised):
            raise ValueError(f"BAL.rule must be a supervised local rule; got {rule!r}")
        return rule

    def prepare(self, trainer: Trainer) -> None:
        self.learner.prepare(trainer)

    def train(self, trainer: Trainer) -> None:
        check_number(self, "budget", 0, 1, above=True)
        check_number(self, "novelty", 0, 1)
        check_count(self, "rounds")
        check_choice("BAL.strategy", self.strategy, ("active", "random"))
        order = trainer.rng.permutation(len(trainer.labels))
        budget, classes = int(self.budget * len(order) + 1e-9), trainer.network.layers[-1].populations
        if budget < classes:
            raise ValueError(f"BAL.budget allows {budget} labels, too few for {classes} classes")
        sizes = np.unique(np.ceil(np.linspace(0, budget, self.rounds + 1)[1:]).astype(int))
        passes = [*sizes[:-1], *[budget] * trainer.epochs]
        marks = np.cumsum([0, *passes]) / sum(passes)
        known = 0
        with teaching(trainer):
            for size, begin, end in zip(passes, marks, marks[1:], strict=False):
                if 0 < known < size and self.strategy == "active":
                    order[known:] = order[known:][self._rank(trainer.respond(order), known)]
                known = size
                trainer.present(self.learner, trainer.rng.permutation(order[:known]), (begin, end))
        trainer.labelled = np.sort(order[:budget])
        trainer.history.setdefault("labelled", []).extend(trainer.labelled.tolist())

    def _rank(self, responses: np.ndarray, known: int) -> np.ndarray:
        """Order the responses after the first `known`, the most informative first."""
        top = np.sort(responses[known:], axis=1)
        uncertainty = top[:, -2] - top[:, -1]
        familiar = KDTree(responses[: known : -(-known // _REFERENCES)])
        distance, _ = familiar.query(responses[known:])
        merit = (1 - self.novelty) * rankdata(uncertainty) + self.novelty * rankdata(distance)
        return np.argsort(-merit, kind="stable")
