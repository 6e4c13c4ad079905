"""The table that ends a run, and the commands to try next."""

import shlex
from pathlib import Path

from edgekiln.progress import print_table
from edgekiln.registry.versions import CHAMPION
from edgekiln.report.summary import Summary


def print_summary(summary: Summary, example: Path, page: Path) -> None:
    receipt = summary.receipt
    address = receipt.name if CHAMPION in receipt.aliases else f"{receipt.name}/{max(receipt.versions.values())}"
    print()
    print_table(summary.header(), summary.rows())
    print(
        "",
        *summary.notes(),
        receipt.decision,
        f"Report: {page}",
        "",
        "Next:",
        f"  edgekiln pull {shlex.quote(address)} -o bundle",
        f"  edgekiln predict bundle {shlex.quote(str(example))}",
        "  edgekiln bench bundle",
        "  mlflow ui",
        "",
        sep="\n",
    )
