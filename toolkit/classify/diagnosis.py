"""A job's findings, ranked."""

from dataclasses import replace

from toolkit.classify import mapreduce_findings, spark_findings
from toolkit.classify.timeline import Timeline
from toolkit.engines.run import Finding
from toolkit.logs.job_log import JobLog

MIN_SHARE, MIN_SECONDS, MIN_COST_SHARE = 0.05, 1.5, 0.2


def diagnose(job: JobLog) -> list[Finding]:
    """What is worth fixing, by the time that it may save; then what only wastes cores or memory."""
    return ranked_findings(Timeline(job))


def ranked_findings(timeline: Timeline) -> list[Finding]:
    job = timeline.job
    if job.engine == "spark" and not timeline.seconds:
        return []
    worthwhile = []
    for finding in (spark_findings if job.engine == "spark" else mapreduce_findings).findings(timeline):
        share = min(1.0, float(finding.share))
        seconds = share * timeline.seconds if timeline.seconds else None
        saves_time = share == 1 or (share >= MIN_SHARE and (seconds is None or seconds >= MIN_SECONDS))
        if saves_time or finding.cost_share >= MIN_COST_SHARE:
            in_code = [name for name in finding.settings if name in (job.sql_settings or {})]
            advice = finding.advice + f" The job's code sets {', '.join(in_code)}: change it there." * bool(in_code)
            cost_share = float(finding.cost_share)
            worthwhile.append(replace(finding, advice=advice, share=share, seconds=seconds, cost_share=cost_share))
    return sorted(worthwhile, key=lambda finding: (finding.share, finding.cost_share), reverse=True)
