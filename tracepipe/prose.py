"""Numbers and lists as a message spells them."""

from collections.abc import Iterable, Sequence

_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "us"))


def time_unit(nanoseconds: float) -> tuple[float, str]:
    """The unit in which this time reads best, and the nanoseconds in it."""
    return next(((scale, unit) for scale, unit in _UNITS if abs(nanoseconds) >= scale), _UNITS[-1])


def duration(nanoseconds: float | None, signed: bool = False) -> str:
    """Such as `353.2 us`; a dash for no time."""
    if nanoseconds is None:
        return "-"
    scale, unit = time_unit(nanoseconds)
    value = nanoseconds / scale
    return f"{value:{'+' if signed else ''}.{2 if abs(value) < 10 else 1}f} {unit}"


def percent(share: float) -> str:
    """The size of a share, such as `14%` or `0.3%`."""
    size = abs(share) * 100
    return "under 0.1%" if size < 0.05 else f"{size:.{1 if size < 10 else 0}f}%"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as `1 round` or `1,200 rounds`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int = 3) -> str:
    """Such as `a, b, c and 4 more`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """Such as `round 3` or `rounds 1-4, 7 and 9`."""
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
    """The sentence for the files that a message has no room for, if there are any."""
    return f" {counted(number, 'more file has', 'more files have')} the same problem." if number > 0 else ""


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Control characters spelled out, so that a name cannot move a cursor, end a line or break XML."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
