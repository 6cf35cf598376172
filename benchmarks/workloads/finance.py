"""People who keep an advisor's chatbot up to date, mostly by repeating what it knows."""

from collections.abc import Iterator
from datetime import UTC, datetime
from random import Random

_START = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
_SPAN = 300 * 86_400
_SHARE_THAT_CHANGES = 0.05
_EMPLOYMENT = ("employed", "self-employed", "employed", "unemployed")
_STEPS = (0.4, 0.65, 0.8, 0.9, 0.95, 1.05, 1.1, 1.1, 1.25, 1.5, 1.5, 2.0)


def events(
    count: int, keys: int, seed: int, *, every_event_alerts: bool = False
) -> Iterator[tuple[str, bytes]]:
    """A person's first event is a profile, which raises nothing. The rest have 1 to 3 facts."""
    random = Random(seed).random
    people: dict[int, list[int]] = {}
    gap = min(60.0, _SPAN / max(count, 1))
    for serial in range(count):
        number = int(random() * keys)
        person = people.get(number)
        if person is None:
            person = [30 + int(random() * 120), 5 + int(random() * 90), int(random() * 40), 0]
            people[number] = person
            facts = _profile(person)
        elif every_event_alerts or random() < _SHARE_THAT_CHANGES:
            facts = _change(person, random(), _STEPS[int(random() * len(_STEPS))])
        else:
            facts = _repeat(person, random())
        time = datetime.fromtimestamp(_START + int(serial * gap), UTC).isoformat()[:19]
        user = f"user-{number}"
        record = f'{{"user":"{user}","id":"e{serial}","time":"{time}Z","facts":{{{facts}}}}}'
        yield user, record.encode()


def _profile(person: list[int]) -> str:
    income, savings, debt, job = person
    return (
        f'"income":{income * 1000},"savings":{savings * 1000},"debt":{debt * 1000},'
        f'"employment":"{_EMPLOYMENT[job]}","marital_status":"single"'
    )


def _repeat(person: list[int], draw: float) -> str:
    income, savings, debt, job = person
    if draw < 0.35:
        return f'"income":{income * 1000}'
    if draw < 0.55:
        return f'"savings":"{savings}k"'
    if draw < 0.7:
        return f'"employment":"{_EMPLOYMENT[job]}","marital_status":"single"'
    if draw < 0.9:
        return f'"income":{income * 1000},"savings":{savings * 1000}'
    return f'"savings":{savings * 1000},"debt":{debt * 1000},"income":null'


def _change(person: list[int], draw: float, step: float) -> str:
    if draw < 0.1:
        person[3] = (person[3] + 1) % len(_EMPLOYMENT)
        return f'"employment":"{_EMPLOYMENT[person[3]]}"'
    index, field = (0, "income") if draw < 0.4 else (1, "savings") if draw < 0.8 else (2, "debt")
    thousands = max(5, min(int(person[index] * step), 900))
    person[index] = thousands + (thousands == person[index])
    return f'"{field}":{person[index] * 1000}'
