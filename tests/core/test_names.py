"""Spellings, options and registries: how users name things."""

import pytest

import exploregym as eg
from exploregym.options import Configurable, option
from exploregym.problem import make_env
from exploregym.registry import AGENTS
from exploregym.spelling import parse_learner


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("ucb1", [("ucb1", {})]),
        ("q:gamma=0.99+grid+count", [("q", {"gamma": 0.99}), ("grid", {}), ("count", {})]),
        ("a:x=1e+5,y=+2", [("a", {"x": 1e5, "y": 2})]),
        (" a : x = .5 , y-z = auer + b ", [("a", {"x": 0.5, "y_z": "auer"}), ("b", {})]),
        ("a:x=[1,[2,3]],y='p+q,r'", [("a", {"x": [1, [2, 3]], "y": "p+q,r"})]),
        ("my.Agent:on=True,n=100_000,h=none", [("my.Agent", {"on": True, "n": 10**5, "h": None})]),
        ("a:net={pi=[8],vf=[4]}", [("a", {"net": {"pi": [8], "vf": [4]}})]),
    ],
)
def test_a_spelling_is_read(text, parts):
    assert parse_learner(text) == parts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "name is missing"),
        ("a:x", "key=value"),
        ("a:x=1,x=2", "twice"),
        ("a:x=[1,2", "brackets"),
        ("a:x='open", "TOML"),
    ],
)
def test_a_bad_spelling_is_refused(text, message):
    with pytest.raises(eg.InputError, match=message):
        parse_learner(text)


class Base(Configurable):
    epsilon: float = option(0.1, "A chance.", ge=0, le=1)
    horizon: int | None = option(None, "A length.", ge=1)
    state: int


class Derived(Base):
    epsilon = 0.5
    c: float = 2.0


def test_options_are_inherited_converted_and_overridden():
    assert Base.check_options({}) == {"epsilon": 0.1, "horizon": None}
    options = Derived.check_options({"horizon": 1e5, "c": 3})
    assert options == {"epsilon": 0.5, "horizon": 100_000, "c": 3.0}
    assert [type(value) for value in options.values()] == [float, int, float]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"epsilno": 0}, "Did you mean 'epsilon'"),
        ({"epsilon": 2}, "less than or equal to 1, got 2"),
        ({"c": float("nan")}, "finite"),
        ({"horizon": 2.5}, "integer"),
        ({"state": 1}, "Unknown"),
    ],
)
def test_a_bad_option_is_refused(given, message):
    with pytest.raises(eg.InputError, match=message):
        Derived.check_options(given)


def test_names_forgive_case_and_underscores_and_offer_the_nearest():
    assert AGENTS["Epsilon_Greedy"] is eg.agents.EpsilonGreedy
    assert AGENTS["exploregym.agents.bandit.ucb.UCB1"] is eg.agents.UCB1
    with pytest.raises(eg.InputError, match="Did you mean 'thompson'"):
        AGENTS["tompson"]
    with pytest.raises(eg.InputError, match="Cannot import"):
        AGENTS["no_such_package.Agent"]
    with pytest.raises(eg.InputError, match="Did you mean 'RiverSwim-v0'"):
        make_env("RiverSwimm-v0")


def test_a_user_can_register_a_name_but_not_replace_ours(monkeypatch):
    monkeypatch.setattr(AGENTS, "targets", dict(AGENTS.targets))

    @eg.register("mine")
    class Mine(eg.Agent):
        pass

    assert type(eg.agents.make("mine", 2)) is Mine
    with pytest.raises(eg.InputError, match="built-in"):
        eg.register("UCB1", Mine)
