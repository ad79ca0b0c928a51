"""Scores the name LSTM and its head with ONNX Runtime in int8, from tokens to logits.

    score_lstm.py stock|folded
"""

import sys

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from inputs import INPUT_ZERO, LISTS, Floats, Integers, read, read_layer
from score_onnx import Feed, Graph, integer_layers
from timing import report_scoring

STATE_UNIT, GATE_UNIT = map(int, read("lstm_constants"))
NAMES = LISTS[0]
RECURRENT = read_layer("recurrent", None, INPUT_ZERO, GATE_UNIT)
WIDTH = len(RECURRENT.weights)

# pgtags orders the gates i, f, g, o and halves those of the sigmoids. ONNX orders them i, o, f, g.
ORDER = np.arange(4 * WIDTH).reshape(4, WIDTH)[[0, 3, 1, 2]].ravel()
DOUBLE = np.repeat(np.float32([2, 2, 2, 1]), WIDTH)
TABLE = np.ascontiguousarray(read("lstm_table", "int8").reshape(-1, 4 * WIDTH)[:, ORDER])
TABLE_SCALES = read("lstm_multipliers", "int16")[ORDER].astype(np.float32) / GATE_UNIT * DOUBLE
WEIGHTS = np.ascontiguousarray(RECURRENT.weights[:, ORDER])
SCALES = RECURRENT.scales[ORDER] * STATE_UNIT * DOUBLE
BIASES = RECURRENT.biases[ORDER] * DOUBLE


def unfold() -> tuple[Floats, Floats]:
    """Factors the table back into an embedding and input weights, as the LSTM operator wants."""
    table = TABLE * TABLE_SCALES
    basis = np.linalg.eigh(table.T @ table).eigenvectors[:, -WIDTH:]
    # A rotation evens out the sizes of the columns, which share one scale when quantised.
    basis = basis @ np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH))).Q.astype(np.float32)
    return table @ basis, np.ascontiguousarray(basis.T)


def stock_lstm(g: Graph, tokens: str, lengths: str) -> str:
    """What onnxruntime.quantization makes of the LSTM operator."""
    embedding, input_weights = unfold()
    vectors = g.apply("Gather", g.constant(embedding), tokens)
    biases = g.constant(np.concatenate([BIASES, np.zeros_like(BIASES)])[None])

    def constants(*arrays: NDArray[np.generic]) -> list[str]:
        return [g.constant(array[None]) for array in arrays]

    input_scales = np.abs(input_weights).max(0) / 63  # 7 bits, so that AVX2 cannot saturate
    zeros = np.zeros(4 * WIDTH, np.int8)
    weights = constants(np.round(input_weights / input_scales).astype(np.int8), WEIGHTS)
    inputs = [vectors, *weights, biases, lengths, "", "", "", *constants(input_scales, zeros, SCALES, zeros)]
    g.nodes.append(helper.make_node("DynamicQuantizeLSTM", inputs, ["", "last"], hidden_size=WIDTH, domain="com.microsoft"))
    return g.apply("Squeeze", "last", g.constant([0]))


def folded_lstm(g: Graph, tokens: str, lengths: str) -> str:
    """A loop that, like pgtags, looks up the input projection and multiplies only the state."""
    step = Graph("step_")
    state, cell = (step.input(name, TensorProto.FLOAT, ["batch", WIDTH]) for name in ("state", "cell"))
    token = step.input("token", TensorProto.INT32, ["batch"])
    scale, zero = g.constant(np.float32(1 / STATE_UNIT)), g.constant(np.uint8(INPUT_ZERO))
    weights = map(g.constant, (WEIGHTS, SCALES, np.zeros(4 * WIDTH, np.int8)))
    product = step.apply("QGemm", step.apply("QuantizeLinear", state, scale, zero), scale, zero, *weights, domain="com.microsoft")
    sums = step.apply("Add", product, step.apply("Gather", g.constant(TABLE * TABLE_SCALES + BIASES), token))
    step.nodes.append(helper.make_node("Split", [sums], list("iofg"), axis=1))
    i, o, f = (step.apply("Sigmoid", gate) for gate in "iof")
    cell = step.apply("Add", step.apply("Mul", f, cell), step.apply("Mul", i, step.apply("Tanh", "g")))
    state = step.apply("Mul", o, step.apply("Tanh", cell))

    zeros = g.apply("ConstantOfShape", g.apply("Concat", g.apply("Shape", lengths), g.constant([WIDTH]), axis=0))
    body = step.graph(state, cell, step.apply("Identity", state))
    g.nodes.append(helper.make_node("Scan", [zeros, zeros, tokens], ["end", "end_cell", "states"], body=body, num_scan_inputs=1))
    return g.apply("GatherND", "states", g.input("last_steps", TensorProto.INT64, ["batch", 2]))


def main() -> None:
    folded = sys.argv[1] == "folded"
    g = Graph()
    tokens, lengths = g.input("tokens", TensorProto.INT32, ["steps", "batch"]), g.input("lengths", TensorProto.INT32, ["batch"])
    last = (folded_lstm if folded else stock_lstm)(g, tokens, lengths)
    output = integer_layers(g, g.apply("Mul", last, g.constant(np.float32(STATE_UNIT))))
    session = g.session(output)

    def prepare(places: Integers) -> Feed:
        feed: Feed = {"tokens": np.ascontiguousarray(NAMES.padded(places, 0).T), "lengths": NAMES.lengths[places]}
        if folded:
            feed["last_steps"] = np.stack([NAMES.lengths[places] - 1, np.arange(len(places))], axis=1)
        return feed

    report_scoring(prepare, lambda feed: session.run([output], feed), lambda places: session.run([output], prepare(places))[0])


if __name__ == "__main__":
    main()
