"""The ways in which the benchmarks fly a scenario."""

import subprocess
import sys
import time

import joblib

from oeclbf_ros.sim.flight import Flight
from oeclbf_ros.sim.runs import controllers_for

OECLBF = [sys.executable, "-m", "oeclbf_ros"]


def log_of(scenario, seconds=None):
    """For that long, or by default through its mission, whether or not the drones arrive."""
    flight = Flight(scenario, controllers_for(scenario))
    while flight.log.time < (seconds or flight.log.director.ends[-1] + 0.01):
        flight.step()
    return flight.log


def on_every_core(function, jobs, *arguments):
    return joblib.Parallel(-1)(joblib.delayed(function)(job, *arguments) for job in jobs)


def command_seconds(*words, check=True):
    """Start-up included."""
    began = time.perf_counter()
    subprocess.run([*OECLBF, *map(str, words)], stdout=subprocess.DEVNULL, check=check)
    return time.perf_counter() - began
