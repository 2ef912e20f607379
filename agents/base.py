"""What every agent shares: its options, `learn`, `predict` and `save`."""

import collections
import contextlib
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from exploregym import storage
from exploregym.errors import InputError
from exploregym.loop import FOREVER, Session
from exploregym.options import Configurable, whole
from exploregym.problem import Problem
from exploregym.registry import AGENTS, Registry
from exploregym.rng import AGENT_STREAM, PREDICT_STREAM, as_seed

# What the constructor remakes, and so is not saved.
_GIVEN = {"problem", "env", "observation_space", "action_space", "options", "_session"}


class Agent(Configurable):
    """An agent in plain Python: write `act` and `update`, and build any tables in `setup`.

    Annotated class attributes with defaults are its options. `self.problem` is what it may know of
    the environment, and `self.rng` is a seeded NumPy generator.
    """

    registry: ClassVar[Registry] = AGENTS
    # If true, `act` leaves the chance of its action in `self.probability`, and `update` is given
    # that chance back as `probability=` when feedback comes late.
    weighs_by_probability: ClassVar[bool] = False
    rng: Any

    def __init__(self, env: Any, seed: int | None = None, **options: Any) -> None:
        self.configure(options)
        self.problem = Problem.of(env)
        self.env = self.problem.env
        self.observation_space = self.problem.observation_space
        self.action_space = self.problem.action_space
        self.seed = as_seed(seed)
        self.num_timesteps = 0
        self._session: Session | None = None
        self.prepare()
        self.setup()

    def prepare(self) -> None:
        """Build what a whole family of agents shares. It runs just before `setup`."""
        self.rng = np.random.default_rng([self.seed, AGENT_STREAM])
        self._predict_rng = np.random.default_rng([self.seed, PREDICT_STREAM])

    def setup(self) -> None:
        """Build this agent's own state, or raise `InputError` if it cannot handle the problem."""

    def act(self, obs: Any) -> Any:
        """The action to take, exploration included."""
        raise NotImplementedError(f"{type(self).__name__} must define act(self, obs).")

    def update(
        self, obs: Any, action: Any, reward: float, next_obs: Any, terminated: bool, truncated: bool
    ) -> None:
        """Learn from one transition."""
        raise NotImplementedError(f"{type(self).__name__} must define update(self, obs, …).")

    def best_action(self, obs: Any) -> Any:
        """The action that exploits what was learned. Unless overridden, it is `act`."""
        return self.act(obs)

    def begin(self) -> None:
        """`learn` is starting an episode, and the one before may not have ended."""

    def learn(
        self, total_timesteps: int, *, reset_num_timesteps: bool = True, progress_bar: bool = False
    ) -> Self:
        """Act and learn for `total_timesteps` more steps, keeping all that was learned before.

        As in SB3, the first call seeds the environment from the agent's seed, and each call starts
        a new episode unless `reset_num_timesteps` is false.
        """
        from tqdm.auto import tqdm

        if self.env is None:
            raise InputError("This agent has no environment. Give it one, or call act and update.")
        steps = whole(total_timesteps, "total_timesteps", 0, FOREVER // 2)
        known = self._session is not None and self._session.env is self.env
        if self._session is None or reset_num_timesteps or not known:
            seed = None if known else (self.seed + self.num_timesteps) % 2**63
            self._session = Session(self.env, self, seed)
            self.begin()
        run = self._session.run
        counted = run.steps
        with tqdm(total=steps, unit="step", disable=not progress_bar) as bar:
            for _ in self._session.chunks(run.steps + steps):
                self.num_timesteps += run.steps - counted
                bar.update(run.steps - counted)
                counted = run.steps
        return self

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, Any]:
        """SB3's `predict`, for one observation or a batch. It never learns.

        With `deterministic` it exploits what was learned; otherwise it explores as `act` does, with
        random numbers of its own. The state returned counts each episode's steps, which an agent
        whose policy depends on the time left needs back, as `evaluate_policy` gives it.
        """
        space = self.observation_space
        batched = _is_batch(space, observation)
        batch = list(_rows(observation)) if batched else [observation]
        if state is not None and np.shape(state) != (1, len(batch)):
            raise InputError("Give predict the state that it returned for a batch of this size.")
        steps = np.zeros(len(batch), np.int64) if state is None else np.array(state[0])
        if episode_start is not None:
            steps[np.asarray(episode_start, bool).reshape(-1)] = 0
        with self.undisturbed():
            pairs = zip(batch, steps.tolist(), strict=True)
            replies = [self.reply(obs, step, deterministic) for obs, step in pairs]
        actions, memories = (np.array([reply[i] for reply in replies]) for i in range(2))
        return actions if batched else actions[0], (memories,)

    def reply(self, obs: Any, memory: int, deterministic: bool) -> tuple[Any, int]:
        """One of `predict`'s actions, and the number to hand back next time. It is 0 at an
        episode's start, and counts the steps unless an agent must remember something else."""
        return self.answer(obs, memory, deterministic), memory + 1

    def answer(self, obs: Any, step: int, deterministic: bool) -> Any:
        """One of `predict`'s actions, `step` steps into an episode."""
        return self.best_action(obs) if deterministic else self.act(obs)

    @contextlib.contextmanager
    def undisturbed(self) -> Iterator[None]:
        """Draw from another stream for a while, so that evaluating does not change the run."""
        training, self.rng = self.rng, self._predict_rng
        try:
            yield
        finally:
            self.rng = training

    def state_dict(self) -> dict[str, Any]:
        """All that was learned, as numbers, arrays and collections of them."""
        return {name: value for name, value in vars(self).items() if name not in _GIVEN}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            if isinstance(made := getattr(self, name, None), collections.defaultdict):
                value = collections.defaultdict(made.default_factory, value)
            elif isinstance(made, collections.Counter):
                value = collections.Counter(value)
            setattr(self, name, value)

    def save(self, path: storage.PathLike) -> None:
        """Write the whole agent, random state included, to the one file `path`."""
        tree = {
            "class": AGENTS.saved_name(type(self)),
            "options": self.options,
            "problem": self.problem.describe(),
            "seed": self.seed,
            "num_timesteps": self.num_timesteps,
            "state": self.state_dict(),
        }
        storage.write_tree(path, "agent", tree)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        return f"{type(self).__name__}({options})"


def _is_batch(space: gym.Space[Any], observation: Any) -> bool:
    if isinstance(space, gym.spaces.Dict):
        name = next(iter(space.keys()))
        return _is_batch(space[name], observation[name])
    if isinstance(space, gym.spaces.Tuple):
        return not isinstance(observation, tuple) or _is_batch(space[0], observation[0])
    return np.ndim(observation) > len(space.shape or ())


def _rows(batch: Any) -> Iterator[Any]:
    """The observations in a batch, which holds a batch for each part of a `Dict` or `Tuple`."""
    if isinstance(batch, dict):
        return (dict(zip(batch, row, strict=True)) for row in _rows(tuple(batch.values())))
    if isinstance(batch, tuple):
        return zip(*map(_rows, batch), strict=True)
    return (row for row in batch)
