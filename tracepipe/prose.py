"""Formats numbers, times and lists for messages."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "us"))


def time_unit(nanoseconds: float) -> tuple[float, str]:
    """Returns the length in nanoseconds and the name of the unit in which this time reads best."""
    for unit in _UNITS:
        if abs(nanoseconds) >= unit[0]:
            return unit
    return _UNITS[-1]


@lru_cache(1 << 12)
def duration(nanoseconds: float | None, signed: bool = False) -> str:
    """Formats a time, such as `353.2 us`. None becomes a dash."""
    if nanoseconds is None:
        return "-"
    scale, unit = time_unit(nanoseconds)
    value = nanoseconds / scale
    return f"{value:{'+' if signed else ''}.{2 if abs(value) < 10 else 1}f} {unit}"


def percent(share: float) -> str:
    """Formats a fraction as a percentage without a sign, such as `14%` or `0.3%`."""
    size = abs(share) * 100
    return "under 0.1%" if size < 0.05 else f"{size:.{1 if size < 10 else 0}f}%"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Formats a count with its noun, such as `1 round` or `1,200 rounds`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int = 3) -> str:
    """Joins at most `most` items and counts the rest, as in `a, b, c and 4 more`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """Formats numbers after their noun, such as `round 3` or `rounds 1-4, 7 and 9`."""
    ordered = sorted(set(numbers))
    runs: list[list[int]] = []
    for number in ordered:
        if runs and number == runs[-1][1] + 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    spans = [str(first) if first == last else f"{first}-{last}" for first, last in runs]
    if len(spans) > 8:
        return f"{len(ordered):,} {noun}s ({', '.join(spans[:6])}, ...)"
    return f"{noun}{'' if len(ordered) == 1 else 's'} {listed(spans, 8)}"


def more_files(number: int) -> str:
    """Returns a sentence that counts the files that a message has no room for, or "" if there are none."""
    return f" {counted(number, 'more file has', 'more files have')} the same problem." if number > 0 else ""


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Escapes control characters, so that a name cannot move the cursor, end a line or break XML."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
