"""Buffered Voronoi cells (Zhou, Wang, Bandyopadhyay and Schwager, RA-L 2017).

A drone heads for the point of its cell that is nearest its goal, and turns right when stuck.
Two things are added so that it can fly our worlds: each scan point bounds the cell too, and the
speed towards a face is held to what can stop before it.
"""

import math

import numpy as np
from numpy.linalg import norm

from oeclbf_ros.baselines.common import STALL_TIME, Baseline
from oeclbf_ros.core.guidance.steering import cruise
from oeclbf_ros.core.interface import Mode, Observation
from oeclbf_ros.core.motion import as_vec
from oeclbf_ros.core.perception.scans import HIT, beam_ends
from oeclbf_ros.core.safety.qp import solve
from oeclbf_ros.core.vectors import Array, Vec, turn

RIGHT = -1.3  # rad: the detour from the line to the goal


class BvcController(Baseline):
    _detour_until = -math.inf

    def choose(self, observation: Observation, goal: Vec) -> Array | None:
        e, rays = self.envelope, self.senses.rays
        normals, gaps = self.cell()
        offsets = beam_ends(rays, HIT) - self.here[:2]
        lengths = np.linalg.norm(offsets, axis=1) + 1e-12
        normals = np.vstack([normals, np.c_[offsets / lengths[:, None], 0 * lengths]])
        gaps = np.r_[gaps, np.maximum(lengths - e.clearance, 0)]

        to_goal = goal - self.here
        aim = _nearest(to_goal, normals, gaps)
        if self.stalled(observation.time, goal):
            self._detour_until = observation.time + STALL_TIME
        # In a corner of its cell, short of the goal, the drone is about to be stuck.
        cornered = aim is not None and norm(aim) < min(e.separation / 2, norm(to_goal) / 2)
        self.mode = Mode.EXPLORE if cornered or observation.time < self._detour_until else Mode.SEEK
        if self.mode == Mode.EXPLORE:
            aim = _nearest(np.array(turn(as_vec(to_goal, "goal"), RIGHT)), normals, gaps)
        if aim is None:
            return None
        here = as_vec(self.here, "position")
        wish = np.array(cruise(e, here, as_vec(self.here + aim, "aim"), True, 0.0, 1.0))
        low, high = self.velocity_box()
        rows = np.vstack([normals, np.eye(3), -np.eye(3)])
        return _nearest(wish, rows, np.r_[self.approach_speeds(gaps), high, -low])


def _nearest(point: Array, normals: Array, bounds: Array) -> Array | None:
    return solve(np.eye(3), -point, normals.copy(), bounds.copy()).x
