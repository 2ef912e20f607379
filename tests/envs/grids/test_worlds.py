import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.average import restarting
from exploregym.chains import communicates, distances, graph

MOVES = "<>^v[]"


def play(rows, moves, **options):
    """The last (x, y), the rewards, and how the episode stands."""
    env = gym.make("GridWorld-v0", map=rows.split(), obs="compact", **options)
    env.reset(seed=0)
    steps = [env.step(MOVES.index(move)) for move in moves]
    assert not any(step[2] for step in steps[:-1])
    obs, _, terminated, _, info = steps[-1]
    ending = "won" if info["is_success"] else "dead" if terminated else "playing"
    return tuple(obs[1:3]), [step[1] for step in steps], ending


@pytest.mark.parametrize(
    ("rows", "moves", "place", "rewards", "ending"),
    [
        ("S#T ...", "<^>", (0, 0), [0, 0, 0], "playing"),
        ("S^T ...", ">", (1, 0), [0], "dead"),
        ("KSDT", ">", (1, 0), [0], "playing"),
        ("KSDT", "<><>>>", (3, 0), [0.1, 0, 0, 0, 0.3, 1], "won"),
        ("DKSDT", "<<>>>", (2, 0), [0.1, 0.3, 0, 0, 0], "playing"),
        ("X--S ...T", "<<", (2, 0), [0, 0], "dead"),  # They would pass through each other.
        ("X-S ..T", "<", (1, 0), [0], "dead"),
        ("-XS ..T", "<", (1, 0), [0], "playing"),
    ],
)
def test_the_rules_from_above(rows, moves, place, rewards, ending):
    assert play(rows, moves) == (place, rewards, ending)


@pytest.mark.parametrize(
    ("rows", "moves", "place", "ending"),
    [
        ("TS. ##. ##.", ">", (2, 2), "playing"),
        ("TS. ##. ##. ##.", ">", (2, 3), "dead"),
        ("TS. ##. ##^", ">", (2, 2), "dead"),
        ("S.T #.# #^#", "]", (2, 0), "won"),
        ("TS#.", "]", (1, 0), "playing"),
        ("TS.#", "]", (2, 0), "playing"),
        ("SX.T", "]", (2, 0), "playing"),
        ("S.X.T", "]", (2, 0), "dead"),
        ("TSK.", "^v]", (3, 0), "playing"),
        ("TS. #H. .H. .H.", "vv>]<", (1, 2), "playing"),
        ("TS. #H. .H. .H.", "vvv>", (2, 3), "playing"),
        ("TS. #H. .H. .H.", "vv^^^", (1, 0), "playing"),
        ("SKD.T", ">]", (2, 0), "playing"),
    ],
)
def test_the_rules_with_gravity(rows, moves, place, ending):
    assert play(rows, moves, gravity=True)[::2] == (place, ending)


def test_a_start_in_the_air_is_refused():
    with pytest.raises(eg.InputError, match="line 1, column 1: the start is in the air"):
        gym.make("GridWorld-v0", map=["S.", ".T"], gravity=True)


def test_four_rooms_slips_each_other_way_one_time_in_nine():
    model = gym.make("FourRooms-v0").unwrapped.model
    assert model.n_states == 104
    chances = {after: chance for chance, after, _, _ in model.outcomes(11, 1)}
    assert chances == pytest.approx({12: 2 / 3, 10: 1 / 9, 1: 1 / 9, 21: 1 / 9})


def test_a_winding_map_gets_time_to_reach_its_treasure():
    rows = ["S" + "." * 19]
    for turn in range(12):
        rows += [("#" * 19 + ".")[:: (-1) ** turn], "." * 20]
    env = gym.make("GridWorld-v0", map=[*rows, "#" * 19 + "T"])
    assert env.spec.max_episode_steps == 2 * (13 * 19 + 25)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("level", "states", "steps", "rooms"),
    [("one-room", 280, 13, 1), ("default", 816, 36, 4), ("large", 66_816, 183, 14)],
)
def test_each_level_can_be_won_and_explored_within_its_limit(level, states, steps, rooms):
    env = gym.make("MiniMontezuma-v0", level=level, reward="treasure")
    model, policy = env.unwrapped.model, eg.solve(env, gamma=0.99).policy
    env.reset(seed=0)
    played = [env.step(policy[env.unwrapped.world.state]) for _ in range(steps)]
    assert [step[1:3] for step in played] == [(0, False)] * (steps - 1) + [(1, True)]
    assert played[-1][4]["is_success"]
    assert len({step[4]["room"] for step in played}) >= rooms
    assert model.n_states == states
    assert communicates(restarting(model))  # There is no place to get stuck in.
    assert distances(graph(model), model.start.nonzero()[0]).max() < env.spec.max_episode_steps


@pytest.mark.compiled
def test_a_random_policy_finds_the_treasure_in_under_one_episode_in_a_million():
    env = gym.make("MiniMontezuma-v0", reward="treasure")
    assert 0 < eg.policy_value(env, np.full((816, 6), 1 / 6), horizon=100) < 1e-6
    assert eg.solve("MiniMontezuma-v0", horizon=100).value == pytest.approx(1.8)


@pytest.mark.compiled
@pytest.mark.parametrize("obs", ["compact", "index", "pixels"])
@pytest.mark.parametrize(
    ("env_id", "options"), [("MiniMontezuma-v0", {"noisy_tv": True}), ("GridWorld-v0", {})]
)
def test_every_observation_tells_the_whole_state(env_id, options, obs):
    env = gym.make(env_id, obs=obs, **options).unwrapped
    seen = [env.observation(key) for key in env.model.keys.tolist()]
    assert all(each in env.observation_space for each in seen)
    assert len({np.asarray(each).tobytes() for each in seen}) == env.model.n_states


@pytest.mark.compiled
def test_the_tv_changes_channel_at_random_and_nothing_else():
    env = gym.make("MiniMontezuma-v0", noisy_tv=True)
    assert env.reset(seed=0)[0][-1] == 0
    env.step(MOVES.index("["))
    seen = np.array([env.step(MOVES.index("^"))[0] for _ in range(400)])
    assert set(seen[:, -1]) == set(range(1, 33))
    assert (seen[:, :-1] == seen[0, :-1]).all()
    assert eg.solve(env, 0.9).value == pytest.approx(eg.solve("MiniMontezuma-v0", 0.9).value)


@pytest.mark.compiled
def test_cnn_policy_takes_the_pixels_and_sees_every_corner():
    import torch
    from stable_baselines3.common.torch_layers import NatureCNN

    height, width, _ = gym.make("MiniMontezuma-v0", obs="pixels").observation_space.shape
    network = NatureCNN(gym.spaces.Box(0, 255, (3, height, width), np.uint8))
    for weights in network.parameters():
        torch.nn.init.constant_(weights, 0.01)
    image = torch.ones(1, 3, height, width, requires_grad=True)
    network(image).sum().backward()
    assert (image.grad > 0).all()


def test_the_text_shows_what_has_changed():
    env = gym.make("GridWorld-v0", map=["SK^", "DT.", "X-."], render_mode="ansi")
    env.reset()
    env.step(1)
    assert env.render() == ".@^\nDT.\n-X.\nkeys 1\n"
    env.step(1)
    assert env.render().startswith("..*\n")
