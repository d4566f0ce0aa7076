"""A standing map and its runs as JSON documents."""

from collections.abc import Container
from typing import Any
from urllib.parse import quote

from soilscape.service.instance import Service
from soilscape.service.jobs.documents import RELATIONS, link, timestamp
from soilscape.service.standing.store import Run, StandingMap, StandingMaps
from soilscape.service.store.tokens import ANONYMOUS

NEVER = 10**12 - 1
"""When the signature of a stable link ends. Deleting the map, or its owner's last token, withdraws it."""


def map_document(service: Service, map: StandingMap, base: str) -> dict[str, Any]:
    url, plan, maps = f"{base}/standing-maps/{map.id}", map.plan, StandingMaps(service.store.engine)
    runs, present = maps.runs(map), maps.job_statuses(map)
    checked = next((run for run in runs if run.status not in ("running", "abandoned")), None)
    latest = next((run for run in runs if run.job == map.latest), None)
    return {
        "id": map.id,
        "title": plan.request.get("title", ""),
        "process": plan.request["process"],
        "status": _status(map, checked),
        "message": checked.message if checked else "No run has ended yet.",
        "every_seconds": plan.every,
        "budget_seconds": plan.budget,
        "fallback": plan.methods[1:],
        "keep": plan.keep,
        "created": timestamp(map.created),
        **({"checked": timestamp(checked.finished)} if checked and checked.finished else {}),
        "next": timestamp(map.due),
        **({"latest": run_document(latest, present, base)} if latest else {}),
        "outputs": _stable_links(service, map, base),
        "links": [
            link(url, "self", "Status"),
            link(f"{url}?f=html", "alternate", "Status as HTML", "text/html"),
            link(f"{url}/request", "via", "Request"),
            link(f"{url}/runs", "version-history", "History"),
        ],
    }


def run_document(run: Run, present: Container[str], base: str) -> dict[str, Any]:
    """`present` holds the jobs that still exist."""
    url, links = f"{base}/jobs/{run.job}", []
    if run.job in present and run.status != "unchanged":
        links += [link(url, "monitor", "Job")]
        links += [link(f"{url}/results", f"{RELATIONS}/results", "Results")] * (run.status == "updated")
    document = {
        "status": run.status,
        "message": run.message,
        "method": run.method,
        "fallback": run.step > 0,
        "outliers": run.outliers,
        "started": timestamp(run.started),
        "finished": run.finished and timestamp(run.finished),
        "jobID": run.job if links else None,
        "links": links,
    }
    return {key: value for key, value in document.items() if value is not None}


def _status(map: StandingMap, checked: Run | None) -> str:
    if checked and checked.status == "failed":
        return "stale" if map.latest else "failed"
    return "current" if map.latest else "waiting"


def _stable_links(service: Service, map: StandingMap, base: str) -> dict[str, dict[str, str]]:
    """Where tokens are needed they are signed, so that a GIS can open them without one."""
    tokens, links = service.store.tokens, {}
    signed = map.owner != ANONYMOUS and tokens.exist()
    for id, output in service.store.jobs.get(None, map.latest).outputs.items() if map.latest else ():
        path = f"/standing-maps/{map.id}/latest/{output['file']}"
        href = base + quote(path) + (f"?sig={tokens.sign(path, NEVER)}" if signed else "")
        links[id] = link(href, "latest-version", output["file"], output["type"])
    return links
