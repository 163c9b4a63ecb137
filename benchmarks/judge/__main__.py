"""The verdicts on scenarios that nothing was tuned on: python -m benchmarks.judge [PART]..."""

from benchmarks.judge import localizing, upkeep
from benchmarks.judge.scenarios import FIRST_HELD_OUT_SEED
from benchmarks.measuring import run_parts

SEEDS = range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 12)


def sites() -> None:
    localizing.judge_sites()


def scenarios() -> None:
    localizing.judge(SEEDS)


def updates() -> None:
    upkeep.judge_updates(SEEDS)


def alignments() -> None:
    upkeep.judge_alignments(SEEDS)


run_parts(sites, scenarios, updates, alignments)
