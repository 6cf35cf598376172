"""An option's bad value is refused before any connection is made."""

import pytest

from tests.readers.support import EXAMPLES, crosswire
from tests.support import free_port


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["dead-letters", "list", "--at", "1"], "'--at': expected PARTITION:OFFSET"),
        (["dead-letters", "list", "--since", "soon"], "'--since': expected a time"),
        (["dead-letters", "redrive", "--until", "soon"], "'--until': expected a time"),
        (["tail", "--max-age", "2 days"], "'--max-age': expected a duration"),
        (["publish", EXAMPLES[0], "--every", "0s"], "'--every': expected more than no time"),
    ],
)
def test_the_message_says_what_was_expected(args, expected):
    result = crosswire(*args, "--broker", f"127.0.0.1:{free_port()}")
    assert (result.exit_code, expected in result.stderr) == (2, True)
