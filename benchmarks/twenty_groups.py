"""The weekly S&P job at 16 and at 20 groups: time, memory, and the share of the work that is not training.

    python benchmarks/twenty_groups.py

Processor time is counted by thread. What the training threads use is preparation, training and scoring.
All the rest is overhead: start-up, reading, searching, storing, findings and writing the outputs.
"""

import json
import resource
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs import JOBS


def measure(arguments):
    """Run the command in this process, and print what it used after the command's own output."""
    from fullrobin.cli import cli
    from fullrobin.common.learners.kernels.network.fitter import NetworkFitter

    fit, spent = NetworkFitter.fit, []

    def timed_fit(*given):
        start = time.thread_time()
        fitted = fit(*given)
        spent.append(time.thread_time() - start)
        return fitted

    NetworkFitter.fit = timed_fit
    cli.main(arguments, standalone_mode=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"processor": time.process_time(), "training": sum(spent), "peak": peak}))


def run(groups, *options):
    weekly = JOBS["weekly S&P"]
    job = replace(weekly, roles=replace(weekly.roles, train=f"{1990 - groups}..1989"))
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [sys.executable, __file__, "run", *job.arguments(), *options, "--out", out]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        used = json.loads(printed.splitlines()[-1]) | {"seconds": time.perf_counter() - start}
        summary = json.loads(Path(out, "summary.json").read_text())
        return used, summary, Path(out, "report.html").stat().st_size


def main():
    for groups in (16, 20):
        used, summary, report_size = run(groups)
        overhead = used["processor"] - used["training"]
        print(
            f"{groups} groups: {summary['trainings']:,} subsets in {used['seconds']:.0f} s and "
            f"{used['peak'] / 1e6:.0f} MB; {overhead / used['processor']:.1%} of the processor time, or "
            f"{overhead / summary['trainings'] * 1e6:.1f} us a subset, outside training; "
            f"report {report_size / 1e6:.2f} MB; {summary['passed_share']:.2%} pass"
        )
    used, summary, _ = run(20, "--search=guided", "--budget=5000")
    low, high = summary["passed_share_interval"]
    print(
        f"20 groups, guided: {summary['trainings']:,} trainings in {used['seconds']:.0f} s and "
        f"{used['peak'] / 1e6:.0f} MB; {summary['passed_share']:.2%} pass ({low:.2%} to {high:.2%})"
    )


if __name__ == "__main__":
    measure(sys.argv[1:]) if sys.argv[1:] else main()
