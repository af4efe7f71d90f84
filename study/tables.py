"""The findings as Markdown."""

from collections.abc import Sequence

from tabulate import tabulate

from study.claims import CLAIMS, QUESTIONS, Claim
from study.findings import CUT, LOSS, SHORT, WORDS, Findings
from study.records import Results
from study.rows import ROWS, TAKEN_APART
from study.uncertainty import Gain

_METRICS = ("BLEU-1", "BLEU-4", "METEOR", "ROUGE-L", "CIDEr-D", LOSS, WORDS, SHORT, CUT)


def page(both: Findings, dev: Findings, results: Results) -> str:
    asked = {model for claim in QUESTIONS for model in (claim.better, claim.worse)}
    parts = [
        "# The study's tables",
        "Written by `python -m study report`. [The method](../../docs/results.md#method) says "
        "what the columns are.",
        *("## Scores on dev and test", _scores(both, both.models)),
        *("## Claims on dev and test", _gains(both, CLAIMS)),
        *("## Scores of the trials on dev", _scores(dev, [x for x in dev.models if x in asked])),
        *("## Trials on dev", _gains(dev, QUESTIONS)),
        *("## What the parts do on dev", _parts(results)),
        *("## What a seed moves", _seeds(both)),
        *("## Each row", _rows(both, results)),
    ]
    if missing := [name for name in ROWS if not results.has(name)]:
        parts.append(f"Without results: {', '.join(missing)}.")
    return "\n\n".join(parts) + "\n"


def _scores(found: Findings, models: Sequence[str]) -> str:
    metrics = [m for m in _METRICS if all(m in draws for draws in found.draws.values())]
    rows = [
        [
            *(model, str(len(found.of(model, LOSS)))),
            *(_number(found.of(model, metric)[:, 0].mean(), metric) for metric in metrics),
        ]
        for model in models
    ]
    return _table(["Model", "Seeds", *metrics], rows)


def _gains(found: Findings, claims: Sequence[Claim]) -> str:
    rows = [
        [
            *(claim.title, claim.metric, _number(claim.published, sign="+")),
            *(*_shown(gain, claim.metric), *_shown(fall, LOSS)),
        ]
        for claim in claims
        if (gain := found.gain(claim)) and (fall := found.gain(claim, LOSS))
    ]
    return _table(["Claim", "Metric", "Paper", "Ours", "Verdict", "Fall in loss", "By loss"], rows)


def _parts(results: Results) -> str:
    found = {row: parts for row in TAKEN_APART if (parts := results.parts(row))}
    measures = sorted({name for parts in found.values() for name in parts})
    rows = [[name, *(_number(x.get(name), LOSS) for x in found.values())] for name in measures]
    return _table(["Mean over words", *found], rows)


def _seeds(found: Findings) -> str:
    rows = [
        [metric, _number(variance**0.5, metric)]
        for metric in ("BLEU-4", "CIDEr-D", LOSS)
        if (variance := found.seed_variance(metric)) is not None
    ]
    return _table(["Metric", "Standard deviation"], rows)


def _rows(found: Findings, results: Results) -> str:
    rows = []
    for name in filter(results.has, ROWS):
        x, draws = results.record(name), found.draws.get(name, {})
        scores = (_number(draws[m][0] if draws else None, m) for m in ("CIDEr-D", LOSS))
        minutes = f"{x.seconds / 60:.0f}" * bool(x.seconds)
        rows.append([name, *scores, f"{x.weights / 1e6:.2f}", minutes, x.processor])
    return _table(["Row", "CIDEr-D", LOSS, "Million weights", "Minutes", "Processor"], rows)


def _shown(gain: Gain, metric: str) -> tuple[str, str]:
    return f"{_number(gain.value, metric, '+')} ± {_number(gain.margin, metric)}", gain.verdict


def _number(value: float | None, metric: str = "", sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}.{3 if metric == LOSS else 1}f}"


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return tabulate(rows, headers, "github", disable_numparse=True) if rows else "None."
