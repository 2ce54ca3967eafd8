"""Bio-inspired active learning (after Zhan et al. 2023)."""

import numpy as np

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
        to uncertainty: how close the two likeliest classes are, by a logistic regression on the
        labelled responses.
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
        budget, classes = (
            int(self.budget * len(order) + 1e-9),
            trainer.network.layers[-1].populations,
        )
        if budget < classes:
            raise ValueError(f"BAL.budget allows {budget} labels, too few for {classes} classes")
        sizes = np.unique(np.ceil(np.linspace(0, budget, self.rounds + 1)[1:]).astype(int))
        passes = [*sizes[:-1], *[budget] * trainer.epochs]
        marks = np.cumsum([0, *passes]) / sum(passes)
        known = 0
        with teaching(trainer):
            for size, begin, end in zip(passes, marks, marks[1:], strict=False):
                if 0 < known < size and self.strategy == "active":
                    ranking = self._rank(trainer.respond(order), trainer.labels[order[:known]])
                    order[known:] = order[known:][ranking]
                known = size
                trainer.present(self.learner, trainer.rng.permutation(order[:known]), (begin, end))
        trainer.labelled = np.sort(order[:budget])
        trainer.history.setdefault("labelled", []).extend(trainer.labelled.tolist())

    def _rank(self, responses: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Order the responses that follow the labelled ones, the most informative first."""
        from sklearn.linear_model import LogisticRegression

        known, unknown = np.split(responses, [len(labels)])
        from scipy.spatial import KDTree  # both are slow to import
        from scipy.stats import rankdata

        distance, _ = KDTree(known[:: -(-len(known) // _REFERENCES)]).query(unknown)
        merit = self.novelty * rankdata(distance)
        if len(np.unique(labels)) > 1:
            odds = np.sort(
                LogisticRegression(max_iter=1000).fit(known, labels).predict_proba(unknown)
            )
            merit += (1 - self.novelty) * rankdata(odds[:, -2] - odds[:, -1])
        return np.argsort(-merit, kind="stable")
