"""The checks before any flight, made before a folder is claimed or a process started."""

from oeclbf_ros.choices import MethodName
from oeclbf_ros.core.perception.attention import OnnxAttention
from oeclbf_ros.errors import InputError
from oeclbf_ros.methods import make_controller
from oeclbf_ros.scenario.schema import Scenario


def require_setpoints(scenario: Scenario, who: str) -> None:
    if scenario.method.drives_motors:
        raise InputError(
            f"method: {scenario.method.value} commands motor thrusts at 100 Hz, and {who} "
            "setpoints; fly it with `oeclbf sim` or `bench`, or on board with `oeclbf export`"
        )


def prepare(
    scenario: Scenario, method: MethodName | None, where: str, build: bool = True
) -> Scenario:
    """Set its method, and make sure that its controller can be built. Building may compile."""
    scenario = scenario.model_copy(update={"method": method or scenario.method})
    try:
        if build:
            make_controller(scenario.settings(), 0)
        else:
            OnnxAttention(scenario.attention_model)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return scenario
