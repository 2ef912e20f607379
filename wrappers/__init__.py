"""Exploration bonuses, encoders, and their adapters to Gymnasium and Stable-Baselines3."""

from typing import TYPE_CHECKING

from exploregym.lazy import exports
from exploregym.registry import BONUSES, ENCODERS

if TYPE_CHECKING:
    from exploregym.wrappers.base import Bonus as Bonus
    from exploregym.wrappers.base import Episodic as Episodic
    from exploregym.wrappers.base import Transitions as Transitions
    from exploregym.wrappers.curriculum import Curriculum as Curriculum
    from exploregym.wrappers.densities import Density as Density
    from exploregym.wrappers.encoders import Encoder as Encoder
    from exploregym.wrappers.logger import BonusLogger as BonusLogger
    from exploregym.wrappers.making import with_bonus as with_bonus
    from exploregym.wrappers.making import with_encoder as with_encoder
    from exploregym.wrappers.named import CountBonus as CountBonus
    from exploregym.wrappers.named import HashBonus as HashBonus
    from exploregym.wrappers.named import ICMBonus as ICMBonus
    from exploregym.wrappers.named import PseudoCountBonus as PseudoCountBonus
    from exploregym.wrappers.named import RNDBonus as RNDBonus
    from exploregym.wrappers.replay import recompute_in_replay as recompute_in_replay

BONUSES.add_package(
    __name__,
    {
        "count": "counts:Count",
        "hash": "counts:Hash",
        "pseudo-count": "densities:PseudoCount",
        "prediction-gain": "densities:PredictionGain",
        "patterns": "patterns:Patterns",
        "information-gain": "counts:InformationGain",
        "prediction-error": "neural.dynamics:PredictionError",
        "learning-progress": "neural.dynamics:LearningProgress",
        "icm": "neural.dynamics:ICM",
        "vime": "neural.dynamics:VIME",
        "rnd": "neural.distilling:RND",
        "noveld": "neural.distilling:NovelD",
        "disagreement": "neural.dynamics:Disagreement",
        "ride": "neural.episodic:RIDE",
        "re3": "neural.distilling:RE3",
        "ngu": "neural.episodic:NGU",
        "e3b": "neural.episodic:E3B",
    },
)
ENCODERS.add_package(
    __name__,
    {
        "grid": "encoders:Grid",
        "simhash": "encoders:SimHash",
        "pca": "encoders:PCA",
        "autoencoder": "neural.autoencoder:Autoencoder",
    },
)

_HOMES = {
    "Bonus": "base",
    "Episodic": "base",
    "Transitions": "base",
    "Curriculum": "curriculum",
    "Density": "densities",
    "Encoder": "encoders",
    "BonusLogger": "logger",
    "with_bonus": "making",
    "with_encoder": "making",
    "CountBonus": "named",
    "HashBonus": "named",
    "ICMBonus": "named",
    "PseudoCountBonus": "named",
    "RNDBonus": "named",
    "recompute_in_replay": "replay",
}
__getattr__, __dir__ = exports(__name__, _HOMES, BONUSES, ENCODERS)
