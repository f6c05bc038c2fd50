"""Decides whether a log whose name has a round's number lists that round or the whole run, by its content."""

from collections import Counter, defaultdict

from msgspec import structs

from tracepipe.logs.reader import Section
from tracepipe.observing.observations import excess
from tracepipe.observing.recording import Recording
from tracepipe.pairing.coding import alphabet_of, spelled_round


def with_rounds_settled(sections: list[Section], recording: Recording) -> list[Section]:
    """Removes the round's number from the sections that turn out to list a whole run.

    Logs whose names differ only in the number are decided together: if one lists a single round, they all do.
    """
    named_alike: dict[str, list[Section]] = defaultdict(list)
    for section in sections:
        if section.round_hint is not None:
            named_alike[section.round_hint].append(section)
    whole_runs = {name for name, alike in named_alike.items() if _are_whole_runs(alike, recording)}
    return [structs.replace(each, round=None) if each.round_hint in whole_runs else each for each in sections]


def _are_whole_runs(sections: list[Section], recording: Recording) -> bool:
    numbers = {section.round for section in sections}
    if len(numbers) == 1 and (recording.is_renumbered or numbers.isdisjoint(recording.numbers)):
        return True
    return all(_holds_several_rounds(section, recording) for section in sections)


def _holds_several_rounds(section: Section, recording: Recording) -> bool:
    """Whether it lists enough launches for the two fullest rounds.

    If there is only one round, it is counted twice, because a whole run's log would also list its warm-up.
    """
    alphabet = alphabet_of(section)
    rounds = []
    for observation in recording.fullest:
        if launches := spelled_round(observation, alphabet).sequence:
            rounds += [launches] * min(2, len(observation.rounds))
    if not rounds:
        return False
    rounds.sort(key=len, reverse=True)
    two_rounds = rounds[0] + rounds[1 if len(rounds) > 1 else 0]
    return not excess(Counter(two_rounds), Counter(alphabet.sequence))
