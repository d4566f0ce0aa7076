"""CPU time of steps in this process."""

import time

REPEATS = 3


def timed(step, *arguments):
    """The step's result, and its CPU seconds."""
    start = time.process_time()
    return step(*arguments), time.process_time() - start


def race(*steps):
    """Each step's result and least time. They take turns, so that a busy spell slows all alike."""
    laps = [[timed(step) for step in steps] for _ in range(REPEATS)]
    return [min(tries, key=lambda lap: lap[1]) for tries in zip(*laps, strict=True)]
