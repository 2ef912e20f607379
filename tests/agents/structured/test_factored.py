import itertools

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import linprog

import exploregym as eg
from exploregym.agents.structured.factored_planner import Plan, check_size


def random_mdp(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 4, size=3)

    def factor(*last):
        parents = rng.permutation(3)[: rng.integers(4)].tolist()
        actions = [[0, 0, 0], [1, 0, 1], [0, 1, 2]][rng.integers(3)]
        table = rng.random((*sizes[parents], max(actions) + 1, *last))
        table = table / table.sum(-1, keepdims=True) if last else table
        return {"parents": parents, "actions": actions, "table": table}

    rewards = [factor(), factor()]
    return gym.make("FactoredMDP-v0", transitions=[factor(n) for n in sizes], rewards=rewards)


def true_plan(env, horizon):
    plan = Plan(env.unwrapped.world.moves, horizon)
    plan.chances = env.unwrapped.world.chances
    plan.rewards = env.unwrapped.model.expected_rewards
    return plan


@pytest.mark.parametrize("seed", range(8))
def test_the_planner_agrees_with_the_flat_one(seed):
    env = random_mdp(seed)
    plan = true_plan(env, 4)
    plan.solve(0.9)
    assert plan.q[-1].max(1) == pytest.approx(eg.solve(env, gamma=0.9, horizon=4).values)


@pytest.mark.parametrize("seed", range(4))
def test_optimism_covers_every_model_within_the_radii(seed):
    env, rng = random_mdp(seed), np.random.default_rng(seed)
    truth, hopeful, moves = true_plan(env, 3), true_plan(env, 3), env.unwrapped.world.moves
    guess = truth.chances * rng.random(truth.chances.shape)
    hopeful.chances = guess / guess.sum(1, keepdims=True)
    hopeful.radii = abs(hopeful.chances - truth.chances).sum(1)
    truth.solve(1.0)
    hopeful.solve(1.0)
    assert moves.rows == hopeful.radii.size
    assert (hopeful.q >= truth.q - 1e-12).all()


@pytest.mark.parametrize("radius", [0.1, 0.7, 2.0])
def test_the_best_chances_solve_the_linear_programme(radius):
    rng = np.random.default_rng(0)
    chances, values = rng.dirichlet(np.ones(3)), rng.normal(size=3)
    expectation = true_plan(random_mdp(0), 1).expectation
    expectation.sums, expectation.tilted = values, np.zeros(3)
    signs = np.array(list(itertools.product([-1, 1], repeat=3)))
    best = linprog(-values, signs, radius + signs @ chances, [np.ones(3)], [1])
    assert expectation.hope(chances, radius, 3, 0, 1) == pytest.approx(-best.fun)


def test_one_step_teaches_every_state_with_the_same_parents():
    agent = eg.agents.make("factored-psrl", gym.make("FactoredMDP-v0", max_episode_steps=2), seed=0)
    agent.update([1, 1, 0], 3, 2 / 3, [0, 1, 0], False, False)
    rows = agent.move_rows[0b100 * 4 + 2]  # Another state and action, alike for machine 0 alone.
    assert agent.seen_next[rows].tolist() == [[1, 0], [0, 0], [0, 0]]
    assert agent.visits([1, 1, 0]).tolist() == [0, 0, 0, 1]


def test_rewards_are_drawn_from_the_posterior_of_their_sum():
    env = gym.make("FactoredMDP-v0", max_episode_steps=1)
    agent = eg.agents.make("factored-psrl:noise=0.5", env, seed=0)
    states = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 1)]
    for state in states:
        agent.update(state, 0, sum(state) / 3, state, False, False)
    x = np.array([np.eye(2)[list(state)].ravel() for state in [*states, (1, 1, 1)]])
    precision = x[:4].T @ x[:4] + 0.75 * np.eye(6)
    mean = 0.5 + x[4] @ np.linalg.solve(precision, x[:4].T @ (np.sum(states, 1) / 3 - 0.5))
    assert agent.values([1, 1, 1]) == pytest.approx(mean)
    draws = []
    for _ in range(600):
        agent.fill_rewards(agent.plan, 0.5)
        draws.append(agent.plan.rewards[7, 0])
    assert np.mean(draws) == pytest.approx(mean, abs=0.06)
    assert np.var(draws) == pytest.approx(0.25 * x[4] @ np.linalg.solve(precision, x[4]), rel=0.2)


def test_the_radius_is_the_papers():
    agent = eg.agents.make("factored-ucrl:c=1", gym.make("FactoredMDP-v0", max_episode_steps=1))
    for _ in range(5):
        agent.update([1, 1, 1], 3, 1.0, [1, 1, 1], False, True)
    radius = np.sqrt(4 * 2 * np.log(4 * 24 * 5 / 0.05) / 5)
    assert sorted(agent.plan.radii) == pytest.approx([2] * 21 + [radius] * 3)


@pytest.mark.parametrize("name", ["factored-psrl", "factored-ucrl"])
def test_it_learns_to_reboot_and_goes_on_after_loading(name, tmp_path):
    env = gym.make("FactoredMDP-v0", max_episode_steps=5)
    agent = eg.agents.make(name, env, seed=0).learn(300)
    agent.save(tmp_path / "agent")
    loaded = eg.agents.load(tmp_path / "agent")
    broken = [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    assert loaded.predict(np.array(broken), deterministic=True)[0].tolist() == [0, 1, 2]
    assert [loaded.act(obs) for obs in broken] == [agent.act(obs) for obs in broken]


def test_any_environment_may_be_given_a_structure():
    structure = {"transitions": [{"parents": [0]}], "rewards": [{"parents": [0]}]}
    agent = eg.agents.make("factored-psrl", "RiverSwim-v0", seed=0, structure=structure)
    assert agent.learn(30).table().visits.sum() == 30
    with pytest.raises(eg.InputError, match="terminated"):
        agent.update(0, 0, 0.0, 0, True, False)


def test_the_largest_size_is_fourteen_machines():
    check_size((2,) * 14, 15)
    for size in (15, 62):
        with pytest.raises(eg.InputError, match="at most 262,144 state–action pairs"):
            eg.agents.make("factored-psrl", gym.make("SysAdmin-v0", size=size))


def test_what_is_unsuitable_is_refused():
    with pytest.raises(eg.InputError, match="needs a factor structure"):
        eg.agents.make("factored-ucrl", "Chain-v0")
    env = gym.make("FactoredMDP-v0")
    with pytest.raises(eg.InputError, match="needs a factor structure"):
        eg.agents.make("factored-ucrl", gym.wrappers.TransformObservation(env, np.flip, None))
    structure = {"transitions": [{"parents": []}], "rewards": [{"parents": []}]}
    with pytest.raises(eg.InputError, match="1 transition factors for 3 variables"):
        eg.agents.make("factored-psrl", env, structure=structure)
