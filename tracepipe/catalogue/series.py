"""Sorts files into series of traces, logs and the rest."""

import re
from collections import defaultdict
from operator import attrgetter

import msgspec
from msgspec import Struct

from tracepipe.catalogue.copies import without_copies
from tracepipe.catalogue.file_names import (
    COUNTER_WORD,
    DEVICE_WORD,
    LOG_NAME,
    VARIANT_WORD,
    FileName,
    count_rounds,
    parse_folder,
    parse_name,
    trailing_number,
)
from tracepipe.catalogue.sniffing import Content, OtherTrace, sniff
from tracepipe.errors import TracepipeError, UnreadableError
from tracepipe.files.archives import ARCHIVE_NAME
from tracepipe.files.discovery import Inputs
from tracepipe.files.source import Source, read_text
from tracepipe.manifest import Manifest, Selection
from tracepipe.model import Finding, SkippedFile
from tracepipe.traces.formats import DEFAULT_FORMAT, format_of

_TRACE_WORD = re.compile(r"(?<![a-z])trace", re.I)
_UNREAD_PACKING = re.compile(r"\.(?:zip|7z|rar|lz4|lzma|lz|br|z|sz|gpg|enc)$", re.I)


class RoundFile(Struct, gc=False):
    """A file that may be a trace. If `certain`, its name says so, and failing to read it is a finding."""

    source: Source
    stem: str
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
    format: str = DEFAULT_FORMAT

    @property
    def selection(self) -> Selection | None:
        """Set in a bundle's folders only."""
        return self.manifest.selection if self.manifest else None

    @property
    def carried(self) -> tuple[Finding, ...]:
        """In a bundle, the findings that its traces cannot show."""
        return self.selection.carried if self.selection else ()


class Catalogue(Struct):
    """`unreadable` holds the logs and manifests that could not be opened, and whose loss must not pass in silence.

    `dead_links` are named like logs. Tools leave such links behind, so they may never have been a benchmark's.
    """

    label: str
    series: list[Series]
    texts: list[Source]
    results: list[Source]
    skipped: list[SkippedFile]
    unreadable: list[SkippedFile]
    dead_links: list[SkippedFile] = []


def build_catalogue(inputs: Inputs) -> Catalogue:
    sources, copies = without_copies(inputs.sources)
    catalogue = Catalogue(inputs.label, [], [], [], [*inputs.skipped, *copies], [])
    for each in inputs.closed:
        holds_rounds = ARCHIVE_NAME.search(each.path) or parse_folder(each.path)[0] != each.path
        (catalogue.unreadable if holds_rounds else catalogue.skipped).append(each)
    folders: dict[tuple[str, str], list[tuple[Source, FileName]]] = defaultdict(list)
    manifests: dict[str, Manifest] = {}
    for source in sorted(sources, key=attrgetter("path")):
        folder, _, file_name = source.path.rpartition("/")
        name = parse_name(file_name)
        content = Content.TRACE if name.is_round else _content(source, name, catalogue)
        if content is Content.TRACE:
            folders[folder, DEFAULT_FORMAT].append((source, name))
        elif isinstance(content, OtherTrace):
            folders[folder, content.format].append((source, name))
        elif content is Content.TEXT:
            catalogue.texts.append(source)
        elif content is Content.PYTEST_BENCHMARK:
            catalogue.results.append(source)
        elif content is Content.MANIFEST and (manifest := _read_manifest(source, catalogue)):
            manifests[folder] = manifest

    found: dict[object, Series] = {}
    for (folder, format_), files in folders.items():
        _add_folder(found, folder, format_, files, manifests.pop(folder, None))
    for series in found.values():
        series.files.sort(key=lambda file: (file.number or 0, len(file.timestamp), file.timestamp))
    catalogue.series = list(found.values())
    _keep_sizes_in_names(catalogue.series)
    for folder, manifest in manifests.items():  # a recording that wrote no round
        parent, rank, _ = parse_folder(folder)
        catalogue.series.append(Series(folder, parent, "", rank, False, [], manifest=manifest))
    return catalogue


def _content(source: Source, name: FileName, catalogue: Catalogue) -> Content | OtherTrace | None:
    unpacked = _UNREAD_PACKING.sub("", source.path)
    if unpacked != source.path and (LOG_NAME.search(unpacked) or parse_name(unpacked.rpartition("/")[2]).is_round):
        reason = "it is packed in a way that is not read; unpack it, or use gzip, zstd, xz or bzip2"
        catalogue.unreadable.append(SkippedFile(source.path, reason))
        return None
    try:
        content = sniff(source, name.is_json)
    except UnreadableError as error:
        if name.is_json and not source.is_dead_link:
            return Content.TRACE
        if not source.is_dead_link and (format_ := format_of(source.path, b"")):
            return OtherTrace(format_)
        file = SkippedFile(source.path, str(error))
        if not LOG_NAME.search(source.path):
            catalogue.skipped.append(file)
        else:
            (catalogue.dead_links if source.is_dead_link else catalogue.unreadable).append(file)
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
    found: dict[object, Series],
    directory: str,
    format_: str,
    files: list[tuple[Source, FileName]],
    manifest: Manifest | None,
) -> None:
    folder, folder_rank, folder_round = parse_folder(directory)
    # Other profilers number their runs, as in report1 and report2, and the code may have changed between those.
    may_be_bare = folder_round is None and format_ == DEFAULT_FORMAT
    bare_rounds = _bare_rounds([name for _, name in files if not name.is_round]) if may_be_bare else {}
    devices = _device_numbers({name.stem for _, name in files}) if folder_rank is None else {}
    for source, name in files:
        stem, number = name.stem, folder_round if name.round is None else name.round
        rank, is_bare = folder_rank if name.rank is None else name.rank, False
        if name.stem in devices and rank is None:
            stem, rank = devices[name.stem]
        elif is_bare := name.stem in bare_rounds and not name.is_round:
            stem, number = bare_rounds[name.stem]
        key = folder, stem, rank, name.is_tensorboard, format_
        if (series := found.get(key)) is None:
            series = found[key] = Series(
                directory, folder, stem, rank, name.is_tensorboard, [], is_bare, manifest, format_
            )
        is_numbered = number is not None and not is_bare
        certain = is_numbered or name.is_tensorboard or bool(_TRACE_WORD.search(source.path.rpartition("/")[2]))
        series.files.append(RoundFile(source, name.stem, number, name.timestamp, certain, name.is_temporary))


def _bare_rounds(names: list[FileName]) -> dict[str, tuple[str, int]]:
    """The stems whose trailing number may be a round, each split in two. Their content has the last word."""
    return {
        stem: split
        for start, alike in _by_start({name.stem for name in names}).items()
        if count_rounds(number for _, number in alike.values()) and not _are_variants(start, alike)
        for stem, split in alike.items()
    }


def _are_variants(start: str, alike: dict[str, tuple[str, int]]) -> bool:
    """As `gemm_v0`, or `attn_heads1` and `attn_heads2`: a number that is part of a word, and starts from 1."""
    first = min(alike, key=lambda stem: alike[stem][1])
    is_in_a_word = first == f"{start}1" and start[-1:].isalpha() and not COUNTER_WORD.search(start)
    return is_in_a_word or bool(VARIANT_WORD.search(start))


def _device_numbers(stems: set[str]) -> dict[str, tuple[str, int]]:
    """`trace_gpu0` and `trace_gpu1` are ranks of `trace`. Without a GPU 0, the numbers may count GPUs."""
    return {
        stem: (DEVICE_WORD.sub("", start), number)
        for start, alike in _by_start(stems).items()
        if DEVICE_WORD.search(start) and len(alike) > 1 and any(number == 0 for _, number in alike.values())
        for stem, (_, number) in alike.items()
    }


def _by_start(stems: set[str]) -> dict[str, dict[str, tuple[str, int]]]:
    """The stems that end in a number, each split in two, by what comes before the number."""
    groups: dict[str, dict[str, tuple[str, int]]] = defaultdict(dict)
    for stem in stems:
        if split := trailing_number(stem):
            groups[split[0]][stem] = split
    return groups


def _keep_sizes_in_names(all_series: list[Series]) -> None:
    """`lora_rank8` and `lora_rank64` are benchmarks of two sizes: processes would be numbered from 0 or run on."""
    namesakes = defaultdict(list)
    for series in all_series:
        if series.rank is not None and not (series.manifest or series.is_worker):
            namesakes[series.folder, series.stem].append(series)
    for group in namesakes.values():
        ranks = {each.rank or 0 for each in group}
        if len(ranks) > 1 and max(ranks) > 2 and all(rank.bit_count() == 1 for rank in ranks):
            for each in group:
                each.stem, each.rank = "_".join(filter(None, [each.stem, f"rank{each.rank}"])), None
