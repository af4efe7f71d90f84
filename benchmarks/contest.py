"""Us against the baseline: first that the two agree, then how fast they are."""

import math

from benchmarks.measuring import Figures, apart, in_turns
from benchmarks.workload import TINY, Size

SIDES = {"ours": "ours", "baseline": "baseline.jobs"}
# Half precision is tried only where its products are this near float32's rate: without matrix
# units for it they are many times slower, and a step would take minutes.
_WORTH_TRYING = 0.9


def machines() -> Figures:
    found = {side: apart(f"{module}.machine") for side, module in SIDES.items()}
    if len({machine["gpu"] is None for machine in found.values()}) > 1:
        raise SystemExit(
            f"Only one side sees a GPU: {found}. Install both libraries with CUDA, "
            "or hide it with CUDA_VISIBLE_DEVICES=-1."
        )
    return found


def agreement(size: Size) -> list[Figures]:
    """Stop unless the same weights give the same loss and captions."""
    checks = []
    for checked in dict.fromkeys([TINY, size]):
        weights, batch, ours = apart("ours.answers", checked)
        theirs = apart("baseline.jobs.answers", checked, weights, batch)
        close = math.isclose(ours["loss"], theirs["loss"], rel_tol=1e-4)
        if not close or ours["captions"] != theirs["captions"]:
            raise SystemExit(f"The baseline disagrees at {checked}:\n{ours}\n{theirs}")
        losses = {"ours": ours["loss"], "baseline": theirs["loss"]}
        same = sum(map(len, ours["captions"]))
        checks.append({"units": checked.units, "loss": losses, "equal_captions": same})
    return checks


def training(size: Size, machine: Figures, steps: int) -> tuple[Figures, Figures]:
    """The figures, and their ratios."""
    jobs = {}
    for side, module in SIDES.items():
        rates = machine[side]["matmul_gflops"]
        for name, rate in rates.items():
            if rate >= _WORTH_TRYING * rates["float32"]:
                jobs[side, name] = f"{module}.training", size, name, steps
    each = list(jobs.values())
    # A stopped process would keep its share of a card's memory.
    results = [apart(*job) for job in each] if machine["ours"]["gpu"] else in_turns(each)
    found: Figures = {side: {} for side in SIDES}
    for (side, name), figures in zip(jobs, results, strict=True):
        found[side][name] = figures
    for name, figures in found["ours"].items():
        rate = max(machine[side]["matmul_gflops"][name] for side in SIDES)
        figures["share_of_matmul_rate"] = figures["gflops"] / rate
    plain = {side: found[side]["float32"] for side in SIDES}
    best = {side: min(found[side].values(), key=lambda x: x["median_seconds"]) for side in SIDES}
    return found, {
        "cosa_train_float32": speed_ratio(plain),
        "cosa_train_best": speed_ratio(best),
        "cosa_train_memory": _peak(plain["ours"]) / _peak(plain["baseline"]),
    }


def searching(size: Size, repeats: int) -> tuple[Figures, Figures]:
    found = {
        f"beam{beam}": {
            side: apart(f"{module}.searching", size, beam, repeats)
            for side, module in SIDES.items()
        }
        for beam in (2, 5)
    }
    return found, {f"cosa_{name}": speed_ratio(sides) for name, sides in found.items()}


def speed_ratio(sides: Figures) -> float:
    """How many times faster ours is."""
    return float(sides["baseline"]["median_seconds"] / sides["ours"]["median_seconds"])


def _peak(figures: Figures) -> float:
    return float(figures["peak_gpu_mib"] or figures["peak_resident_mib"])
