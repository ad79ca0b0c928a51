"""Scores with ONNX Runtime in int8, from feature rows to logits."""

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from inputs import EMBEDDINGS, HIDDEN, INPUT_ZERO, OUTPUT, Embedding, Integers, Layer
from timing import report_scoring

Feed = dict[str, NDArray[np.generic]]


class Graph:
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix  # keeps the names of an inner graph apart
        self.inputs: list[ValueInfoProto] = []
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def input(self, name: str, element: int, shape: list[str | int]) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def constant(self, value: ArrayLike) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def apply(self, operator: str, *inputs: str, **attributes: int | str) -> str:
        output = f"{self.prefix}node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def graph(self, *outputs: str) -> GraphProto:
        described = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        return helper.make_graph(self.nodes, f"{self.prefix}pgtags", self.inputs, described, self.constants)

    def session(self, output: str) -> onnxruntime.InferenceSession:
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = helper.make_model(self.graph(output), opset_imports=opsets, ir_version=8).SerializeToString()
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def embed(g: Graph, embedding: Embedding) -> str:
    """ONNX has no embedding bag, so lists are padded with a row of zeros."""
    table = np.pad(embedding.table, ((0, 1), (0, 0)))
    rows = g.input(embedding.name, TensorProto.INT32, ["batch", f"{embedding.name}_length"])
    scales = g.input(f"{embedding.name}_scales", TensorProto.FLOAT, ["batch", 1])
    # A product with ones was the fastest of the ways to sum bytes.
    ones = g.apply("Expand", g.constant(np.ones((1, 1), np.uint8)), g.apply("Shape", rows, start=1))
    product = g.apply("MatMulInteger", ones, g.apply("Gather", g.constant(table), rows))
    sums = g.apply("Cast", g.apply("Squeeze", product, g.constant([1])), to=TensorProto.FLOAT)
    return g.apply("Mul", sums, scales)


def integer_layers(g: Graph, inputs: str) -> str:
    """Quantised statically, with the scales of pgtags. Saturating at zero is the ReLU."""
    one, zero, input_zero = g.constant(np.float32(1)), g.constant(np.uint8(0)), g.constant(np.uint8(INPUT_ZERO))

    def gemm(values: str, values_zero: str, layer: Layer, *output_scale_and_zero: str) -> str:
        weights = map(g.constant, (layer.weights, layer.scales, np.zeros(len(layer.scales), np.int8)))
        biases = g.constant(np.round(layer.biases / layer.scales).astype(np.int32))
        return g.apply("QGemm", values, one, values_zero, *weights, biases, *output_scale_and_zero, domain="com.microsoft")

    hidden = gemm(g.apply("QuantizeLinear", inputs, one, input_zero), input_zero, HIDDEN, one, zero)
    return gemm(hidden, zero, OUTPUT)


def prepare(places: Integers) -> Feed:
    feed: Feed = {}
    for embedding in EMBEDDINGS:
        feed[embedding.name] = embedding.padded(places, len(embedding.table))
        feed[f"{embedding.name}_scales"] = embedding.scales[places]
    return feed


def main() -> None:
    g = Graph()
    output = integer_layers(g, g.apply("Concat", *(embed(g, embedding) for embedding in EMBEDDINGS), axis=1))
    session = g.session(output)
    report_scoring(prepare, lambda feed: session.run([output], feed), lambda places: session.run([output], prepare(places))[0])


if __name__ == "__main__":
    main()
