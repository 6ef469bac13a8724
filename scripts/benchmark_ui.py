"""Measure what serving each screen of the local page costs with 30 sessions and with 3,000.

The history is that of benchmark_growth.py. The page and the application run in this process, without a model.
Costs are processor time, so other work on the machine changes them little.
"""

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

import httpx
from benchmark_growth import Project

from vault_sync.web.site import Site

REPEATS = 9


async def costs_of(project: Project) -> dict[str, tuple[float, float]]:
    """Return, by address, the milliseconds of the first request and the median of those that follow."""
    latest = project.transport.call("show_timeline").data["sessions"][0]
    screens: dict[str, dict[str, str]] = {
        "/health": {},
        "/": {},
        "/project": {"name": "shop"},
        "/project/briefing": {"name": "shop"},
        "/project/sessions": {"name": "shop"},
        "/search": {"q": latest["title"]},
        "/note": {"path": latest["path"]},
        "/inbox": {},
        "/activity": {},
        "/activity/session": {"session": latest["session"]},
        "/activity/changes": {},
    }
    transport = httpx.ASGITransport(Site(project.transport, project.vault).application())
    costs = {}
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        for path, query in screens.items():
            times = []
            for _ in range(1 + REPEATS):
                before = time.process_time()
                (await client.get(path, params=query)).raise_for_status()
                times.append(1000 * (time.process_time() - before))
            costs[path] = times[0], statistics.median(times[1:])
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, nargs=2, default=[30, 3000], metavar="N")
    results = []
    for sessions in parser.parse_args().sessions:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["VAULT_SYNC_HOME"] = str(Path(folder, "state"))
            project = Project(Path(folder).resolve(), sessions)
            try:
                results.append(asyncio.run(costs_of(project)))
            finally:
                project.app.close()
    print(f"{'screen':20}{'small, ms':>11}{'large, ms':>11}{'ratio':>7}   first request, ms")
    for path, (small_first, small) in results[0].items():
        large_first, large = results[1][path]
        print(f"{path:20}{small:11.1f}{large:11.1f}{large / small:7.1f}   {small_first:.0f} and {large_first:.0f}")


if __name__ == "__main__":
    main()
