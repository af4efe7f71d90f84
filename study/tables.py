"""The findings as Markdown."""

from collections.abc import Sequence

from tabulate import tabulate

from study.claims import CLAIMS
from study.findings import Estimate, Findings
from study.records import Results
from study.rows import ROWS

_METRICS = ("BLEU-1", "BLEU-4", "METEOR", "ROUGE-L", "CIDEr-D")


def page(findings: dict[str, Findings], results: Results) -> str:
    parts = [
        "# The study's tables",
        "Written by `python -m study report`. Brackets hold 95% intervals.",
    ]
    for split, found in findings.items():
        parts += [f"## Scores on {split}", _scores(found), f"## Gains on {split}", _gains(found)]
    parts += ["## Size and training time", _costs(results)]
    if missing := [name for name in ROWS if not results.has(name)]:
        parts.append(f"Without results: {', '.join(missing)}.")
    return "\n\n".join(parts) + "\n"


def _scores(found: Findings) -> str:
    metrics = [m for m in _METRICS if all(m in scores for scores in found.scores.values())]
    rows = [[row, *(_shown(found.score(row, m)) for m in metrics)] for row in found.scores]
    return _table(["Row", *metrics], rows)


def _gains(found: Findings) -> str:
    rows = [
        [
            *(claim.title, claim.metric, _number(claim.published, "+")),
            *(_shown(gain.estimate, "+"), _number(gain.spread), gain.verdict),
        ]
        for claim in CLAIMS
        if (gain := found.gain(claim))
    ]
    return _table(["Claim", "Metric", "Paper", "Ours", "Seeds' spread", "Verdict"], rows)


def _costs(results: Results) -> str:
    records = {name: results.record(name) for name in ROWS if results.has(name)}
    rows = [
        [name, f"{x.weights / 1e6:.2f}", f"{x.seconds / 60:.0f}" * bool(x.seconds), x.processor]
        for name, x in records.items()
    ]
    return _table(["Row", "Million weights", "Minutes", "Processor"], rows)


def _shown(estimate: Estimate, sign: str = "") -> str:
    return "{} ({} to {})".format(*(_number(x, sign) for x in estimate))


def _number(value: float | None, sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}.1f}"


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return tabulate(rows, headers, "github", disable_numparse=True) if rows else "None."
