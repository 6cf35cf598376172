import copy
import random

import pytest

from crosswire.schemas.refusal import Refusal
from crosswire.streams.state.keyed_state import LARGEST_ROW, KeyedState, State, StateStore

LISTS = State(list[int], "list")
TEXTS = State(str, "lists")


@pytest.fixture
def rows():
    rows = StateStore()
    rows.key = "k"
    return rows


def test_a_row_that_is_read_is_a_copy(rows):
    rows.put(LISTS, [1])
    rows.get(LISTS).append(2)
    assert rows.get(LISTS) == [1]


def test_keys_kinds_and_members_are_kept_apart(rows):
    rows.put(LISTS, [1], "b/c")
    rows.put(LISTS, [2], "a")
    rows.put(TEXTS, "x", "d")
    assert (rows.members(LISTS), rows.has(LISTS, "d")) == (["a", "b/c"], False)
    rows.key = "other"
    assert (rows.members(LISTS), rows.get(LISTS, "a"), list(rows.by_key)) == ([], None, ["k"])


def test_changes_are_each_rows_last_value(rows):
    rows.put(TEXTS, "old", "restored")
    rows.put(TEXTS, "old", "deleted")
    rows.drain_dirty()
    for member, text in [("restored", "new"), ("restored", "old"), ("a", "1"), ("a", "2")]:
        rows.put(TEXTS, text, member)
    rows.put(TEXTS, "x", "brief")
    rows.delete(TEXTS, "brief")
    rows.delete(TEXTS, "deleted")
    assert rows.drain_dirty() == {
        ("k", "lists/restored"): b"\xa3old",
        ("k", "lists/a"): b"\xa12",
        ("k", "lists/brief"): None,
        ("k", "lists/deleted"): None,
    }
    assert rows.drain_dirty() == {}


def test_a_row_past_the_limit_is_refused_and_not_stored(rows):
    with pytest.raises(Refusal, match=f"{LARGEST_ROW:,} bytes"):
        rows.put(TEXTS, "x" * LARGEST_ROW)
    assert (rows.by_key, rows.undo_log) == ({}, [])


@pytest.mark.parametrize(
    "drop",
    [
        StateStore.clear,
        StateStore.drop_cached,
        lambda rows: rows.undo(0),
        lambda r: r.delete(LISTS),
    ],
)
def test_an_aid_is_built_once_and_goes_with_the_rows_behind_it(rows, drop):
    rows.put(LISTS, [1])
    aid = KeyedState(rows).cached(lambda _: object())
    assert KeyedState(rows).cached(lambda _: object()) is aid
    drop(rows)
    assert KeyedState(rows).cached(lambda _: object()) is not aid


@pytest.mark.parametrize("seed", range(20))
def test_rows_follow_a_plain_model_and_their_changes_rebuild_them(seed):
    chance, rows, replica = random.Random(seed), StateStore(), StateStore()
    model = {key: {} for key in "abc"}
    for _ in range(60):
        key, mark, before = chance.choice("abc"), len(rows.undo_log), copy.deepcopy(model)
        rows.key = key
        for _ in range(chance.randint(1, 4)):
            roll, member = chance.random(), chance.choice("xyz")
            if roll < 0.6:
                model[key][member] = [chance.randrange(3)]
                rows.put(LISTS, model[key][member], member)
            elif roll < 0.9:
                model[key].pop(member, None)
                rows.delete(LISTS, member)
            else:
                model[key].clear()
                rows.clear()
            assert {each: rows.get(LISTS, each) for each in rows.members(LISTS)} == model[key]
        if chance.random() < 0.3:
            rows.undo(mark)
            model = before
        assert set(rows.by_key) == {key for key in model if model[key]}
        if chance.random() < 0.3:
            for (key, name), data in rows.drain_dirty().items():
                replica.load(key, name, data)
            assert replica.by_key == rows.by_key


def test_a_name_that_a_restore_would_misread_is_refused():
    with pytest.raises(ValueError, match="no slash, got 'a/b'"):
        State(int, "a/b")


def test_a_member_that_is_not_text_leaves_no_key_behind(rows):
    with pytest.raises(TypeError):
        rows.put(TEXTS, "x", 5)
    assert (len(rows.by_key), list(rows.by_key)) == (0, [])
