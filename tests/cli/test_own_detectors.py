"""A user's own detector through the commands, and the pages that teach it."""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import time
import tomllib
from contextlib import suppress
from functools import partial
from itertools import product
from operator import itemgetter

import jsonschema
import pytest

from crosswire.agents import Engine, Refusal
from crosswire.cli.history import RefusalReport
from tests.readers.support import crosswire
from tests.support import REPOSITORY
from tests.support.deployment import CROSSWIRE

OWN = REPOSITORY / "examples" / "own"
EXAMPLES = {
    "cards.jsonl": ["two_countries", "spree"],
    "logins.csv": ["guessed_password", "new_country"],
    "orders.jsonl": ["went_backwards", "not_shipped", "not_shipped"],
    "sensors.csv": ["too_warm", "silent", "too_warm"],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(OWN, tmp_path / "own"))
    monkeypatch.syspath_prepend(tmp_path / "own")
    yield tmp_path / "own"
    crosswire(
        "rules", "show", "timezone"
    )  # a command with no --load unloads this process's plugins


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def replayed(*arguments):
    result = crosswire("replay", "--json", *arguments)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def rules_of(events):
    return f"{events.partition('.')[0]}.toml"


@pytest.mark.parametrize("events", EXAMPLES)
def test_an_example_gives_its_alerts_passes_its_test_and_fits_the_schema(events):
    alerts = replayed("--rules", rules_of(events), events)
    assert [alert["type"] for alert in alerts] == EXAMPLES[events]
    assert replayed("--rules", rules_of(events), "--as-given", events)[0] == alerts[0]
    assert crosswire("rules", "test", rules_of(events)).stdout.endswith("1 passed, 0 failed\n")
    schema = json.loads(crosswire("schema", "alert", "--rules", rules_of(events)).stdout)
    jsonschema.validate(alerts[0], schema)


@pytest.mark.parametrize("page", ["own-detectors.md", "plugins.md"])
def test_a_page_shows_what_its_commands_print(page):
    for block in blocks(page, "console"):
        command, *shown = block.splitlines()
        printed = crosswire(*shlex.split(command)[2:]).stdout.splitlines()
        assert set(shown) <= set(printed)
    for line in "".join(blocks(page, "sh")).splitlines():
        assert crosswire(*shlex.split(line)[1:]).exit_code == 0
    for block in blocks(page, "toml"):
        assert block in (OWN / "cards.toml").read_text()


def test_the_plugin_page_shows_the_example_and_its_test_passes():
    detector, test = blocks("plugins.md", "python")
    assert detector == (OWN / "jump.py").read_text()
    exec(test, {})


def test_until_fires_timers_after_the_last_event_or_stops_before_it():
    later = replayed("--load", "jump.py", "sensors.csv", "--until", "2026-03-02T09:26Z")
    assert [(a["key"], a["time"]) for a in later[2:]] == [("fridge", "2026-03-02T09:26:00Z")]
    assert replayed("--load", "jump.py", "sensors.csv", "--until", "2026-03-02T09:14Z") == later[:1]
    assert "--until: expected a time" in crosswire("replay", "sensors.csv", "--until", "x").stderr


def test_a_plugin_loads_from_a_file_a_module_the_environment_or_an_installed_package(folder):
    site = folder.parent / "site"
    (metadata := site / "jump-1.0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: jump\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[crosswire.detectors]\njump = installed:Jump\n")
    shutil.copy("jump.py", site / "installed.py")

    def printed(*options, **env):
        command = [*CROSSWIRE, *options, "replay", "--json", "sensors.csv"]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    expected = replayed("--load", "jump.py", "sensors.csv")
    assert len(expected) == 2
    assert printed("--load", "jump:Jump") == expected
    assert printed(CROSSWIRE_LOAD="jump.py") == expected
    assert printed(PYTHONPATH=str(site)) == expected


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("absent.py", "FileNotFoundError"),
        ("jump:Leap", "has no attribute 'Leap'"),
        ("json", "expected a subclass of Detector, and found none"),
    ],
)
def test_a_plugin_that_cannot_be_loaded_is_named_with_the_cause(source, cause):
    result = crosswire("replay", "--load", source, "sensors.csv")
    assert (result.exit_code, f"cannot load {source}" in result.stderr) == (2, True)
    assert cause in result.stderr


def test_show_prints_a_file_that_declares_the_same_detector(folder):
    (folder / "shown.toml").write_text(crosswire("rules", "show", "--rules", "cards.toml").stdout)
    one, other = crosswire("rules", "check", "cards.toml", "shown.toml").stdout.splitlines()
    assert one.split(", cards ")[1] == other.split(", cards ")[1]


def test_diff_shows_a_new_detectors_alerts_and_a_timers_change(folder):
    gained = crosswire("rules", "diff", "default", "orders.toml", "orders.jsonl", "--json")
    assert [json.loads(line)["change"] for line in gained.stdout.splitlines()] == ["gained"] * 3
    changed = (folder / "orders.toml").read_text().replace("two days ago", "long ago")
    (folder / "new.toml").write_text(changed)
    result = crosswire("rules", "diff", "orders.toml", "new.toml", "orders.jsonl", "--json")
    assert [json.loads(line)["change"] for line in result.stdout.splitlines()] == ["changed"]


def test_explain_forwards_nothing_from_an_event_that_is_ignored(folder):
    (folder / "ovens.py").write_text(
        "from tests.agents import test_plugins\n"
        "class Ovens(test_plugins.Total):\n"
        "    def ignores(self, event, why):\n"
        "        return event.sensor != 'oven'\n"
    )
    given = "--load", "ovens.py", "sensors.csv"
    explained = crosswire("explain", "all", "--json", *given).stdout.splitlines()
    alerts = [alert for line in explained for alert in json.loads(line)["alerts"]]
    assert alerts == [alert for alert in replayed(*given) if alert["key"] == "all"] != []


def test_explain_shows_a_timer_that_fired_after_the_keys_last_event():
    result = crosswire("explain", "oven", "sensors.csv", "--rules", "sensors.toml", "--json")
    last = json.loads(result.stdout.splitlines()[-1])
    assert (last["outcome"], [alert["type"] for alert in last["alerts"]]) == ("fired", ["silent"])


@pytest.mark.parametrize(
    ("events", "key", "time", "id"),
    [
        ("cards.jsonl", "card.id", "ts", "txn"),
        ("logins.csv", "account", "time", "id"),
        ("orders.jsonl", "order", "time", None),
        ("sensors.csv", "sensor", "time", None),
    ],
)
def test_new_drafts_rules_that_load_pass_their_test_and_run_on_the_sample(events, key, time, id):
    assert crosswire("rules", "new", events, "--output", "draft.toml").exit_code == 0
    [detector] = tomllib.loads(crosswire("rules", "new", events).stdout)["detectors"].values()
    assert (detector["key"], detector["time"], detector.get("id")) == (key, time, id)
    assert crosswire("rules", "test", "draft.toml").exit_code == 0
    assert crosswire("replay", "--rules", "draft.toml", events).exit_code == 0


def test_new_drafts_a_silence_that_the_samples_own_gaps_do_not_raise(folder):
    rows = (f"ACME,2025-{month:02}-01\n" for month in range(1, 13))
    (folder / "monthly.csv").write_text("symbol,date\n" + "".join(rows))
    crosswire("rules", "new", "monthly.csv", "--output", "draft.toml")
    result = crosswire("replay", "--rules", "draft.toml", "monthly.csv")
    assert (result.exit_code, result.stdout) == (0, "")


def test_new_takes_a_time_of_day_with_its_date_and_not_the_date_alone(folder):
    rows = (f"2026-03-02,09:{minute:02}:00,h{minute % 2}\n" for minute in range(40))
    (folder / "log.csv").write_text("Date,Time,Host\n" + "".join(rows))
    [detector] = tomllib.loads(crosswire("rules", "new", "log.csv").stdout)["detectors"].values()
    assert (detector["time"], detector["rules"]["silent"]["after"]) == ("Time", "10m")


def test_replay_names_a_field_that_no_event_has(folder):
    assert "no event has" not in crosswire("replay", "--rules", "cards.toml", "cards.jsonl").stderr
    (folder / "typo.toml").write_text(
        (folder / "cards.toml").read_text().replace("country", "land")
    )
    result = crosswire("replay", "--rules", "typo.toml", "cards.jsonl")
    assert re.findall(r'the field "(.+)", which no event has', result.stderr) == ["land"]


def test_replay_names_an_id_that_no_event_has(folder):
    (folder / "typo.toml").write_text((folder / "cards.toml").read_text().replace("txn", "tx_n0"))
    result = crosswire("replay", "--rules", "typo.toml", "cards.jsonl")
    assert re.findall(r'the field "(.+)", which no event has', result.stderr) == ["tx_n0"]


def test_replay_counts_the_records_that_no_rule_looks_at(folder):
    rule = '[detectors.d]\nkey = "user"\nrules.r = { type = "match", where = { did = "su" } }'
    (folder / "su.toml").write_text(rule)
    (folder / "log.csv").write_text("time,did,user\n2026-03-02,boot,\n2026-03-02,ls,root\n")
    result = crosswire("replay", "--rules", "su.toml", "--stream", "d", "log.csv")
    assert result.exit_code == 0
    assert result.stderr.startswith("2 read, 0 refused, 0 duplicate, 0 late, 2 ignored, 0 alerts")


def test_new_takes_the_key_that_it_is_given_and_names_the_nearest_to_a_wrong_one():
    drafted = crosswire("rules", "new", "cards.jsonl", "--key", "country").stdout
    assert tomllib.loads(drafted)["detectors"]["cards"]["key"] == "country"
    wrong = crosswire("rules", "new", "cards.jsonl", "--key", "contry")
    assert (wrong.exit_code, "country" in wrong.stderr) == (2, True)


def test_new_drafts_no_rule_on_a_time_or_on_what_always_changes(folder):
    rows = (
        f"{town},{1_772_452_800 + 60 * n},{1_772_452_999 + 61 * n},{sky},{'ab'[n > 90]}\n"
        for n in range(100)
        for town, sky in (("Oslo", "xyz"[n % 3]), ("Rome", "xyz"[n // 2 % 3]))
    )
    (folder / "skies.csv").write_text("town,time,updated,sky,mode\n" + "".join(rows))
    [detector] = tomllib.loads(crosswire("rules", "new", "skies.csv").stdout)["detectors"].values()
    assert (detector["key"], list(detector["rules"])) == ("town", ["mode_changed", "silent"])


def test_new_drafts_no_rule_on_a_counter(folder):
    rows = (f"{1_772_452_800 + n},{n // 2},{n % 5}\n" for n in range(50))
    (folder / "web.csv").write_text("time,accepted,active\n" + "".join(rows))
    [detector] = tomllib.loads(crosswire("rules", "new", "web.csv").stdout)["detectors"].values()
    assert list(detector["rules"]) == ["active_unusual", "silent"]


def drafted(folder, header, rows):
    (folder / "sample.csv").write_text("\n".join([header, *rows]))
    [detector] = tomllib.loads(crosswire("rules", "new", "sample.csv").stdout)["detectors"].values()
    return detector


@pytest.mark.parametrize("names", ["created_at,updated_at", "due_date,step_date"])
def test_new_takes_the_events_time_and_not_a_date_that_they_share(folder, names):
    rows = (f"o{n // 5},{1_772_452_800 + n // 5},{1_772_452_800 + 9 * n}" for n in range(50))
    assert drafted(folder, f"order,{names}", rows)["time"] == names.split(",")[1]


def test_new_takes_the_id_that_no_two_events_share(folder):
    rows = (f"{1_772_452_800 + n},r{n or 1},e{n}" for n in range(50))
    assert drafted(folder, "time,requestID,eventID", rows)["id"] == "eventID"


@pytest.mark.parametrize(
    ("other", "key"),
    [("Merchant Name", "Card Number"), ("userAgent", "userName"), ("name", "ticket")],
)
def test_new_takes_for_the_key_a_field_that_names_a_thing(folder, other, key):
    rows = (f"{1_772_452_800 + n},x{n % 9},y{n % 4}" for n in range(50))
    assert drafted(folder, f"time,{other},{key}", rows)["key"] == key


def test_new_looks_for_new_values_in_a_field_whose_changes_last_one_event(folder):
    rows = (f"{1_772_452_800 + n},{'GBP' if n % 20 else 'EUR'},{'ab'[n > 30]}" for n in range(99))
    rules = drafted(folder, "card,time,currency,tier", (f"c1,{row}" for row in rows))["rules"]
    assert [rule["type"] for rule in rules.values()] == ["new", "change", "silence"]


def test_new_drafts_one_rule_for_measures_that_move_together(folder):
    rows = (f"{1_772_452_800 + n},{n % 7},{n % 7 + n % 2 / 4},{n % 5}" for n in range(50))
    rules = drafted(folder, "time,open,high,volume", rows)["rules"]
    assert list(rules) == ["open_unusual", "volume_unusual", "silent"]


def test_new_drafts_no_unusual_for_keys_that_end_before_it_could_learn(folder):
    rows = (f"{1_772_452_800 + n},o{n // 2},{n % 7}.5" for n in range(50))
    assert list(drafted(folder, "time,order,price", rows)["rules"]) == ["busy"]


def test_new_samples_each_of_its_files(folder):
    for site in ("north", "south"):
        rows = (f"{1_772_452_800 + n},{site},{n % 7}.5" for n in range(10_000))
        (folder / f"{site}.csv").write_text("\n".join(["time,place,level", *rows]))
    draft = tomllib.loads(crosswire("rules", "new", "north.csv", "south.csv").stdout)
    assert draft["detectors"]["north"]["key"] == "place"
    (folder / "empty.csv").write_text("")
    result = crosswire("rules", "new", "north.csv", "empty.csv")
    assert (result.exit_code, "empty.csv: expected some events" in result.stderr) == (0, True)


def test_new_keeps_a_samples_text_as_text_and_overwrites_no_file(folder):
    odd = {'a"\n': 1, "k] #": "\x1b\x7f\n'''", "time": "2026-03-02", "v": 1.5}
    (folder / "Hunts.jsonl").write_text(f"{json.dumps(odd)}\n" * 2)
    assert crosswire("rules", "new", "Hunts.jsonl", "-o", "odd.toml").exit_code == 0
    assert crosswire("rules", "test", "odd.toml").exit_code == 0
    again = crosswire("rules", "new", "cards.jsonl", "-o", "odd.toml")
    assert (again.exit_code, "File exists" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("header", "row", "key"),
    [
        ("time,request_id,client_ip", "{time},r{almost_unique},10.0.0.{few}", "client_ip"),
        ("timestamp,value", "{time},{few}", []),
        ("timestamp,discarded,orders_today", "{time},{few},{fewer}", []),
        ("timestamp,account_no", "{time},{few}", "account_no"),
        ("timestamp,温度,湿度", "{time},{few}.5,{almost_unique}.5", []),
    ],
)
def test_new_takes_no_id_or_measure_for_a_key(folder, header, row, key):
    rows = [
        row.format(time=1_772_452_800 + n, almost_unique=n or 1, few=n % 7, fewer=n % 5)
        for n in range(50)
    ]
    (folder / "detectors.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    assert crosswire("rules", "new", "detectors.csv", "-o", "draft.toml").exit_code == 0
    [detector] = tomllib.loads((folder / "draft.toml").read_text())["detectors"].values()
    assert (detector["key"], len(detector["rules"])) == (key, 1 + header.count(",") * (not key))
    assert crosswire("rules", "test", "draft.toml").exit_code == 0
    assert replayed("--rules", "draft.toml", "detectors.csv") == []


def replayed_beats(tmp_path, beats, *options):
    rules, events = tmp_path / "beats.toml", tmp_path / "beats.jsonl"
    rules.write_text('[detectors.beats]\nkey = "k"\nrules.r = { type = "silence", after = "10m" }')
    events.write_text("\n".join(json.dumps({"k": key, "time": at}) for key, at in beats))
    return crosswire("replay", "--rules", rules, *options, events)


@pytest.mark.parametrize(("ago", "ahead"), [(1_800, 3_000), (400 * 86_400, 365 * 86_400)])
def test_one_keys_wrong_date_makes_no_other_key_silent(tmp_path, ago, ahead):
    start = int(time.time()) - ago
    beats = [(key, start + 60 * minute) for minute in range(30) for key in "ab"]
    stray = ("c", start + 1_800 + ahead)
    result = replayed_beats(tmp_path, [stray, *beats])
    assert result.stdout == ""
    assert "beats.jsonl:1: " in result.stderr
    assert "pass --until" in result.stderr
    followed = replayed_beats(tmp_path, [stray, *beats, ("d", stray[1] + 1)])
    assert followed.stdout.count("No event has come") == 2


BEATS = [(key, 1_700_000_000 + 60 * minute) for minute in range(30) for key in "ab"]


@pytest.mark.parametrize("ahead", [7_200, 86_400, 90 * 86_400])
def test_a_line_that_is_dated_after_the_end_of_an_ordered_file_is_refused(tmp_path, ahead):
    result = replayed_beats(tmp_path, [*BEATS[:20], ("a", BEATS[20][1] + ahead), *BEATS[21:]])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "beats.jsonl:21: time: expected a time that fits the lines around it" in result.stderr


@pytest.mark.parametrize("place", [51, 57])
def test_a_line_near_the_end_that_is_dated_a_leap_ahead_is_refused(tmp_path, place):
    beats = [*BEATS[:place], ("b", BEATS[place][1] + 365 * 86_400), *BEATS[place + 1 :]]
    result = replayed_beats(tmp_path, beats, "--json", "--until", "2025-01-01")
    assert (result.exit_code, "60 read, 1 refused" in result.stderr) == (1, True)
    assert f"beats.jsonl:{place + 1}: " in result.stderr
    times = [json.loads(line)["time"] for line in result.stdout.splitlines()]
    assert times == ["2023-11-14T22:52:20Z"] * 2  # ten minutes after each key's true last beat


def test_the_first_line_after_a_night_is_not_refused_for_a_late_one_behind_it(tmp_path):
    times = [1_700_000_000 + 86_400 * day + 60 * n for day in range(2) for n in range(30)]
    times += [times[0] + 2 * 86_400, times[-1] + 1]
    assert "62 read, 0 refused" in replayed_beats(tmp_path, [("a", at) for at in times]).stderr


def test_a_file_that_is_sorted_by_key_may_have_one_key_that_ends_after_all_others(tmp_path):
    beats = [(f"k{n // 2}", 1_700_000_000 + 60 * n) for n in range(60)]
    beats[11] = "k5", beats[11][1] + 86_400
    assert "60 read, 0 refused" in replayed_beats(tmp_path, beats).stderr


def test_the_last_days_of_a_daily_series_may_change_places(tmp_path):
    days = [*range(40), 41, 40]
    result = replayed_beats(tmp_path, [("a", 1_700_000_000 + 86_400 * day) for day in days])
    assert "42 read, 0 refused" in result.stderr


def test_a_true_silence_is_found_wherever_the_lines_order_says_nothing_against_it(tmp_path):
    beats = [*BEATS, ("a", BEATS[-1][1] + 7_200)]
    shuffled = [random.Random(seed).sample(beats, len(beats)) for seed in range(5)]
    with_a_late_line = [*beats[:-3], beats[-1], *beats[-3:-1]]
    for lines in (beats, beats[::-1], sorted(beats), with_a_late_line, *shuffled):
        result = replayed_beats(tmp_path, lines)
        assert (result.exit_code, result.stdout.count("No event has come")) == (0, 2)


def test_the_lines_of_one_file_say_nothing_against_the_last_of_another(tmp_path):
    first = tmp_path / "first.csv"
    first.write_text(f"k,time\na,{BEATS[0][1] + 1}\na,{BEATS[0][1] + 9_000}")
    result = replayed_beats(tmp_path, BEATS, first)
    assert (result.exit_code, result.stdout.count("No event has come")) == (0, 2)


def test_replay_counts_the_alerts_that_are_below_the_least_severity():
    result = crosswire("replay", "--rules=cards.toml", "--min-severity=critical", "cards.jsonl")
    assert re.findall(r"(\w+): Card", result.stdout) == ["two_countries"]
    assert "1 alert, 1 less severe" in result.stderr


def test_replay_names_the_line_of_a_plugin_that_fails(folder):
    code = (folder / "jump.py").read_text()
    (folder / "broken.py").write_text(code.replace("self.last, event.value", "self.last, 1 / 0"))
    line = code[: code.index("self.last, event.value")].count("\n") + 1
    result = crosswire("replay", "--load", "broken.py", "sensors.csv")
    assert f"('division by zero'), at broken.py:{line}\n" in result.stderr


def test_every_bad_line_is_reported_to_a_pipe(tmp_path):
    result = replayed_beats(tmp_path, [("a", "soon")] * 250)
    *reports, summary = result.stderr.splitlines()
    assert [int(line.split(":")[1]) for line in reports] == [*range(1, 251)]
    assert "250 refused" in summary


def test_a_terminal_shows_a_repeated_fault_a_few_times_so_that_it_hides_no_other(
    capsys, monkeypatch
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    report = RefusalReport()
    for line in range(1, 252):
        report("beats", line, Refusal("time" if line <= 250 else "k", "a value", "nothing"))
    reports = capsys.readouterr().err.splitlines()
    assert [int(line.split(":")[1]) for line in reports] == [*range(1, 11), 100, 251]
    assert "100 like this so far" in reports[-2]


def drafted_from(folder, header, rows):
    (folder / "sample.csv").write_text("\n".join([header, *rows]))
    assert crosswire("rules", "new", "sample.csv", "-o", "draft.toml").exit_code == 0
    assert crosswire("rules", "test", "draft.toml").exit_code == 0
    return tomllib.loads((folder / "draft.toml").read_text())["detectors"]["sample"]


def test_new_takes_a_number_that_has_a_name_for_the_key_and_no_position_for_a_measure(folder):
    rows = (
        f"{1_772_452_800 + n},B,{n % 37}.5,{n % 2},{n % 23},{3_670 + n % 20},"
        + (f"Tug {n % 20}" if n % 20 > 2 else "")
        for n in range(400)
    )
    detector = drafted_from(folder, "time,class,LAT,moored,knots,MMSI,vessel", rows)
    assert (detector["key"], list(detector["rules"])) == ("MMSI", ["knots_unusual", "silent"])


def test_new_drafts_no_silence_for_keys_that_come_and_go(folder):
    rows = [f"{1_772_452_800 + n},r{n // 2},{'ab'[n % 2] * (n < 40)}" for n in range(400)]
    detector = drafted_from(folder, "time,repo,rare", rows)
    assert detector["rules"] == {
        "busy": {"type": "count", "at_least": 3, "within": "1h", "quiet": "1d"}
    }


def test_new_drafts_a_silence_that_suits_the_slow_keys_too(folder):
    rows = [f"{1_772_452_800 + n},{'slow' if n % 300 == 0 else 'fast'}" for n in range(901)]
    assert drafted_from(folder, "time,station", rows)["rules"]["silent"]["after"] == "10m"


def test_new_takes_no_part_of_a_date_for_a_measure_and_passes_over_gaps_in_one(folder):
    rows = (
        f"{1_772_452_800 + 3_600 * n},Oslo,{n // 24 % 30},{n % 24},{n % 17 or 'NA'}"
        for n in range(800)
    )
    detector = drafted_from(folder, "time,station,day,hour,ozone", rows)
    assert list(detector["rules"]) == ["ozone_unusual", "silent"]


def test_new_takes_two_nights_for_a_habit_and_the_weekday_for_no_state(folder):
    rows = (
        f"{1_772_438_400 + 86_400 * day + 300 * n},till,{name}"
        for day, name in enumerate(["Monday", "Tuesday", "Wednesday"])
        for n in range(144)
    )
    rules = drafted_from(folder, "time,device,day", rows)["rules"]
    assert rules == {"silent": {"type": "silence", "after": "36h"}}


def test_new_drafts_no_rule_on_a_second_time_or_on_text_that_never_repeats(folder):
    rows = (f"2026-03-02 09:{10 + n},a,{1_772_400_000 + n * 7 % 5},c{n}f" for n in range(10))
    assert [*drafted_from(folder, "time,device,last_reported,commit", rows)["rules"]] == ["silent"]


def test_new_prefers_a_time_that_has_a_zone_to_a_local_date_and_clock(folder):
    rows = (f"2026-03-02,09:{n},2026-03-02T09:{n}:00+01:00,a" for n in range(10, 40))
    assert drafted_from(folder, "date,time,timestamp,device", rows)["time"] == "timestamp"


def test_new_takes_one_poll_of_many_stations_for_the_first_of_many(folder):
    rows = (f"{1_772_452_800 + n},{n},{n % 9 == 0},r{n % 4},{n * 7 % 13}" for n in range(300))
    detector = drafted_from(folder, "time,station_id,is_charging_station,region,bikes", rows)
    assert (detector["key"], [*detector["rules"]][-1]) == ("station_id", "silent")


@pytest.mark.parametrize(
    "other", ["{flag}", "We are at work on fault {n} and hope to have it mended soon"]
)
def test_new_prefers_a_key_with_a_few_gaps_to_a_flag_or_a_sentence(folder, other):
    rows = (
        f"{1_772_452_800 + n},{other.format(flag=n % 2 == 0, n=n % 30)},{'abc'[n % 3] * (n > 9)}"
        for n in range(100)
    )
    assert drafted_from(folder, "time,notice,plant", rows)["key"] == "plant"


@pytest.mark.parametrize(
    ("name", "step", "key"), [("sky", 86_400, []), ("sky", 60, "sky"), ("site", 86_400, "site")]
)
def test_new_takes_a_daily_series_for_one_whatever_its_weather(folder, name, step, key):
    rows = (f"{1_772_452_800 + step * n},{'abc'[n * n % 7 % 3]}" for n in range(60))
    assert drafted_from(folder, f"time,{name}", rows)["key"] == key
    assert ("could be the key: sky" in (folder / "draft.toml").read_text()) == (not key)


def test_new_drafts_no_silence_for_a_list_of_stations_with_their_opening_dates(folder):
    rows = (f"{1_700_000_000 + 400_000 * n},{n}" for n in range(50))
    assert [*drafted_from(folder, "date,station_id", rows)["rules"]] == ["busy"]


def test_new_takes_no_text_that_hardly_repeats_for_the_key(folder):
    rows = (f"{1_772_452_800 + n},Story {n or 1}" for n in range(60))
    assert drafted_from(folder, "time,title", rows)["key"] == []


def test_new_takes_a_column_of_numbers_with_one_stray_text_for_a_measure(folder):
    rows = (f"{1_772_452_800 + n},{n % 7 if n != 40 else '?'}" for n in range(100))
    detector = drafted_from(folder, "time,level", rows)
    assert (detector["key"], [*detector["rules"]]) == ([], ["level_unusual", "silent"])


def test_new_keeps_a_key_whose_codes_are_nearly_all_numbers(folder):
    rows = (f"{1_772_452_800 + n},{n % 7 if n != 40 else 'C4'}" for n in range(100))
    assert drafted_from(folder, "time,InvoiceNo", rows)["key"] == "InvoiceNo"


def test_new_reads_decimal_commas_between_semicolons(folder):
    rows = (f"{1_772_452_800 + n};{n % 7},5" for n in range(100))
    detector = drafted_from(folder, "time;level", rows)
    assert (detector["key"], [*detector["rules"]]) == ([], ["level_unusual", "silent"])
    assert replayed("--rules", "draft.toml", "sample.csv") == []


def test_explain_gives_a_rules_latest_values_one_line_and_the_nearest_key_in_any_case(folder):
    rule = 'rules.r = { type = "threshold", field = "v", above = 99 }'
    (folder / "d.toml").write_text(f'[detectors.d]\nkey = "k"\n{rule}')
    rows = (f"{1_772_452_800 + n},{'OSL' if n else 'bergen'},{n}\n" for n in range(41))
    (folder / "d.csv").write_text("time,k,v\n" + "".join(rows))
    shown = crosswire("explain", "OSL", "d.csv", "--rules=d.toml", "--only=d.csv:42").stdout
    assert "values: …, 32, 33, 34, 35, 36, 37, 38, 39\n" in shown
    assert 'nearest is "OSL"' in crosswire("explain", "osle", "d.csv", "--rules=d.toml").stderr


def test_new_takes_no_single_outage_for_a_habit(folder):
    rows = (f"{1_772_452_800 + 60 * n + 600_000 * (n > 9)},pump" for n in range(60))
    assert drafted_from(folder, "time,device", rows)["rules"]["silent"]["after"] == "10m"


def test_new_drafts_no_silence_for_keys_that_end_after_several_events(folder):
    rows = (f"{1_772_452_800 + 900 * n + at},t{n}" for n in range(50) for at in (0, 5, 9, 4_000))
    assert list(drafted_from(folder, "time,order", rows)["rules"]) == ["busy"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [("NA,NA,3,NA,4", [(3, 4)]), ("NA,FR,NA", [("NA", "FR"), ("FR", "NA")]), ("NA,NA", [])],
)
def test_na_is_a_gap_among_numbers_and_a_name_among_names(folder, cells, expected):
    rules = 'rules.r = { type = "change", field = "v", include = ["w"] }'
    (folder / "d.toml").write_text(f'[detectors.d]\nkey = "k"\nid = "id"\n{rules}')
    rows = (f"{1_772_452_800 + n},a,NULL,{v},NA\n" for n, v in enumerate(cells.split(",")))
    (folder / "d.csv").write_text("time,k,id,v,w\n" + "".join(rows))
    result = crosswire("replay", "--rules", "d.toml", "--stream", "d", "--json", "d.csv")
    details = [json.loads(line)["detail"] for line in result.stdout.splitlines()]
    assert [(each["previous"], each["value"]) for each in details] == expected
    assert "0 refused, 0 duplicate" in result.stderr


def test_replay_speaks_of_no_other_keys_when_the_only_one_pauses(tmp_path):
    times = [*range(30), 90 * 86_400]
    result = replayed_beats(tmp_path, [("a", 1_700_000_000 + at) for at in times])
    assert (result.exit_code, "far ahead" in result.stderr) == (0, False)


def test_a_detector_with_no_key_reads_a_tables_numbers_as_any_other_does(folder):
    rules = 'rules.r = { type = "threshold", field = "v", above = 2 }'
    (folder / "d.toml").write_text(f"[detectors.d]\nkey = []\n{rules}")
    (folder / "d.csv").write_text("time;v\n2026-03-02;1,5\n2026-03-03;NA\n2026-03-04;2,5\n")
    result = crosswire("replay", "--rules", "d.toml", "--stream", "d", "d.csv")
    assert (result.exit_code, "v is 2.5, above 2." in result.stdout) == (0, True)


def drafted_from_json(folder, records):
    """Return the draft's detector, and what `replay` then prints for the same records."""
    (folder / "sample.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert crosswire("rules", "new", "sample.jsonl", "-o", "draft.toml").exit_code == 0
    assert crosswire("rules", "test", "draft.toml").exit_code == 0
    result = crosswire("replay", "--rules", "draft.toml", "sample.jsonl")
    assert "0 refused, 0 duplicate" in result.stderr
    return tomllib.loads((folder / "draft.toml").read_text())["detectors"]["sample"], result.stdout


@pytest.mark.parametrize("numbers", [range(200), range(200, 0, -1)])
def test_new_drafts_no_rule_on_a_row_counter_in_a_table_with_no_time(folder, numbers):
    detector = drafted_from(folder, "row,weight", (f"{n},{n % 7}.5" for n in numbers))
    assert list(detector["rules"]) == ["weight_unusual", "silent"]


def test_new_takes_no_code_or_total_that_was_reset_for_a_measure(folder):
    rows = (
        f"{1_772_452_800 + n},{n % 150},{8_000 + n % 9},{200 + n % 4},{n % 7}.5,{n % 5}.5"
        for n in range(200)
    )
    detector = drafted_from(folder, "time,served,srcPort,http_status,amount_paid,bid", rows)
    assert list(detector["rules"]) == ["amount_paid_unusual", "bid_unusual", "silent"]


def test_new_finds_a_time_whose_name_says_nothing(folder):
    ticks = ({"s": "ab"[n % 2], "E": 1_772_452_800_000 + n, "q": n % 7} for n in range(50))
    detector, _ = drafted_from_json(folder, ticks)
    assert (detector["time"], list(detector["rules"])) == ("E", ["q_unusual", "silent"])


def test_new_reads_all_of_a_columns_dates_in_one_order(folder):
    rows = (f"3/{day}/2026,pump" for day in range(1, 20))
    assert drafted_from(folder, "date,device", rows)["rules"]["silent"]["after"] == "7d"


def test_new_takes_an_order_for_the_event_and_not_its_lines(folder):
    orders = (
        {"customer": f"c{n % 3}", "placed_at": f"2026-03-02 09:{n}", "lines": [{"sku": "a"}]}
        for n in range(10, 40)
    )
    detector, _ = drafted_from_json(folder, orders)
    assert (detector["key"], detector["time"]) == ("customer", "placed_at")


@pytest.mark.parametrize("id", ["id", "licence_id"])
@pytest.mark.parametrize("is_flattened", [False, True])
def test_new_takes_a_changed_rows_id_for_the_key_so_that_no_update_is_a_repeat(
    folder, is_flattened, id
):
    def change(n, plan):
        row = {id: n % 200, "plan": plan, "created_at": 1_700_000_000 + n % 200}
        at = 1_772_452_800_000 + n // 100
        if is_flattened:
            return row | {"__op": "r", "__ts_ms": at}
        return {"before": None, "after": row, "op": "r", "ts_ms": at}

    changes = [*(change(n, "free") for n in range(200)), change(207, "paid")]
    detector, printed = drafted_from_json(folder, changes)
    assert detector["time"].endswith("ts_ms")
    assert re.findall(r"sample/(\d+) .* went from free to paid", printed) == ["7"]


@pytest.mark.parametrize("form", ["plain", "connect", "flattened"])
@pytest.mark.parametrize("has_undated_snapshot", [False, True])
def test_new_takes_the_time_of_a_change_and_not_that_of_its_reading(
    folder, form, has_undated_snapshot
):
    def change(n):
        changed = 0 if has_undated_snapshot and not n else 1_772_452_800_000 + 60_000 * (n // 3)
        row, read = {"id": n % 3, "plan": "ab"[n == 59]}, 1_772_460_000_000 + n
        if form == "flattened":
            return row | {"__op": "u", "__ts_ms": read, "__source_ts_ms": changed}
        plain = {"after": row, "op": "u", "ts_ms": read, "source": {"ts_ms": changed, "db": "x"}}
        return plain if form == "plain" else {"schema": {}, "payload": plain}

    _, printed = drafted_from_json(folder, map(change, range(60)))
    assert printed.startswith("2026-03-02 14:00" if has_undated_snapshot else "2026-03-02 12:19")


@pytest.mark.parametrize(("name", "key"), [("id", "after.id"), ("sku", "after.sku")])
def test_new_takes_no_foreign_key_or_word_that_ends_in_id_for_a_rows_id(folder, name, key):
    other = "customer_id" if name == "id" else "paid"
    changes = (
        {"op": "u", "after": {other: n % 2, name: f"r{n % 20}"}, "ts_ms": 1_772_452_800_000 + n}
        for n in range(60)
    )
    assert drafted_from_json(folder, changes)[0]["key"] == key


def test_a_table_in_another_code_page_gets_advice_that_its_command_can_follow(folder):
    (folder / "t.csv").write_text("time,title\n2026-03-02,Нефть дорожает", encoding="cp1251")
    assert "--encoding, such as windows-1251" in crosswire("replay", "t.csv").stderr
    assert "--encoding, such as windows-1251" in crosswire("rules", "new", "t.csv").stderr
    named = crosswire("rules", "new", "t.csv", "--encoding", "windows-1251")
    assert (named.stderr, "Нефть дорожает" in named.stdout) == ("", True)


def test_new_takes_no_id_that_different_events_share(folder):
    rows = (f"{1_772_452_800 + n},{n or 1}" for n in range(50))
    assert "id" not in drafted_from(folder, "time,id", rows)


def test_new_takes_the_time_and_id_of_a_cloud_event(folder):
    events = (
        {"specversion": "1.0", "id": f"e{n}", "time": 1_772_452_800 + n, "data": {"host": "a"}}
        for n in range(9)
    )
    detector, _ = drafted_from_json(folder, events)
    assert (detector["key"], detector["time"], detector["id"]) == ("host", "time", "id")


def test_new_takes_no_serial_number_for_the_key(folder):
    rows = (f"{1_772_452_800 + n},{n},{n % 7}" for n in range(200))
    assert drafted_from(folder, "time,build_id,seconds_taken", rows)["key"] == []


def test_new_prefers_a_vehicle_to_its_trips_and_drafts_no_silence_for_trips(folder):
    rows = [f"{1_772_452_800 + 60 * n},{n // 30},{n // 30 % 2}" for n in range(900)]
    assert drafted_from(folder, "time,trip_id,vehicle_id", rows)["key"] == "vehicle_id"
    by_trip = crosswire("rules", "new", "sample.csv", "--key", "trip_id").stdout
    assert list(tomllib.loads(by_trip)["detectors"]["sample"]["rules"]) == ["busy"]


def test_a_drafts_advice_passes_over_the_records_that_have_no_key(folder):
    records = [{"time": 1_772_452_800 + n} | ({"host": "a"} if n else {}) for n in range(50)]
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    draft = crosswire("rules", "new", "log.jsonl").stdout
    (folder / "d.toml").write_text(draft)
    assert "log.jsonl:1: host: " in crosswire("replay", "--rules", "d.toml", "log.jsonl").stderr
    [advice] = re.findall("# (where = .*)", draft)
    (folder / "d.toml").write_text(draft.replace("after = ", f"{advice}\nafter = "))
    result = crosswire("replay", "--rules", "d.toml", "log.jsonl")
    assert (result.exit_code, "1 ignored" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    "content",
    [
        "time,user,text,likes\n2026-03-02,ann,Hello,9",
        '{"time": "2026-03-02", "user": "ann", "text": "Hello", "likes": 9}',
    ],
)
def test_a_field_that_the_rules_name_takes_a_users_record_from_finance(folder, content):
    rule = 'rules.r = { type = "threshold", field = "likes", above = 2 }'
    (folder / "d.toml").write_text(f'[detectors.d]\nkey = "user"\n{rule}')
    (folder / "posts").write_text(content)
    assert [alert["key"] for alert in replayed("--rules", "d.toml", "posts")] == ["ann"]
    (folder / "posts").write_text(content.replace("likes", "id"))
    assert "--stream" in crosswire("replay", "--rules", "d.toml", "posts").stderr


def test_a_reason_writes_a_small_price_in_full(folder):
    (folder / "d.toml").write_text(
        '[detectors.d]\nkey = []\nrules.r = { type = "change", field = "price" }'
    )
    (folder / "d.csv").write_text("time,price\n2026-03-02,0.00001305\n2026-03-03,0.000014")
    [alert] = replayed("--rules", "d.toml", "d.csv")
    assert alert["reason"] == "price went from 0.00001305 to 0.000014."


def test_new_takes_no_column_that_is_mostly_gaps_for_the_key(folder):
    rows = (f"{1_772_452_800 + n},{'NA' if n % 4 else f'p{n}'},g{n // 20}" for n in range(80))
    assert drafted_from(folder, "time,scorer_id,game", rows)["key"] == "game"


def test_a_table_that_lacks_the_only_detectors_key_is_refused_by_that_name(folder):
    (folder / "d.csv").write_text("time,probe,value\n2026-03-02,a,1")
    result = crosswire("replay", "--rules", "sensors.toml", "d.csv")
    assert "a column for sensor (name it with --map sensor=COLUMN)" in result.stderr


BY_TWO_KEYS = """
[detectors.by_card]
topic = "payments"
key = "card"
time = "ts"
rules.busy = { type = "count", at_least = 2, within = "1h" }

[detectors.by_shop]
topic = "%s"
key = "shop"
time = "ts"
rules.busy = { type = "count", at_least = 2, within = "1h" }
"""
PAYMENTS = [
    {"ts": "2026-03-02 09:00", "card": "c1", "shop": "s1"},
    {"ts": "2026-03-02 09:10", "card": "c1", "shop": "s2"},
    {"ts": "2026-03-02 09:20", "card": "c2", "shop": "s2"},
]


@pytest.mark.parametrize(
    "lines",
    [
        [json.dumps(each) for each in PAYMENTS],
        [",".join(PAYMENTS[0]), *(",".join(each.values()) for each in PAYMENTS)],
    ],
)
def test_detectors_that_read_one_topic_each_get_a_files_records(folder, lines):
    (folder / "payments").write_text("\n".join(lines))
    (folder / "d.toml").write_text(BY_TWO_KEYS % "payments")
    together = replayed("--rules", "d.toml", "payments")
    assert [(each["detector"], each["key"]) for each in together] == [
        ("by_card", "c1"),
        ("by_shop", "s2"),
    ]
    for alert in together:
        assert replayed("--rules", "d.toml", "--stream", alert["detector"], "payments") == [alert]

    (folder / "d.toml").write_text(BY_TWO_KEYS % "refunds")
    refused = crosswire("replay", "--rules", "d.toml", "payments").stderr
    assert "--stream" in refused
    assert "give them the same `topic`" in refused


def test_the_engine_feeds_each_detector_that_reads_the_topic():
    engine = Engine(tomllib.loads(BY_TWO_KEYS % "payments"))
    assert [alert["key"] for each in PAYMENTS for alert in engine.feed(each)] == ["c1", "s2"]


def on_one_topic(**detectors):
    """Rules for detectors that are given as a key, a time and a rule."""
    return "".join(
        f'[detectors.{name}]\ntopic = "t"\nkey = {json.dumps(key)}\ntime = "{time}"\n'
        f"rules.r = {{ {rule} }}\n"
        for name, (key, time, rule) in detectors.items()
    )


TWICE = 'type = "count", at_least = 2, within = "1h"'
ROW = {"n": 1, "customer": "ann"}
CHANGES = [
    {"op": op, "before": before, "after": after, "ts_ms": 1_772_452_800_000 + n}
    for n, (op, before, after) in enumerate([("u", ROW, ROW), ("u", ROW, ROW), ("d", ROW, None)])
]
SHARED_TOPICS = {
    "a detector with no key": (
        on_one_topic(a=("card", "ts", TWICE), b=([], "ts", f"{TWICE}, where.fee.exists = false")),
        PAYMENTS[:2],
    ),
    "a record that one ignores": (
        on_one_topic(a=("card", "ts", TWICE), b=("shop", "ts", f'{TWICE}, where.via = "till"')),
        [each | {"via": "till"} for each in PAYMENTS[1:]]
        + [PAYMENTS[2] | {"via": "web", "shop": {"url": "x", "ssl": True}}],
    ),
    "keys inside and outside an envelope": (
        on_one_topic(a=("customer", "time", TWICE), b=("after.n", "ts_ms", TWICE)),
        CHANGES,
    ),
    "deletes that one wants": (
        on_one_topic(
            a=("customer", "time", TWICE), b=("before.n", "ts_ms", TWICE.replace("2", "3"))
        ),
        CHANGES,
    ),
    "a key that is finance's too": (
        on_one_topic(a=("user", "ts", f"{TWICE}, where.likes = 9"), b=("shop", "ts", TWICE)),
        [each | {"user": "ann", "text": "Hello", "likes": 9} for each in PAYMENTS[1:]],
    ),
}


@pytest.mark.parametrize(("rules", "records"), SHARED_TOPICS.values(), ids=SHARED_TOPICS)
def test_detectors_that_share_a_topic_raise_together_what_each_does_alone(folder, rules, records):
    engine, alone = Engine(tomllib.loads(rules)), Engine(tomllib.loads(rules))
    expected = []
    for name, record in product("ab", records):
        with suppress(Refusal):  # a worker goes on after a dead letter
            expected += alone.feed(record, name)
    assert [each["detector"] for each in expected] == ["a", "b"]
    by_detector = partial(sorted, key=itemgetter("detector"))
    assert by_detector(alert for each in records for alert in engine.feed(each)) == expected

    lines = list(map(json.dumps, records))
    (folder / "records").write_text("\n".join(lines))
    test = f"[[test]]\nname = 'n'\nevents = {lines}\nalerts = [{{type = 'r'}}, {{type = 'r'}}]"
    (folder / "d.toml").write_text(rules + test)
    assert by_detector(replayed("--rules", "d.toml", "records")) == expected
    assert crosswire("rules", "test", "d.toml").exit_code == 0


def test_a_map_for_one_detectors_key_takes_no_record_from_another(folder):
    (folder / "d.toml").write_text(BY_TWO_KEYS % "payments")
    (folder / "p").write_text("\n".join(map(json.dumps, PAYMENTS)).replace("card", "pan"))
    alerts = replayed("--rules", "d.toml", "--map", "card=pan", "p")
    assert [each["key"] for each in alerts] == ["c1", "s2"]


@pytest.mark.parametrize("key", ["id", "after.id"])
@pytest.mark.parametrize(("time", "hour"), [("source.ts_ms", "T12"), ("ts_ms", "T14")])
def test_a_changes_time_and_source_can_be_named_however_its_key_is(key, time, hour):
    rule = 'type = "match", where."source.table" = "plans"'
    source = {"table": "plans", "ts_ms": 1_772_452_800_000}
    change = {"op": "u", "after": {"id": 7}, "source": source, "ts_ms": 1_772_460_000_000}
    [alert] = Engine(tomllib.loads(on_one_topic(a=(key, time, rule)))).feed(change)
    assert (alert["key"], hour in alert["time"]) == ("7", True)


def test_a_field_of_finances_own_takes_no_event_from_it():
    rules = on_one_topic(a=("user", "time", 'type = "change", field = "text"'))
    with pytest.raises(Refusal, match="one stream's fields"):
        Engine(tomllib.loads(rules)).feed({"time": "2026-03-02", "user": "ann", "text": "Hello"})


def test_diff_shows_the_alerts_of_a_detector_that_is_dropped_from_a_topic(folder):
    (folder / "old.toml").write_text(rules := BY_TWO_KEYS % "payments")
    (folder / "new.toml").write_text(rules.partition("[detectors.by_shop]")[0])
    (folder / "p").write_text("\n".join(map(json.dumps, PAYMENTS)))
    lost = json.loads(crosswire("rules", "diff", "old.toml", "new.toml", "p", "--json").stdout)
    assert (lost["change"], lost["alert"]["key"]) == ("lost", "s2")


def test_diff_reads_the_key_and_the_id_that_only_the_old_rules_name(folder):
    rule = f"rules.r = {{ {TWICE} }}"
    (folder / "old.toml").write_text(f'[detectors.d]\nkey = "card"\nid = "txn"\n{rule}')
    (folder / "new.toml").write_text(f'[detectors.d]\nkey = "shop"\n{rule}')
    rows = ["time,card,shop,txn", "2026-03-02,c1,s1,1", "2026-03-02,c1,s2,1", "2026-03-02,c1,s3,2"]
    (folder / "t.csv").write_text("\n".join(rows))
    lost = json.loads(crosswire("rules", "diff", "old.toml", "new.toml", "t.csv", "--json").stdout)
    assert (lost["change"], lost["alert"]["key"], lost["alert"]["cause"]) == ("lost", "c1", "2")


def test_diff_reads_a_column_that_only_the_old_rules_name(folder):
    detector = '[detectors.d]\nkey = "k"\nrules.r = { type = "threshold", field = "%s", above = 2 }'
    (folder / "old.toml").write_text(detector % "v")
    (folder / "new.toml").write_text(detector % "w")
    (folder / "t.csv").write_text("time,k,v,w\n2026-03-02,a,3,1")
    lost = json.loads(crosswire("rules", "diff", "old.toml", "new.toml", "t.csv", "--json").stdout)
    assert (lost["change"], lost["alert"]["reason"]) == ("lost", "v is 3, above 2.")
