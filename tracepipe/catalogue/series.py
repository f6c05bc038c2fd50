"""Sorts files into series of traces, logs and the rest."""

import re
from collections import defaultdict
from operator import attrgetter

import msgspec
from msgspec import Struct

from tracepipe.catalogue.file_names import FileName, count_rounds, parse_folder, parse_name, trailing_number
from tracepipe.catalogue.sniffing import Content, sniff
from tracepipe.errors import TracepipeError, UnreadableError
from tracepipe.files.discovery import Inputs
from tracepipe.files.source import Source, read_text
from tracepipe.manifest import Manifest, Selection
from tracepipe.model import Finding, SkippedFile

_COMPRESSION = re.compile(r"\.(gz|zstd?)$")
_LOG_NAME = re.compile(r"\.(log|dot|jsonl|ndjson)(\.gz|\.zstd?)?$", re.I)


class RoundFile(Struct, gc=False):
    """A file that may be a trace. If `certain`, its name says so, and failing to read it is a finding."""

    source: Source
    number: int | None
    timestamp: str
    certain: bool
    is_temporary: bool


class Series(Struct):
    """The files of one benchmark and worker, in order. Reading may show that they belong to several ranks.

    `folder` is their `directory` less any last parts that only name a rank or a round.
    """

    directory: str
    folder: str
    stem: str
    rank: int | None
    is_worker: bool
    files: list[RoundFile]
    bare_numbers: bool = False
    manifest: Manifest | None = None

    @property
    def selection(self) -> Selection | None:
        """Set in a bundle's folders only."""
        return self.manifest.selection if self.manifest else None

    @property
    def carried(self) -> tuple[Finding, ...]:
        """In a bundle, the findings that its traces cannot show."""
        return self.selection.carried if self.selection else ()


class Catalogue(Struct):
    """`unreadable` holds the logs and manifests that could not be opened, and whose loss must not pass in silence."""

    label: str
    series: list[Series]
    texts: list[Source]
    results: list[Source]
    skipped: list[SkippedFile]
    unreadable: list[SkippedFile]


def build_catalogue(inputs: Inputs) -> Catalogue:
    catalogue = Catalogue(inputs.label, [], [], [], list(inputs.skipped), [])
    folders: dict[str, list[tuple[Source, FileName]]] = defaultdict(list)
    manifests: dict[str, Manifest] = {}
    for source in sorted(inputs.sources, key=attrgetter("path")):
        folder, _, file_name = source.path.rpartition("/")
        name = parse_name(file_name)
        content = Content.TRACE if name.is_round else _content(source, name, catalogue)
        if content is Content.TRACE:
            folders[folder].append((source, name))
        elif content is Content.TEXT:
            catalogue.texts.append(source)
        elif content is Content.PYTEST_BENCHMARK:
            catalogue.results.append(source)
        elif content is Content.MANIFEST and (manifest := _read_manifest(source, catalogue)):
            manifests[folder] = manifest

    found: dict[object, Series] = {}
    for folder, files in folders.items():
        _add_folder(found, folder, files, manifests.pop(folder, None))
    for series in found.values():
        _put_in_order(series, catalogue.skipped)
    catalogue.series = list(found.values())
    _keep_sizes_in_names(catalogue.series)
    for folder, manifest in manifests.items():  # a recording that wrote no round
        parent, rank, _ = parse_folder(folder)
        catalogue.series.append(Series(folder, parent, "", rank, False, [], manifest=manifest))
    return catalogue


def _content(source: Source, name: FileName, catalogue: Catalogue) -> Content | None:
    try:
        content = sniff(source, name.is_json)
    except UnreadableError as error:
        if name.is_json:
            return Content.TRACE
        is_log = _LOG_NAME.search(source.path)
        (catalogue.unreadable if is_log else catalogue.skipped).append(SkippedFile(source.path, str(error)))
        return None
    if isinstance(content, str):
        catalogue.skipped.append(SkippedFile(source.path, content))
        return None
    return content


def _read_manifest(source: Source, catalogue: Catalogue) -> Manifest | None:
    try:
        return msgspec.json.decode(read_text(source), type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, TracepipeError):
        catalogue.unreadable.append(SkippedFile(source.path, "it is broken, or was written by a later tracepipe"))
        return None


def _add_folder(
    found: dict[object, Series], directory: str, files: list[tuple[Source, FileName]], manifest: Manifest | None
) -> None:
    folder, folder_rank, folder_round = parse_folder(directory)
    bare_rounds = _bare_rounds([name for _, name in files if not name.is_round]) if folder_round is None else {}
    for source, name in files:
        stem, number = name.stem, folder_round if name.round is None else name.round
        if is_bare := name.stem in bare_rounds and not name.is_round:
            stem, number = bare_rounds[name.stem]
        rank = folder_rank if name.rank is None else name.rank
        key = folder, stem, rank, name.is_tensorboard
        if (series := found.get(key)) is None:
            series = found[key] = Series(directory, folder, stem, rank, name.is_tensorboard, [], is_bare, manifest)
        certain = number is not None or name.is_tensorboard or "trace" in stem.lower()
        series.files.append(RoundFile(source, number, name.timestamp, certain, name.is_temporary))


def _bare_rounds(names: list[FileName]) -> dict[str, tuple[str, int]]:
    """The stems whose trailing number is a round, each split in two."""
    families: dict[str, dict[str, tuple[str, int]]] = defaultdict(dict)
    for name in names:
        if split := trailing_number(name.stem):
            families[split[0]][name.stem] = split
    return {
        stem: split
        for family in families.values()
        if count_rounds(number for _, number in family.values())
        for stem, split in family.items()
    }


def _keep_sizes_in_names(all_series: list[Series]) -> None:
    """`lora_rank8` and `lora_rank64` are benchmarks of two sizes: processes would be numbered from 0 or run on."""
    namesakes = defaultdict(list)
    for series in all_series:
        if series.rank is not None and not (series.manifest or series.is_worker):
            namesakes[series.folder, series.stem].append(series)
    for group in namesakes.values():
        if len(group) > 1 and all(each.rank and each.rank > 1 and each.rank.bit_count() == 1 for each in group):
            for each in group:
                each.stem, each.rank = "_".join(filter(None, [each.stem, f"rank{each.rank}"])), None


def _put_in_order(series: Series, skipped: list[SkippedFile]) -> None:
    """Sorts by number and time, and drops the compressed twins that `gzip -k` leaves."""
    if not all(file.source.path.endswith(".json") for file in series.files):
        paths = {file.source.path for file in series.files}
        twins = {path for path in paths if (plain := _COMPRESSION.sub("", path)) != path and plain in paths}
        skipped += [SkippedFile(path, "the uncompressed file beside it is read instead") for path in twins]
        series.files = [file for file in series.files if file.source.path not in twins]
    series.files.sort(key=lambda file: (file.number or 0, len(file.timestamp), file.timestamp))
