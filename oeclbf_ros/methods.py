"""Making the controller that `method` names."""

from oeclbf_ros.choices import MethodName, Part
from oeclbf_ros.core.controller import Controller
from oeclbf_ros.core.perception.senses import Sensing
from oeclbf_ros.errors import needs_extra
from oeclbf_ros.settings import Settings


def make_controller(
    settings: Settings, drone_id: int, without: frozenset[Part] = frozenset()
) -> Sensing:
    """Raises InputError if its model or its libraries are missing."""
    if settings.method == MethodName.PAPER:
        with needs_extra("paper", "method: paper"):
            from oeclbf_ros.baselines.paper import PaperController
        return PaperController(settings, drone_id)
    if settings.method == MethodName.BVC:
        from oeclbf_ros.baselines.bvc import BvcController

        return BvcController(settings, drone_id)
    if settings.method.drives_motors:
        from oeclbf_ros.policy.methods import Learned, LearnedSafe

        kind = Learned if settings.method == MethodName.LEARNED else LearnedSafe
        return kind(settings, drone_id)
    return Controller(settings, drone_id, without)
