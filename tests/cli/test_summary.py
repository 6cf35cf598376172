from crosswire.cli.terminal.summary import Summary


def test_a_count_of_one_is_in_the_singular(capsys):
    Summary().show({"alerts": 1, "requests": 2, "retries": 1})
    assert capsys.readouterr().err.startswith("1 alert, 2 requests, 1 retry in ")
