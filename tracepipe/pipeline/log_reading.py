"""Reads the logs among the inputs."""

from tracepipe.catalogue.file_names import LOG_NAME
from tracepipe.catalogue.series import Catalogue
from tracepipe.errors import TracepipeError, UnreadableError
from tracepipe.files.discovery import single_file
from tracepipe.files.source import Source
from tracepipe.logs.formats import log_formats
from tracepipe.logs.reader import DamagedLogError, Log, read_log
from tracepipe.model import SkippedFile
from tracepipe.options import Options
from tracepipe.pairing.candidates import FoundLog
from tracepipe.pairing.log_names import LogNames
from tracepipe.pipeline.workers import Workers

_LOGS_A_TASK = 64

_PATTERN_HINT = "for your own log format, pass --log-pattern, such as --log-pattern 'launch: (\\S+)'"


def read_logs(catalogue: Catalogue, options: Options, workers: Workers) -> list[FoundLog]:
    """Returns the logs that the options name and those that were found among the inputs.

    Text files that are unreadable or list no launch are noted in the catalogue.
    """
    given = [(path, False) for path in options.logs] + ([(options.expect, True)] if options.expect else [])
    given_sources = [single_file(path) for path, _ in given]
    locations = {source.location for source in given_sources}
    texts = [source for source in catalogue.texts if source.location not in locations]
    names = LogNames(catalogue.series, [source.path for source in given_sources + texts])
    logs = []
    for (path, is_expected), source in zip(given, given_sources, strict=True):
        given_log = _read_given(path, source, options.log_pattern, is_expected)
        logs.append(names.found_log(given_log, is_given=True, is_for_all=is_expected))
    recorded = {series.directory for series in catalogue.series if series.manifest}
    # A small number of logs is read in this process, which leaves the workers free to read traces.
    readers = workers if len(texts) > _LOGS_A_TASK else Workers()
    groups = (texts[first : first + _LOGS_A_TASK] for first in range(0, len(texts), _LOGS_A_TASK))
    tasks = [readers.submit(_read_texts, group, options.log_pattern) for group in groups]
    for source, log in zip(texts, (log for result in tasks for log in result()), strict=True):
        if isinstance(log, UnreadableError):
            is_a_log = isinstance(log, DamagedLogError) or LOG_NAME.search(source.path)
            (catalogue.unreadable if is_a_log else catalogue.skipped).append(SkippedFile(source.path, str(log)))
        elif log.sections:
            logs.append(names.found_log(log))
        # The recorder saves a program's output even if it lists no launch, so that is not worth a mention.
        elif source.path.rpartition("/")[0] not in recorded:
            catalogue.skipped.append(SkippedFile(source.path, "no launches found in it"))
    if options.log_pattern and not any(each.format == "print" for found_log in logs for each in found_log.log.sections):
        raise TracepipeError(f"--log-pattern {options.log_pattern!r} matches no line of any log")
    return logs


def _read_given(path: str, source: Source, pattern: str | None, is_expected: bool) -> Log:
    try:
        log = read_log(source, log_formats(pattern), or_plain=True)
        if not log.sections:
            raise UnreadableError("it lists no launch")
    except UnreadableError as error:
        hint = "" if is_expected or "UTF-16" in str(error) else f"; {_PATTERN_HINT}"
        raise TracepipeError(f"no launches can be read from {path}: {error}{hint}") from None
    for section in log.sections if is_expected else ():
        section.exact = section.is_expected = True
    return log


def _read_texts(sources: list[Source], pattern: str | None) -> list[Log | UnreadableError]:
    logs: list[Log | UnreadableError] = []
    for source in sources:
        try:
            logs.append(read_log(source, log_formats(pattern)))
        except UnreadableError as error:
            logs.append(error.with_traceback(None))  # a traceback would keep the text in memory
    return logs
