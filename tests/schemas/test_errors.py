import json

import pytest

from crosswire.schemas.durations import seconds_in
from crosswire.schemas.errors import where_raised


@pytest.mark.parametrize("fail", [json.loads, seconds_in])
def test_an_error_is_placed_in_the_plugin_and_not_in_what_the_plugin_called(fail):
    with pytest.raises(ValueError) as raised:
        fail("soon")
    assert where_raised(raised.value) == f"{__file__}:{raised.tb.tb_lineno}"
