"""The verdicts on scenarios that nothing was tuned on: python -m benchmarks.judge [PART]..."""

from benchmarks.judge import localizing, surveying, upkeep
from benchmarks.judge.scenarios import FIRST_HELD_OUT_SEED
from benchmarks.measuring import run_parts

SEEDS = range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 12)


def sites() -> None:
    localizing.judge_sites()


def scenarios() -> None:
    localizing.judge(SEEDS)


def surveys() -> None:
    surveying.judge_surveys(range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 20))


def updates() -> None:
    upkeep.judge_updates(SEEDS)


def alignments() -> None:
    upkeep.judge_alignments(SEEDS)


run_parts(sites, scenarios, surveys, updates, alignments)
