"""Several systems' scores, each with its interval and its difference from the first."""

import re
from collections.abc import Sequence
from typing import Any

from tabulate import tabulate

from cosa_keras.metrics.scores import NAMES, Scored
from cosa_keras.metrics.significance import Resampling
from cosa_keras.terminal import printable


def compare(systems: Sequence[tuple[str, Scored]], resampling: Resampling) -> dict[str, Any]:
    """The systems, by name, must have captioned the same images in the same order."""
    first = systems[0][1]
    draws = [resampling.bootstrap(scored.statistics) for _, scored in systems]
    rows = []
    for (name, scored), drawn in zip(systems, draws, strict=True):
        columns = {
            "score": list(scored.overall().values()),
            "interval": resampling.interval(drawn).tolist(),
        }
        if drawn is not draws[0]:
            p_values = resampling.p_values(first.statistics, scored.statistics)
            columns |= {
                "difference": [x - first.overall()[key] for key, x in scored.overall().items()],
                "difference_interval": resampling.interval(drawn - draws[0]).tolist(),
                "p": p_values.tolist(),
                "significant": (p_values <= 1 - resampling.level).tolist(),
            }
        scores = {key: {k: x[n] for k, x in columns.items()} for n, key in enumerate(NAMES)}
        rows.append({"name": name, **scores})
    return {"systems": rows, **resampling._asdict(), "signature": first.signature}


def as_table(comparison: dict[str, Any], markdown: bool) -> str:
    interval, rows = f"{100 * comparison['level']:g}% interval", []
    for key in NAMES:
        for system in comparison["systems"]:
            cell, name = system[key], printable(" ".join(system["name"].split()))
            if markdown:
                name = re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", name)
            row = [key, name, f"{cell['score']:.1f}", "{:.1f} to {:.1f}".format(*cell["interval"])]
            if "p" in cell:
                row += [
                    f"{cell['difference']:+.1f}",
                    "{:+.1f} to {:+.1f}".format(*cell["difference_interval"]),
                    f"{cell['p']:.3g}" + " *" * cell["significant"],
                ]
            rows.append(row)
    notes = [comparison["signature"]]
    headers = ["Metric", "System", "Score", interval]
    if len(comparison["systems"]) > 1:
        headers += ["Difference", interval, "p"]
        level = 1 - comparison["level"]
        notes.insert(0, f"Differences are from the first system; * marks p <= {level:.3g}.")
    rows = [row + [""] * (len(headers) - len(row)) for row in rows]
    table = tabulate(rows, headers, "github" if markdown else "simple", disable_numparse=True)
    return "\n\n".join([table, *notes])
