"""Chooses, among the sections on offer, those that speak for a benchmark."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from tracepipe.logs.reader import Section
from tracepipe.matching.fitting import Expected, Fit, fit, script_of
from tracepipe.matching.offers import Offer
from tracepipe.matching.shapes import Counts, Shape

SectionId = tuple[str, int, str, int | None]


class LaunchList(Struct):
    """What the logs of one format expect, by round index. If `partial`, kernels that they do not list may run too."""

    lists: dict[int, Expected]
    paths: list[str]
    partial: bool


class Pairing(Struct):
    """`paired` also holds the sections that fit but add nothing, such as a copy of the same log."""

    launch_lists: list[LaunchList]
    paired: set[SectionId]


def section_id(section: Section) -> SectionId:
    return section.path, section.line, section.format, section.rank


def pair(offer: Offer, shapes: list[Shape], rank: int | None, numbers: Sequence[int]) -> Pairing:
    """`numbers` gives each round index its number."""
    pairing = Pairing([], set())
    if not shapes:
        return pairing
    tiers = [(offer.own, True)] if offer.own else []
    if offer.pools:
        names = list({entry.name for shape in shapes for entry in (*shape.tally, *shape.spilled) if entry.name})
        tiers += [(pool.sharing(names), False) for pool in offer.pools]
    formats: set[str] = set()
    for sections, is_own in tiers:
        by_format = defaultdict(list)
        for section in sections:
            by_format[section.format].append(section)
        for format_, candidates in by_format.items():
            fitting, chosen = _choose(candidates, shapes, rank, numbers, is_own and not pairing.launch_lists)
            pairing.paired.update(section_id(section) for section in (candidates if is_own else fitting))
            if chosen and format_ not in formats:
                formats.add(format_)
                pairing.launch_lists.append(_combined(chosen))
    return pairing


def _choose(
    sections: list[Section], shapes: list[Shape], rank: int | None, numbers: Sequence[int], is_own: bool
) -> tuple[list[Section], list[Fit]]:
    """The sections that fit, and the fits to use. If `is_own`, the best is used however badly it fits."""
    of_rank = [section for section in sections if rank is None or section.rank in (rank, None)]
    if any(section.round is not None for section in of_rank):
        fits = _fits_by_round(of_rank, shapes, numbers)
        seen, size = sum(each.seen for each in fits), sum(each.size for each in fits)
        best = max((each.is_plausible for each in fits), default=False)
        return (of_rank, fits) if is_own or best or (seen and 2 * seen >= size) else ([], [])

    are_graphs = sum(section.exact for section in of_rank) > 1
    fits = [fit(section, shapes, {} if are_graphs and section.exact else None) for section in of_rank or sections]
    if not of_rank:  # a launcher's label may be the local rank, but another rank's list must not raise an alarm
        fits = [each for each in fits if not each.misfit and each.section.round is None]

    def preference(each: Fit) -> tuple[bool, bool, float, int]:
        """Of several graphs, the most complete comes first; of other sections, the nearest."""
        distance = 1 - each.seen / each.size if are_graphs else each.misfit
        return not each.is_plausible, each.section.rank != rank, distance, -each.seen

    fits.sort(key=preference)
    plausible = [each for each in fits if each.is_plausible]
    chosen = fits[:1] if is_own and of_rank else plausible[:1]
    for each in fits[1:] if chosen else ():
        if addition := _addition(each, chosen, shapes):
            chosen.append(addition)
    return [each.section for each in plausible + chosen], chosen


def _addition(candidate: Fit, chosen: list[Fit], shapes: list[Shape]) -> Fit | None:
    """A further graph that ran in the same rounds, or another library's log."""
    section = candidate.section
    if not candidate.seen or section.rank != chosen[0].section.rank:
        return None
    names = {name for shape in shapes for name in shape.counts}
    scripts = [(script_of(each.section), Counter(next(iter(each.lists.values())).names)) for each in chosen]
    taken: Counts = dict.fromkeys(names, 0)
    for script, counts in scripts:
        for name in names:
            if code := script.code(name):
                taken[name] += counts[script.names[ord(code)]]
    own = [name for name in names if script_of(section).code(name)]
    if not section.exact:
        is_apart = section.title == chosen[0].section.title and not any(taken[name] for name in own)
        return candidate if candidate.is_plausible and is_apart else None
    rest = fit(section, shapes, taken)
    has_new_kernels = any(not taken[name] for name in own)
    return rest if rest.is_plausible and (has_new_kernels or rest.seen == rest.size) else None


def _fits_by_round(sections: list[Section], shapes: list[Shape], numbers: Sequence[int]) -> list[Fit]:
    """Each round with its own log. Of several with its number, it takes the nearest."""
    by_number = defaultdict(list)
    for section in sections:
        by_number[section.round].append(section)
    fits = []
    for shape in shapes:
        known: dict[object, Fit] = {}
        for index in shape.rounds:
            options = []
            for section in by_number.get(numbers[index], ()):
                if (content := (section.sequence, *section.names)) not in known:
                    known[content] = fit(section, [shape])
                options.append((known[content], section))
            if options:
                best, section = min(options, key=lambda option: option[0].misfit)
                fits.append(Fit(section, {index: best.lists[index]}, best.size, best.seen, best.misfit))
    return fits


def _combined(fits: list[Fit]) -> LaunchList:
    paths = list(dict.fromkeys(each.section.path for each in fits))
    partial = any(each.section.partial for each in fits)
    if len(fits) == 1:
        return LaunchList(fits[0].lists, paths, partial)
    parts: dict[int, list[Expected]] = defaultdict(list)
    for each in fits:
        for index, expected in each.lists.items():
            parts[index].append(expected)
    joined = {
        group: group[0] if len(group) == 1 else Expected([name for part in group for name in part.names], None)
        for group in map(tuple, parts.values())
    }
    return LaunchList({index: joined[tuple(group)] for index, group in parts.items()}, paths, partial)
