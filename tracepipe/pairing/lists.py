"""The result of pairing: one list of launches for each round, merged from all the logs that cover it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from tracepipe.logs.listing import Grid
from tracepipe.logs.reader import Section
from tracepipe.manifest import Selection
from tracepipe.names import aliases, spelling
from tracepipe.observing.observations import Counts, Launch, Observation, excess
from tracepipe.observing.recording import Recording
from tracepipe.pairing.coding import Reading, alphabet_of
from tracepipe.pairing.fitting import Fit
from tracepipe.traces.table import Role


class LaunchList(Struct, frozen=True, eq=False):
    """The launches that the logs list for a round. See `PairedLog` for keys, and `Reading` for the two flags."""

    keys: list[str]
    grids: Sequence[Grid]
    counts: Counts
    is_bounded: bool
    is_sure: bool


class PairedLog(Struct, frozen=True):
    """What a benchmark's logs list. `lists` gives each round's launches, by the round's index.

    A log may name a kernel less exactly than a trace does, so kernels are compared by key. `keys` maps every name to
    its key, which is the name that the log uses. `scope` holds the keys that are listed for any round.

    If `is_partial`, the log says that other kernels may run too. If `is_expected`, the user gave it with `--expect`, as
    everything that a round runs.
    """

    paths: list[str]
    keys: dict[str, str]
    recorded_names: frozenset[str]
    scope: frozenset[str]
    lists: dict[int, LaunchList]
    is_partial: bool
    is_expected: bool

    @property
    def is_foreign(self) -> bool:
        """Whether none of its kernels was recorded in any round."""
        return self.scope.isdisjoint(map(self.keys.__getitem__, self.recorded_names))

    def list_for(self, observation: Observation) -> LaunchList | None:
        return self.lists.get(observation.rounds[0])

    def identify(self, launch: Launch) -> str:
        return self.keys.get(launch.name, launch.name)

    def launches_for(self, observation: Observation) -> list[Launch]:
        """The launches listed for an observation. A key that means only one recorded kernel gets its full name."""
        listed, names = self.lists[observation.rounds[0]], defaultdict(list)
        for name, key in self.keys.items():
            if name in self.recorded_names:
                names[key].append(name)
        sizes = list(zip(listed.keys, listed.grids, strict=True))
        launches = {
            (key, grid): Launch(names[key][0] if len(names[key]) == 1 else key, None, _call_of(key), grid)
            for key, grid in set(sizes)
        }
        return list(map(launches.__getitem__, sizes))

    def recorded(self, observation: Observation) -> Counts:
        """An observation's counts by key."""
        counts: Counts = {}
        for name, count in observation.counts.items():
            counts[self.keys[name]] = counts.get(self.keys[name], 0) + count
        return counts

    def lacking(self, observation: Observation) -> Counts:
        """What is listed for an observation's rounds and was not recorded, by key."""
        listed = self.list_for(observation)
        return excess(listed.counts, self.recorded(observation)) if listed else {}


def paired_log(formats: list[list[Fit]], recording: Recording, selection: Selection | None) -> PairedLog | None:
    """Merges the fits of all formats. In a bundle, `selection` adds what its launch log has no fields for."""
    if not formats:
        return None
    selection = selection or Selection()
    sources: dict[Reading, tuple[Section, int]] = {}
    by_round: dict[int, list[Reading]] = defaultdict(list)
    for format_, fits in enumerate(formats):
        for each in fits:
            for index, reading in each.readings.items():
                sources.setdefault(reading, (each.section, format_))
                by_round[index].append(reading)
    names = {
        reading: list(map(alphabet_of(section).names.__getitem__, map(ord, reading.sequence)))
        for reading, (section, _) in sources.items()
    }
    recorded = recording.launch_names
    keys = _keys({name for each in names.values() for name in set(each)}, recorded)

    def joined(readings: tuple[Reading, ...], may_be_bounded: bool, may_be_sure: bool) -> LaunchList:
        """Joins a round's readings. If logs of two formats list the same kernel, only the first counts."""
        launches: list[str] = []
        grids: list[Grid] = []
        format_of_key: dict[str, int] = {}
        for reading in readings:
            own, format_ = list(map(keys.__getitem__, names[reading])), sources[reading][1]
            sizes = reading.grids or [()] * len(own)
            if repeated := {key for key in set(own) if format_of_key.setdefault(key, format_) != format_}:
                sizes = [grid for key, grid in zip(own, sizes, strict=True) if key not in repeated]
                own = [key for key in own if key not in repeated]
            launches += own
            grids += sizes
        is_bounded = may_be_bounded and all(reading.is_bounded for reading in readings)
        is_sure = may_be_sure and all(reading.is_sure for reading in readings)
        return LaunchList(launches, grids, Counter(launches), is_bounded, is_sure)

    unbounded, unsure, numbers = set(selection.unbounded_rounds), set(selection.unsure_rounds), recording.numbers
    parts = {at: (tuple(own), numbers[at] not in unbounded, numbers[at] not in unsure) for at, own in by_round.items()}
    lists = {each: joined(*each) for each in set(parts.values())}
    sections = [each.section for fits in formats for each in fits]
    return PairedLog(
        paths=list(dict.fromkeys(section.path for section in sections)),
        keys=keys,
        recorded_names=recorded,
        scope=frozenset(key for each in lists.values() for key in each.counts),
        lists={index: lists[each] for index, each in parts.items()},
        is_partial=any(section.partial for section in sections),
        is_expected=selection.is_expected or any(section.is_expected for section in sections),
    )


def _call_of(name: str) -> Role:
    return {"Memcpy": Role.COPY_LAUNCH, "Memset": Role.FILL_LAUNCH}.get(name.partition(" ")[0], Role.KERNEL_LAUNCH)


def _keys(logged: set[str], recorded: Iterable[str]) -> dict[str, str]:
    """Maps each logged and recorded name to its key: the least specific logged name that may mean that kernel."""
    spelled = {spelling(name): name for name in sorted(logged)}

    def key(name: str) -> str:
        for alias in aliases(name):
            if alias in spelled:
                return spelled[alias]
        return name

    return {name: key(name) for name in logged.union(recorded)}
