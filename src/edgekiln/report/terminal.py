"""The table that ends a run, and the commands to try next."""

import shlex
from pathlib import Path

from edgekiln.progress import print_table
from edgekiln.registry.versions import CHALLENGER, CHAMPION
from edgekiln.report.summary import Summary


def print_summary(summary: Summary, cautions: list[str], example: Path, page: Path) -> None:
    receipt = summary.receipt
    today = [alias for alias in (CHALLENGER, CHAMPION) if receipt.aliases.get(alias) in receipt.versions.values()]
    suffix = {CHAMPION: "", CHALLENGER: f"@{CHALLENGER}"}[today[0]] if today else f"/{max(receipt.versions.values())}"
    address = receipt.name + suffix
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
        f"  edgekiln pull {shlex.quote(address)} -o bundle",
        f"  edgekiln predict bundle {shlex.quote(str(example))}",
        "  edgekiln bench bundle",
        "  mlflow ui",
        "",
        sep="\n",
    )
