"""The report as a bundle shows it: without the names of files, which may hold those of hosts and users."""

import re

from msgspec import structs

from tracepipe.catalogue.naming import DEFAULT_WORKER
from tracepipe.manifest import LAUNCH_LOG_NAME
from tracepipe.model import Report
from tracepipe.options import Options
from tracepipe.pipeline.analysis import Analysis


def public_report(analysis: Analysis, bundle_name: str) -> Report:
    """A copy. Its benchmarks and findings are in the order of the original's."""
    masks = dict.fromkeys(analysis.log_paths, LAUNCH_LOG_NAME)
    workers = (
        DEFAULT_WORKER.match(series.stem)
        for series, _ in (each.job for each in analysis.provenances)
        if series.is_worker
    )
    hosts = dict.fromkeys(worker[0] for worker in workers if worker)
    masks |= {host: f"worker_{number}" for number, host in enumerate(hosts)}
    alternatives = "|".join(map(re.escape, sorted(masks, key=len, reverse=True)))
    private = re.compile(rf"(?<![^\W_])(?:{alternatives})(?![^\W_])" if masks else "(?!)")

    def masked(text: str) -> str:
        return private.sub(lambda match: masks[match[0]], text)

    return Report(
        schema_version=2,
        recorded_at=analysis.report.recorded_at,
        label=analysis.report.label,
        inputs=[bundle_name],
        options=Options(ignore=analysis.options.ignore, metric=analysis.options.metric),
        benchmarks=[structs.replace(each, name=masked(each.name)) for each in analysis.report.benchmarks],
        finding_list=[
            structs.replace(each, benchmark=each.benchmark and masked(each.benchmark), message=masked(each.message))
            for each in analysis.report.finding_list
        ],
        traces=[],
    )
