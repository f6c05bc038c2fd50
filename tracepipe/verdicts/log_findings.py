"""The findings about the logs themselves: those that fit no benchmark, and those that could not be read."""

from collections.abc import Iterator, Sequence

from tracepipe.matching.offers import OfferedLog
from tracepipe.matching.pairing import SectionId, section_id
from tracepipe.model import Finding, SkippedFile
from tracepipe.names import listed_names, logged_name
from tracepipe.prose import counted, listed


def unmatched_findings(
    logs: Sequence[OfferedLog], strays: Sequence[OfferedLog], paired: set[SectionId]
) -> Iterator[Finding]:
    unmatched = [offered for offered in strays if offered.audience]
    if unmatched:
        kernels = list(dict.fromkeys(logged_name(name) for name in unmatched[0].log.sections[0].names[:20]))
        message = (
            f"The launches of {listed([offered.log.path for offered in unmatched])} fit none of the benchmarks, so "
            f"nothing was checked against them; they start with {listed_names(kernels)}. Likely "
            "the log is from another run, or its kernels never ran: move it into the folder of the benchmark that it "
            "belongs to, or out of the inputs."
        )
        yield Finding(kind="unmatched_log", severity="error", kernel=kernels[0], kernels=kernels, message=message)
    leftovers = [
        f"{section.path} line {section.line:,}"
        for offered in logs
        if not any(offered is each for each in unmatched)
        for section in offered.log.sections
        if section_id(section) not in paired
    ]
    if leftovers := list(dict.fromkeys(leftovers)):
        message = f"No trace here belongs to {counted(len(leftovers), 'section')} of the logs: {listed(leftovers)}."
        yield Finding(kind="unmatched_log", severity="info", message=message)


def unreadable_findings(files: Sequence[SkippedFile]) -> Iterator[Finding]:
    if files:
        places = " ".join(f"{file.path}: {file.reason}." for file in files[:3])
        others = f" So it is with {counted(len(files) - 3, 'more file')}." if len(files) > 3 else ""
        message = f"{places}{others} What it says of the rounds could not be checked: mend it, or take it out."
        yield Finding(kind="damaged", severity="error", message=message)
