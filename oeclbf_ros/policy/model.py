"""A trained policy, in onnxruntime."""

import numpy as np

from oeclbf_ros.core.onnx_model import opening
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.policy.observation import FORMAT, NO_LIMIT, SIZE
from oeclbf_ros.resources import policy_model


class Policy:
    """Raises InputError at once if the file is missing or is no policy."""

    def __init__(self, model: str | None = None) -> None:
        self.path = policy_model(model)
        with opening(self.path, "policy", [FORMAT]) as (self._session, _):
            metadata = self._session.get_modelmeta().custom_metadata_map
            # m on each axis that a goal counts as away at most; and the most that a motor is asked
            self.reach = float(metadata.get("reach", NO_LIMIT))
            self.ceiling = float(metadata.get("ceiling", NO_LIMIT))
            motors = self(np.zeros((2, SIZE), np.float32))
            if motors.shape != (2, 4) or not np.isfinite(motors).all():
                raise ValueError("it does not give four finite thrusts for each drone")

    def __call__(self, observations: Array) -> Array:
        motors: Array = self._session.run(["motors"], {"observations": observations})[0]
        return motors
