"""`oeclbf export`: a mean-embedding policy as one C file, with no heap and no library."""

from pathlib import Path
from typing import NamedTuple

import onnx

from oeclbf_ros.core.vectors import Array
from oeclbf_ros.errors import InputError
from oeclbf_ros.outputs import new_file
from oeclbf_ros.policy.model import Policy
from oeclbf_ros.policy.observation import EACH, NEIGHBOURS, OWN
from oeclbf_ros.resources import digest

Layer = tuple[Array, Array]  # weights (outputs, inputs), and biases
# Each layer's name in C, and in the network
LAYERS = {"own1": "own.0", "own2": "own.2", "near1": "others.embed.0", "near2": "others.embed.2"}
LAYERS["head"] = "head"
NEEDED = {f"{at}.weight" for at in LAYERS.values()}


class Cost(NamedTuple):
    parameters: int
    multiplications: int  # each with its addition
    tanhs: int
    stack: int  # bytes of arrays


def export_c(model: str, out: Path) -> Cost:
    policy = Policy(model)
    path, tensors = policy.path, onnx.load(policy.path).graph.initializer
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor).astype(float) for tensor in tensors}
    if not stored.keys() >= NEEDED:
        raise InputError(f"{path}: only a policy with --encoder mean can be exported; name one")
    layers = _layers(stored)
    own, near = len(layers["own1"][1]), len(layers["near1"][1])
    arrays = "".join(
        _array(f"{name}_{part}", values)
        for name, layer in layers.items()
        for part, values in zip("wb", layer, strict=True)
    )
    with new_file(out, "--out") as file:
        file.write(
            _SOURCE.format(digest=digest(path), arrays=arrays, own=own, near=near, policy=policy)
        )
    uses = {name: NEIGHBOURS if name.startswith("near") else 1 for name in layers}
    return Cost(
        sum(w.size + b.size for w, b in layers.values()),
        sum(uses[name] * w.size for name, (w, _) in layers.items()),
        2 * own + 2 * NEIGHBOURS * near,
        4 * (OWN + 2 * own + 3 * near),
    )


def _layers(stored: dict[str, Array]) -> dict[str, Layer]:
    """With the scaling of the inputs, the mean and the mixer folded into the first and last."""
    layers = {name: (stored[f"{at}.weight"], stored[f"{at}.bias"]) for name, at in LAYERS.items()}
    for name, inputs in (("own1", slice(OWN)), ("near1", slice(OWN, OWN + EACH))):
        weights = layers[name][0] * stored["scales"][inputs]
        layers[name] = weights, layers[name][1] - weights @ stored["centre"][inputs]
    weights, biases = layers["head"]
    weights[:, len(layers["own2"][1]) :] /= NEIGHBOURS
    return layers | {"head": (stored["mixer"] @ weights, stored["mixer"] @ biases + stored["trim"])}


def _array(name: str, values: Array) -> str:
    rows = (
        " ".join(f"{value:.8e}f," for value in values.ravel()[k : k + 5])
        for k in range(0, values.size, 5)
    )
    return f"static const float {name}[{values.size}] = {{\n  " + "\n  ".join(rows) + "\n};\n"


_SOURCE = f"""\
/* A swarm policy for a Crazyflie, written by `oeclbf export`. It has not flown on hardware.
 * Model: SHA-256 {{digest}}
 *
 * Call oeclbf_policy at 100 Hz. Units are m, s and rad. The world frame has z up, and the drone
 * must start within 30 degrees of facing its +x. On the floor, give it a goal straight above.
 *   in[0..2]    position less the goal      in[3..5]    velocity
 *   in[6..14]   body-to-world rotation, by rows      in[15..17]  body rates
 *   in[18..53]  the six nearest drones: each one's position and velocity, less this drone's.
 *               Put a missing one 4 m away and at rest.
 *   out[0..3]   motors M1 to M4, from -1 (no thrust) to 1 (0.12 N)
 */

{{arrays}}
static float limit(float x, float most) {{{{
  return x > most ? most : x < -most ? -most : x;
}}}}

/* tanh by its continued fraction, within 3e-7 */
static float squash(float x) {{{{
  float square, tail = 27.0f;
  int k;
  x = limit(x, 9.0f);
  square = x * x;
  for (k = 25; k > 0; k -= 2) tail = (float)k + square / tail;
  return x / tail;
}}}}

static void layer(const float *w, const float *b, const float *in, int inputs, float *out,
                  int outputs, int squashes) {{{{
  int i, j;
  for (i = 0; i < outputs; i++) {{{{
    float sum = b[i];
    for (j = 0; j < inputs; j++) sum += w[i * inputs + j] * in[j];
    out[i] = squashes ? squash(sum) : sum;
  }}}}
}}}}

void oeclbf_policy(const float in[54], float out[4]) {{{{
  float self[{OWN}], hidden[{{own}}], near[{{near}}], embedded[{{near}}], both[{{own}} + {{near}}];
  float top = {{policy.ceiling:e}}f;
  int i, k;
  for (i = 0; i < {OWN}; i++) self[i] = i < 3 ? limit(in[i], {{policy.reach:e}}f) : in[i];
  layer(own1_w, own1_b, self, {OWN}, hidden, {{own}}, 1);
  layer(own2_w, own2_b, hidden, {{own}}, both, {{own}}, 1);
  for (k = 0; k < {NEIGHBOURS}; k++) {{{{
    layer(near1_w, near1_b, in + {OWN} + {EACH} * k, {EACH}, near, {{near}}, 1);
    layer(near2_w, near2_b, near, {{near}}, embedded, {{near}}, 1);
    for (i = 0; i < {{near}}; i++) both[{{own}} + i] = (k ? both[{{own}} + i] : 0.0f) + embedded[i];
  }}}}
  layer(head_w, head_b, both, {{own}} + {{near}}, out, 4, 0);
  /* At the limit, attitude comes before height. */
  for (i = 0; i < 4; i++) top = out[i] > top ? out[i] : top;
  for (i = 0; i < 4; i++) out[i] = limit(out[i] - (top - {{policy.ceiling:e}}f), 1.0f);
}}}}
"""
