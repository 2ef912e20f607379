import gymnasium as gym
import pytest

import exploregym as eg

CLEAN = "#######\n#S.K^.#\n#.#D#T#\n#.-X..#\n#######\n"


def model(source):
    return gym.make("GridWorld-v0", map=source).unwrapped.model


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("\n", "\u00a0\n"),
        CLEAN.replace("\n", "\n\n"),
        "\ufeff" + CLEAN,
        "\n    " + CLEAN.replace("\n", "\n    "),
        CLEAN.rstrip(),
        CLEAN.lower(),
    ],
)
def test_a_map_as_people_save_it_loads_like_a_clean_one(text, tmp_path):
    path = tmp_path / "my map.txt"
    path.write_bytes(text.encode())
    assert model(path) == model(str(path)) == model(text) == model(CLEAN)
    assert model(text.splitlines(keepends=True)) == model(CLEAN)


def test_rows_may_be_lists_and_one_row_is_a_map():
    assert model([list(row) for row in CLEAN.split()]) == model(CLEAN)
    assert model("S..T").n_states == model("s..t").n_states == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S..\n.?T", r"line 2, column 2: '\?' is not a tile"),
        ("\n\n  S..\n  . T", "line 4, column 4: ' ' is not a tile"),
        ("S..\r\n.\u212aT", "line 2, column 2"),  # The Kelvin sign, whose lower case is k.
        ("S..\n.T\n...", "line 2, column 3: this row has 2 tiles and the first has 3"),
        ("S..\n..T.", "line 2, column 4"),
        ("S..\nT.S", "line 2, column 3: this is a second start"),
        ("S#T", "line 1, column 3: the treasure cannot be reached"),
        ("KSDDT", "line 1, column 5: the treasure cannot be reached"),
        ("S.T\n.--", "line 2, column 2: this track has 0 skulls"),
        ("S.T\nX-X", "line 2, column 1: this track has 2 skulls"),
        ("ST" + "K" * 25, "line 1, column 27: a map may have 24"),
        ("ST" + "".join(".X" + "-" * n for n in (7, 11, 13)), "column 26: with this track"),
        ("...T", "no start"),
        ("S...", "no treasure"),
        (" \n", "empty"),
        ("maps/missing.txt", "Cannot read the map maps/missing.txt"),
        ("missing.txt", "Cannot read"),
        ([[0, 1]], "string of tiles"),
        (7, "text, a list of rows or a file"),
    ],
)
def test_a_wrong_map_is_refused_with_its_place(text, message):
    with pytest.raises(eg.InputError, match=message):
        model(text)


def test_a_file_in_another_encoding_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "map.txt").write_text(CLEAN, "utf-16")
    with pytest.raises(eg.InputError, match="Save it as UTF-8"):
        model(tmp_path / "map.txt")


def test_maps_past_the_limits_are_refused(monkeypatch):
    with pytest.raises(eg.InputError, match="more than 4,000,000 tiles"):
        model(["S" + "." * 3000] * 3000)
    monkeypatch.setattr("exploregym.envs.grids.rules.MOST_STATES", 10)
    with pytest.raises(eg.InputError, match="more than 10 states"):
        model("KKKKSKKKKT")
