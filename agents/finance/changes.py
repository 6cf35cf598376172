"""What a stated value does to a known one, and what about that can be compared."""

from decimal import Decimal

import msgspec

from crosswire.agents.finance.amounts import Exact, as_exact, as_number
from crosswire.agents.finance.events import SOME, UNNAMED, Amount, Part, Parts, Shown, Value
from crosswire.schemas.events import fold


class Total(msgspec.Struct, gc=False):
    """A value as it is compared: a number, or failing that a word."""

    value: Exact | str
    currency: str = ""

    def shown(self) -> Shown:
        value = self.value
        if type(value) is int:
            return value
        return (value == SOME or value) if isinstance(value, str) else json_number(value)

    def __str__(self) -> str:
        value = self.value
        if isinstance(value, str):
            return value
        digits = f"{value:,}" if type(value) is int else f"{Decimal(as_number(value)):,f}"
        return f"{digits} {self.currency}" if self.currency else digits


class Change(msgspec.Struct, gc=False):
    field: str
    previous: Total
    current: Total
    new_parts: list[str]
    """Parts above 0 that are named for the first time beside earlier parts."""
    numbers: tuple[int, int] | None = None
    """The previous and the current number `in_one_unit`, if a percentage can be had from them."""
    skipped: bool = False
    """The field had been skipped, and `previous` is none."""
    is_yes_or_no: bool = False
    """It is between true and false, in a field that is not known to hold an amount."""
    bound: str = ""
    """See `Claim.bound`."""

    def currencies_differ(self) -> bool:
        return "" != self.previous.currency != self.current.currency != ""


def _change(field: str, previous: Total, current: Total, new_parts: list[str]) -> Change:
    change, before, after = (
        Change(field, previous, current, new_parts),
        previous.value,
        current.value,
    )
    if (
        before
        and not isinstance(before, str)
        and not isinstance(after, str)
        and not change.currencies_differ()
    ):
        change.numbers = in_one_unit(before, after)
    return change


def merge(known: Value | None, stated: Value) -> Value:
    """The value that stands after a statement."""
    if not known:
        return stated
    if isinstance(stated, Parts) and isinstance(known, Parts):
        parts = dict(known.by_name)
        for name, part in stated.by_name.items():
            parts[name] = _merge_single(parts.get(name, 0), part)
        return Parts(parts)
    if isinstance(stated, Parts):
        only_names = SOME in (values := set(stated.by_name.values())) and values <= {SOME, 0}
        return known if only_names and known != SOME else stated
    if isinstance(known, Parts):
        if stated == SOME:
            return known if total(known).value else SOME
        return stated
    return _merge_single(known, stated)


def _merge_single(known: Part, stated: Part) -> Part:
    if stated == SOME:
        return known or SOME
    if isinstance(known, Amount) and known.currency and stated:  # "88k" after "$80k" is dollars
        if isinstance(stated, int):
            return Amount(stated, known.currency)
        if isinstance(stated, Amount) and not stated.currency:
            return Amount(stated.number, known.currency)
    return stated


def total(value: Value) -> Total:
    if isinstance(value, (int, str)):
        return Total(value)
    if isinstance(value, Amount):
        return Total(as_exact(value.number), value.currency)
    sums: dict[str, Exact] = {}
    for part in map(total, value.by_name.values()):
        if not isinstance(part.value, str):
            sums[part.currency] = sums.get(part.currency, 0) + part.value
    if len(currencies := sorted(filter(None, sums))) > 1:
        return Total(
            " + ".join(str(Total(sums[each], each)) for each in sorted(sums) if sums[each])
        )
    number = sum(sums.values())
    return Total(number or (SOME if _has_unknown_part(value) else 0), "".join(currencies))


def compare(field: str, known: Value, standing: Value) -> Change | None:
    """None if the total is unchanged, or if this is its first number."""
    if type(known) is int and type(standing) is int and 0 != known != standing:  # the usual case
        return Change(field, Total(known), Total(standing), [], (known, standing))
    new_parts: list[str] = []
    if isinstance(known, str) and isinstance(standing, str) and fold(known) == fold(standing):
        return None
    if (
        isinstance(standing, Parts)
        and not isinstance(known, Parts)
        and standing.by_name.get(UNNAMED)
    ):
        known = Parts({UNNAMED: known})
    if isinstance(known, Parts) and isinstance(standing, Parts):
        before, after = known.by_name, standing.by_name
        new_parts = [name for name, part in after.items() if part and name not in before]
        # A part's first number is no change, so it counts on both sides.
        sized = {name: after[name] for name, part in before.items() if part == SOME and after[name]}
        previous, current = total(Parts(before | sized)), total(standing)
        if any(after[name] == SOME for name in new_parts) and previous.value == current.value:
            return _change(field, previous, Total(SOME), new_parts)
    else:
        previous, current = total(known), total(standing)
        if previous.value and current.value and any(map(_has_unknown_part, (known, standing))):
            return None
    if previous.value == SOME and current.value and not new_parts:
        return None
    change = _change(field, previous, current, new_parts)
    return change if previous.value != current.value or change.currencies_differ() else None


def in_one_unit(first: Exact | Decimal, second: Exact | Decimal) -> tuple[int, int]:
    """Whole numbers in the same ratio. They are many times quicker than fractions."""
    first_parts, first_unit = first.as_integer_ratio()
    second_parts, second_unit = second.as_integer_ratio()
    return first_parts * second_unit, second_parts * first_unit


def percent(previous: int, current: int) -> float:
    """The signed change to two decimals, with halves rounded away from zero."""
    size = previous if previous > 0 else -previous
    if current > previous:
        return ((current - previous) * 20_000 + size) // (2 * size) / 100
    return -(((previous - current) * 20_000 + size) // (2 * size)) / 100


def json_number(number: Exact) -> float:
    numerator, denominator = number.as_integer_ratio()
    return numerator if denominator == 1 else numerator / denominator


def _has_unknown_part(value: Value) -> bool:
    return isinstance(value, Parts) and SOME in value.by_name.values()
