"""Reads the logs among the inputs."""

from tracepipe.catalogue.file_names import parse_folder, parse_name
from tracepipe.catalogue.series import Catalogue
from tracepipe.errors import TracepipeError, UnreadableError
from tracepipe.files.discovery import single_file
from tracepipe.files.source import Source
from tracepipe.logs.formats import log_formats
from tracepipe.logs.reader import Log, read_log
from tracepipe.model import SkippedFile
from tracepipe.options import Options
from tracepipe.pairing.offers import OfferedLog
from tracepipe.pipeline.workers import Workers

_LOGS_A_TASK = 64
_PATTERN_HINT = "for a print of your own, pass --log-pattern, such as --log-pattern 'launch: (\\S+)'"


def read_logs(catalogue: Catalogue, options: Options, workers: Workers) -> list[OfferedLog]:
    """Adds the text files that hold no launch to the catalogue's skipped ones."""
    given = [(path, False) for path in options.logs] + ([(options.expect, True)] if options.expect else [])
    logs, locations = [], set()
    for path, is_expected in given:
        source = single_file(path)
        locations.add(source.location)
        logs.append(_read_given(path, source, options.log_pattern, is_expected))
    texts = [source for source in catalogue.texts if source.location not in locations]
    recorded = {series.directory for series in catalogue.series if series.manifest}
    # A few logs are read here, while the workers read traces.
    readers = workers if len(texts) > _LOGS_A_TASK else Workers()
    groups = (texts[first : first + _LOGS_A_TASK] for first in range(0, len(texts), _LOGS_A_TASK))
    tasks = [readers.submit(_read_texts, group, options.log_pattern) for group in groups]
    for source, log in zip(texts, (log for result in tasks for log in result()), strict=True):
        if isinstance(log, SkippedFile):
            catalogue.unreadable.append(log)
        elif log.sections:
            logs.append(_offered(log, source, is_given=False, is_for_all=False))
        elif source.path.rpartition("/")[0] not in recorded:  # the recorder keeps output, with launches or without
            catalogue.skipped.append(SkippedFile(source.path, "no launches found in it"))
    if options.log_pattern and not any(each.format == "print" for offered in logs for each in offered.log.sections):
        raise TracepipeError(f"--log-pattern {options.log_pattern!r} matches no line of any log")
    return logs


def _read_given(path: str, source: Source, pattern: str | None, is_expected: bool) -> OfferedLog:
    try:
        log = read_log(source, log_formats(pattern), or_plain=True)
        if not log.sections:
            raise UnreadableError("it lists no launch")
    except UnreadableError as error:
        hint = "" if is_expected or "UTF-16" in str(error) else f"; {_PATTERN_HINT}"
        raise TracepipeError(f"no launches can be read from {path}: {error}{hint}") from None
    for section in log.sections if is_expected else ():
        section.exact = section.is_expected = True
    return _offered(log, source, is_given=True, is_for_all=is_expected)


def _read_texts(sources: list[Source], pattern: str | None) -> list[Log | SkippedFile]:
    logs: list[Log | SkippedFile] = []
    for source in sources:
        try:
            logs.append(read_log(source, log_formats(pattern)))
        except UnreadableError as error:
            logs.append(SkippedFile(source.path, str(error)))
    return logs


def _offered(log: Log, source: Source, is_given: bool, is_for_all: bool) -> OfferedLog:
    """A log named like a round or a rank, or in a folder that is, speaks for that one."""
    directory, _, file_name = source.path.rpartition("/")
    name = parse_name(file_name)
    folder, rank, round_ = parse_folder(directory)
    for section in log.sections:
        section.rank = next((each for each in (section.rank, name.rank, rank) if each is not None), None)
        section.round = next((each for each in (section.round, name.round, round_) if each is not None), None)
    return OfferedLog(log, directory if round_ is None else folder, name.stem, is_given, is_for_all)
