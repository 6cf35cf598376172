"""Matches of a ghost-hunting game, played side by side by four players, one of whom lies."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count as numbers

_START = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
_EVENTS_A_SECOND = 100
_PLAYERS = ("red", "blue", "gold", "grey")
_ENTITIES = ("Phantom", "Revenant", "Mare", "Shade", "Wraith", "Banshee", "Poltergeist", "Demon")
_CATEGORIES = (  # speed and aggression from and to, then a prism's reading and an aura's
    ((0.5, 1.9), (0.0, 0.28), "blue-violet", "cold-blue"),
    ((2.0, 3.8), (0.35, 0.75), "square", "pale-green"),
    ((4.0, 6.0), (0.8, 1.0), "red-orange", "hot-red"),
    ((4.0, 6.0), (0.1, 0.55), "spiral", "deep-purple"),
)
_ENDED = '"kind":"match_ended"'


def events(
    count: int, keys: int, seed: int, *, every_event_alerts: bool = False
) -> Iterator[tuple[str, bytes]]:
    """(key, record) pairs. A key's match is followed by a new one under the same key."""
    chance = random.Random(seed)
    play = _eventful_match if every_event_alerts else _match
    # Keys draw on shared scripts, so that a million of them cost little more than ten.
    scripts = [list(play(chance)) for _ in range(min(500, count // 20 + 1))]
    places: dict[int, Iterator[str]] = {}
    for number in range(count):
        if number % _EVENTS_A_SECOND == 0:
            moment = datetime.fromtimestamp(_START + number // _EVENTS_A_SECOND, UTC)
            second = f"{moment:%Y-%m-%dT%H:%M:%S}"
        key = int(chance.random() * keys)
        fields = next(places[key], None) if key in places else None
        if fields is None:
            places[key] = iter(chance.choice(scripts))
            fields = next(places[key])
        time = f"{second}.{number % _EVENTS_A_SECOND:02}0Z"
        yield f"match-{key}", f'{{"match":"match-{key}","time":"{time}",{fields}}}'.encode()


def _match(chance: random.Random) -> Iterator[str]:
    """About one event in twenty raises an alert, early in a match as well as over all of it."""
    category = chance.randrange(len(_CATEGORIES))
    ids = numbers(1)
    if chance.random() < 0.04:  # an early reading, which the entity decides
        yield _evidence(next(ids), "red", "emf", "5")
    yield f'"kind":"match_started","entity":"{chance.choice(_ENTITIES)}"'
    for hunt in range(1, chance.randint(3, 5)):
        for _ in range(chance.randint(1, 4)):
            yield _reading(chance, next(ids), category)
        yield f'"kind":"hunt_started","hunt":"h{hunt}"'
        for _ in range(chance.randint(12, 48)):
            yield _observation(chance, hunt, category)
        yield f'"kind":"hunt_ended","hunt":"h{hunt}"'
        if chance.random() < 0.2:
            yield _observation(chance, hunt, category)
    yield _ENDED


def _eventful_match(chance: random.Random) -> Iterator[str]:
    """Once the entity is known, each reading gets a verdict and each hunt's end a notice."""
    yield '"kind":"hunt_ended","hunt":"h0"'
    yield _evidence(0, "red", "emf", "5")
    yield f'"kind":"match_started","entity":"{chance.choice(_ENTITIES)}"'
    for number in range(1, chance.randint(40, 80)):
        player = chance.choice(_PLAYERS)
        if number % 3 == 0:
            yield f'"kind":"hunt_ended","hunt":"h{number}"'
        elif number % 3 == 1:
            yield _evidence(number, player, "temperature", f"{chance.uniform(-9, 2):.1f}")
        else:
            yield _evidence(number, player, "emf", "5")
    yield _ENDED


def _reading(chance: random.Random, number: int, category: int) -> str:
    player, roll = chance.choice(_PLAYERS), chance.random()
    *_, prism, aura = chance.choice(_CATEGORIES) if player == "red" else _CATEGORIES[category]
    if roll < 0.2:
        return _evidence(number, player, "prism", f'"{prism}"')
    if roll < 0.3:
        return _evidence(number, player, "aura", f'"{aura}"')
    if roll < 0.65:
        return _evidence(number, player, "temperature", f"{chance.uniform(-1, 20):.1f}")
    return _evidence(number, player, "emf", str(chance.randint(0, 5)))


def _evidence(number: int, player: str, type: str, reading: str) -> str:
    return (
        f'"kind":"evidence","id":"e{number}","player":"{player}","type":"{type}",'
        f'"reading":{reading}'
    )


def _observation(chance: random.Random, hunt: int, category: int) -> str:
    witness = chance.choice(_PLAYERS)
    speed, aggression, *_ = _CATEGORIES[(category + 2) % 4 if witness == "red" else category]
    visibility = ',"visibility":"flickering"' if chance.random() < 0.2 else ""
    return (
        f'"kind":"observation","hunt":"h{hunt}","witness":"{witness}",'
        f'"speed":{chance.uniform(*speed):.1f},"aggression":{chance.uniform(*aggression):.2f}'
        f"{visibility}"
    )
