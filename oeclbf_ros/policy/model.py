"""A trained policy, in onnxruntime."""

from pathlib import Path

import numpy as np

from oeclbf_ros.core.perception.attention import open_session
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.errors import InputError
from oeclbf_ros.policy.observation import FORMAT, SIZE
from oeclbf_ros.resources import policy_model

_MEND = "remove policy_model to use the shipped one, or make one with `oeclbf train policy`"


class Policy:
    """Raises InputError at once if the file is missing or is no policy."""

    def __init__(self, model: str | None = None) -> None:
        self.path: Path = policy_model(model)
        if not self.path.is_file():
            raise InputError(f"policy_model: there is no file {self.path}; {_MEND}")
        try:
            self._session, found = open_session(self.path, self.path.stat().st_mtime_ns)
            if found != FORMAT:
                raise ValueError(f"its format is {found}, not {FORMAT}")
            motors = self(np.zeros((2, SIZE), np.float32))
            if motors.shape != (2, 4) or not np.isfinite(motors).all():
                raise ValueError("it does not give four finite thrusts for each drone")
        except Exception as error:  # onnxruntime's errors share no other base class
            raise InputError(f"policy_model: {self.path} is no policy ({error}); {_MEND}") from None

    def __call__(self, observations: Array) -> Array:
        motors: Array = self._session.run(["motors"], {"observations": observations})[0]
        return motors
