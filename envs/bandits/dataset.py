"""A labelled table as a contextual bandit."""

from typing import Any

import numpy as np

from exploregym.envs.bandits.arms import Arms, ContextArms, Noise
from exploregym.envs.bandits.base import BanditEnv
from exploregym.envs.bandits.tables import Data, box_around
from exploregym.errors import InputError
from exploregym.kernel import Floats, Floats2, Ints
from exploregym.options import option


class LabelledArms(ContextArms):
    features: Floats2
    labels: Ints
    row: int

    def observe(self) -> Floats:
        context: Floats = self.features[self.row]
        return context

    def begin_round(self) -> None:
        self.means[self.labels[self.row]] = 0.0
        self.row = self.rng.integers(self.labels.size)
        self.means[self.labels[self.row]] = self.best = 1.0


class DatasetBandit(BanditEnv):
    """Your labelled table as a contextual bandit: guess a row's label, and earn 1 if it is right.

    Give arrays as `features` and `labels`, or a table as `data` and the names of its columns. Rows
    are drawn at random, with replacement. The arms are the labels in sorted order: `action_names`
    lists them, and `step` takes a text label as well as its number. Numeric features are observed
    as they are, and text as a 0 or 1 for each category, in the order of `feature_names`. Missing
    values are refused. With no data it is a small made-up problem of three clusters.
    """

    data: Any = option(None, "A DataFrame, or the path of a CSV or Parquet file.")
    features: Any = option(None, "A table, or names of columns; by default all but the labels.")
    labels: Any = option(None, "Each row's label, or the name of that column.")

    def build(self) -> Arms:
        if self.data is None and self.features is None and self.labels is None:
            self.features, self.labels = clusters(300)
        data = Data(self.data)
        labels, self.action_names = data.classes(self.labels, "labels")
        features, self.feature_names = data.features(self.features)
        if not self.feature_names:
            raise InputError("There are no features. Give features, or data with more columns.")
        self.observation_space = box_around(features)
        self.reward_bounds, self.reward_family = (0.0, 1.0), "bernoulli"
        means = np.zeros(len(self.action_names))
        return LabelledArms(means=means, noise=Noise(), features=features, labels=labels)


def clusters(rows: int) -> tuple[Floats2, Any]:
    """Made-up points around three centres in the plane, and the name of each one's centre."""
    rng = np.random.default_rng(0)
    centres = np.array([[2.0, 0.0], [-1.0, 1.75], [-1.0, -1.75]])
    which = rng.integers(3, size=rows)
    points = centres[which] + 0.75 * rng.standard_normal((rows, 2))
    return points, np.array(["amber", "blue", "coral"])[which]
