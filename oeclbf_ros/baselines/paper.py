"""OE-CLBF as published (Gao, Yang, Bayrooti and Prorok, CoRL 2024), on scikit-learn and OSQP.

docs/benchmarks.md lists what the paper leaves open and how each gap is filled here.
"""

import math

import numpy as np
import osqp
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.svm import SVC

from oeclbf_ros.baselines.common import Baseline
from oeclbf_ros.core.broadcast import SCAN_TIME, VELOCITY
from oeclbf_ros.core.guidance.steering import cruise
from oeclbf_ros.core.interface import Mode, Observation
from oeclbf_ros.core.motion import as_vec, stop_of
from oeclbf_ros.core.perception.attention import OnnxAttention
from oeclbf_ros.core.perception.memory import empty_memory
from oeclbf_ros.core.perception.scans import HIT, NO_RETURN, Rays, beam_ends
from oeclbf_ros.core.perception.senses import ScanPicker
from oeclbf_ros.core.vectors import Array, Vec
from oeclbf_ros.settings import Settings

PENALTY = 1e3  # C: nearly a hard margin
KERNEL_WIDTH = 1.5  # clearances
SET_BACK = 3.0  # clearances from a beam's end to its free sample
FREE_ROOM = 2.0  # clearances that a free sample keeps from every hit
SLACK_WEIGHT = 1.0  # xi
EXPLORATIONS = 1  # N_explore
COST = sparse.csc_matrix(np.diag([1.0, 1.0, 1.0, SLACK_WEIGHT]))
NO_MEMORY = empty_memory()  # the method has none


class PaperController(Baseline):
    def __init__(self, settings: Settings, drone_id: int) -> None:
        super().__init__(settings, drone_id)
        self._picker = ScanPicker(self.senses, OnnxAttention(settings.attention_model))
        self._random = np.random.default_rng(drone_id)
        self._gamma = 1 / (2 * (KERNEL_WIDTH * self.envelope.clearance) ** 2)
        self._svm: SVC | None = None
        self._shared: list[Rays] = []
        self._fitted_at = -math.inf
        self._detours_left = 0
        self._detour: Vec | None = None

    def choose(self, observation: Observation, goal: Vec) -> Array | None:
        own = self.senses.own
        picked = self._picker.pick(observation.time, observation.shared_scans, NO_MEMORY)
        self._shared = picked or self._shared
        self.weights = self._picker.weights
        if own[SCAN_TIME] != self._fitted_at:
            self._fit([self.senses.rays, *self._shared])
            self._fitted_at, self._shared = own[SCAN_TIME], []
        return self._solve(self._target(observation.time, goal))

    def _fit(self, scans: list[Rays]) -> None:
        """Obstacle samples are grown by the body, and free ones keep clear of every hit."""
        clearance = self.envelope.clearance

        def samples(kind: float, back: float) -> Array:
            return np.vstack([beam_ends(rays, kind, back) for rays in scans])

        hits = samples(HIT, 0.0)
        if not len(hits):
            self._svm = None
            return
        back = SET_BACK * clearance
        free = np.vstack([samples(NO_RETURN, back), samples(HIT, back), self.here[:2]])
        room = KDTree(hits).query(free)[0]
        free = free[room >= min(FREE_ROOM * clearance, room.max())]
        solid = np.vstack([hits, samples(HIT, clearance)])
        labels = np.r_[-np.ones(len(solid)), np.ones(len(free))]
        self._svm = SVC(C=PENALTY, gamma=self._gamma).fit(np.vstack([solid, free]), labels)

    def _barrier(self, place: Array) -> tuple[float, Array]:
        """h and its gradient."""
        if self._svm is None:
            return math.inf, np.zeros(2)
        offsets = place[:2] - self._svm.support_vectors_
        terms = self._svm.dual_coef_[0] * np.exp(-self._gamma * (offsets**2).sum(axis=1))
        return terms.sum() + self._svm.intercept_[0], -2 * self._gamma * terms @ offsets

    def _target(self, now: float, goal: Vec) -> Vec:
        """The goal; or after a stall, a few safe random points within the sensor's range."""
        e, detour = self.envelope, self._detour
        stalled = self.stalled(now, detour or goal)
        if detour is None and stalled:
            self._detours_left = EXPLORATIONS
        if stalled or (detour and math.dist(detour, self.here) < e.tolerance):
            self._detour = self._draw() if self._detours_left else None
            self._detours_left = max(0, self._detours_left - 1)
        self.mode = Mode.EXPLORE if self._detour else Mode.SEEK
        return self._detour or goal

    def _draw(self) -> Vec | None:
        e = self.envelope
        for _ in range(20):
            angle, radius = math.tau * self._random.random(), math.sqrt(self._random.random())
            direction = np.array([math.cos(angle), math.sin(angle), 0])
            place = self.here + e.sensor_range * radius * direction
            fenced = (e.fence_min <= place).all() and (place <= e.fence_max).all()
            if fenced and self._barrier(place)[0] > 0:
                return as_vec(place, "detour")
        return None

    def _solve(self, target: Vec) -> Array | None:
        """min |u|^2 + xi delta^2 over the velocity u, with V the distance to the target."""
        e = self.envelope
        normals, gaps = self.cell()
        bounds = self.approach_speeds(gaps)
        # h is taken where the drone would stop; alpha(h) is the speed that can stop at h = 0.
        self.svm_barrier, gradient = self._barrier(np.array(stop_of(e, self.senses.own)))
        if (slope := math.hypot(*gradient)) > 1e-9:
            normals = np.vstack([normals, np.r_[-gradient / slope, 0]])
            gap = self.svm_barrier / max(slope, 1 / e.clearance)
            speed = np.sign(gap) * self.approach_speeds(np.abs(gap))
            # Ask for no more than one step's acceleration can give, or the QP has no solution.
            reachable = normals[-1] @ self.senses.own[VELOCITY : VELOCITY + 3] - 0.9 * e.push
            bounds = np.r_[bounds, max(speed, reachable, -0.5 * e.speed)]
        # The optimum gives xi / (1 + xi) of the rate asked for, so ask for that much more.
        wish = np.array(cruise(e, as_vec(self.here, "position"), target, True, 0.0, 1.0))
        speed = np.linalg.norm(wish)
        lyapunov = np.r_[-wish / (speed + 1e-12), -1]
        rate = speed * (1 + SLACK_WEIGHT) / SLACK_WEIGHT
        rows = np.vstack([np.c_[normals, np.zeros(len(normals))], lyapunov, np.eye(3, 4)])
        low, high = self.velocity_box()
        solver = osqp.OSQP(algebra="builtin")
        solver.setup(
            COST,
            np.zeros(4),
            sparse.csc_matrix(rows),
            np.r_[np.full(len(bounds) + 1, -np.inf), low],
            np.r_[bounds, -rate, high],
            verbose=False,
            eps_abs=1e-5,
            eps_rel=1e-5,
        )
        result = solver.solve(raise_error=False)
        return result.x[:3] if result.info.status == "solved" else None
