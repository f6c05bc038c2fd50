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
    look_like_rounds,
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
    """A file that may be a trace. If `certain`, its name says that it is one, so failing to read it is a finding."""

    source: Source
    stem: str
    number: int | None
    timestamp: str
    certain: bool
    is_temporary: bool


class Series(Struct):
    """The trace files of one benchmark and worker, in order. Reading may show that they belong to several ranks."""

    directory: str
    """The folder that holds the first of the files."""
    folder: str
    """The `directory` without any last parts that only name a rank or a round."""
    stem: str
    """What the files' names have in common, without suffixes, round, rank and timestamp."""
    rank: int | None
    is_worker: bool
    """Whether the files have TensorBoard's names (`*.pt.trace.json`), whose stem names a worker."""
    files: list[RoundFile]
    bare_numbers: bool = False
    """Whether the numbers come from names like `model_1`, which may be rounds or separate benchmarks."""
    manifest: Manifest | None = None
    format: str = DEFAULT_FORMAT

    @property
    def selection(self) -> Selection | None:
        """What a bundle stored about this series, or None if it is not from a bundle."""
        return self.manifest.selection if self.manifest else None

    @property
    def carried(self) -> tuple[Finding, ...]:
        """The findings that a bundle stored because its traces alone cannot show them."""
        return self.selection.carried if self.selection else ()


class Catalogue(Struct):
    """The input files, sorted by what they are."""

    label: str
    """The benchmark name for rounds that lie at the top of the input."""
    series: list[Series]
    texts: list[Source]
    """The text files, which may be logs of launches."""
    results: list[Source]
    """The results files of pytest-benchmark."""
    skipped: list[SkippedFile]
    unreadable: list[SkippedFile]
    """The files that matter but could not be read, such as logs and manifests. They are reported as an error."""
    dead_links: list[SkippedFile] = []
    """The broken links that are named like logs. They only get a warning, as tools often leave such links behind."""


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
    """Returns the kind of a file. If the file is of no use, notes the reason in the catalogue and returns None."""
    unpacked = _UNREAD_PACKING.sub("", source.path)
    if unpacked != source.path and (LOG_NAME.search(unpacked) or parse_name(unpacked.rpartition("/")[2]).is_round):
        reason = "it is packed in a format that tracepipe cannot read; unpack it, or use gzip, zstd, xz or bzip2"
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
    """Splits each stem whose trailing number may be a round into its start and that number.

    The files' content later decides whether they really are rounds.
    """
    return {
        stem: split
        for start, alike in _by_start({name.stem for name in names}).items()
        if look_like_rounds(number for _, number in alike.values()) and not _are_variants(start, alike)
        for stem, split in alike.items()
    }


def _are_variants(start: str, alike: dict[str, tuple[str, int]]) -> bool:
    """Whether the numbers name variants and not rounds.

    They do after a word like the `v` of `gemm_v0`, or if they are joined to a word and start from 1, as in
    `attn_heads1` and `attn_heads2`.
    """
    first = min(alike, key=lambda stem: alike[stem][1])
    is_in_a_word = first == f"{start}1" and start[-1:].isalpha() and not COUNTER_WORD.search(start)
    return is_in_a_word or bool(VARIANT_WORD.search(start))


def _device_numbers(stems: set[str]) -> dict[str, tuple[str, int]]:
    """Splits stems like `trace_gpu0` and `trace_gpu1` into the stem `trace` and a rank.

    If there is no GPU 0, the numbers may say how many GPUs were used, so those stems are left alone.
    """
    return {
        stem: (DEVICE_WORD.sub("", start), number)
        for start, alike in _by_start(stems).items()
        if DEVICE_WORD.search(start) and len(alike) > 1 and any(number == 0 for _, number in alike.values())
        for stem, (_, number) in alike.items()
    }


def _by_start(stems: set[str]) -> dict[str, dict[str, tuple[str, int]]]:
    """Groups the stems that end in a number by what comes before it. Each stem maps to its start and its number."""
    groups: dict[str, dict[str, tuple[str, int]]] = defaultdict(dict)
    for stem in stems:
        if split := trailing_number(stem):
            groups[split[0]][stem] = split
    return groups


def _keep_sizes_in_names(all_series: list[Series]) -> None:
    """Turns series like `lora_rank8` and `lora_rank64` into separate benchmarks without a rank.

    Numbers that are all powers of two are sizes, since the ranks of processes would start at 0 or be consecutive.
    """
    namesakes = defaultdict(list)
    for series in all_series:
        if series.rank is not None and not (series.manifest or series.is_worker):
            namesakes[series.folder, series.stem].append(series)
    for group in namesakes.values():
        ranks = {each.rank or 0 for each in group}
        if len(ranks) > 1 and max(ranks) > 2 and all(rank.bit_count() == 1 for rank in ranks):
            for each in group:
                each.stem, each.rank = "_".join(filter(None, [each.stem, f"rank{each.rank}"])), None
