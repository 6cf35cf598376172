import time

import pytest

from crosswire.schemas.moments import time_or_age


@pytest.mark.parametrize(
    ("text", "age"), [("2h", 7_200), (" 2 H ", 7_200), ("1h30m", 5_400), ("1w", 604_800)]
)
def test_an_age_counts_back_from_now(text, age):
    assert time.time() - time_or_age(text) == pytest.approx(age, abs=30)


@pytest.mark.parametrize("text", ["2100-01-01", "4102444800", "1 Jan 2100 00:00 GMT"])
def test_a_time_may_lie_ahead(text):
    assert time_or_age(text) == 4_102_444_800


@pytest.mark.parametrize("text", ["", "lately", "2", "-2h"])
def test_anything_else_is_refused_with_both_forms(text):
    with pytest.raises(ValueError, match="a time, or an age such as 2h"):
        time_or_age(text)
