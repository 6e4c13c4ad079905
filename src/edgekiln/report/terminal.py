"""The table that ends a run, and the commands to try next."""

import shlex
from pathlib import Path

from edgekiln.progress import print_table
from edgekiln.report.summary import Summary


def print_summary(summary: Summary, cautions: list[str], example: str, page: Path) -> None:
    receipt = summary.receipt
    print()
    print_table(summary.header(), summary.rows())
    print(
        "",
        *summary.notes(),
        *cautions,
        receipt.decision,
        f"Report: {page}",
        "",
        "Next:",
        f"  {summary.command()}",
        f"  edgekiln predict bundle {shlex.quote(example)}",
        "  edgekiln bench bundle",
        "  mlflow ui",
        "",
        sep="\n",
    )
