"""A user's network as a graph, and a hash of all that decides its output."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from graphlib import TopologicalSorter
from typing import Any

import tensorflow as tf

from cosa_keras.errors import CosaError

# Operations whose result the graph and the weights do not decide.
_UNREPEATABLE = re.compile(r"PyFunc|^Random|^TruncatedNormal|^Multinomial|^Assign|^LookupTable")
_OF_THE_MACHINE = ("config", "config_proto", "executor_type")


class TracedNetwork:
    """`function` on [batch, size, size, 3] pixels. `shape` is that of one photo's output."""

    def __init__(self, function: Callable[[tf.Tensor], Any], size: int, name: str) -> None:
        pixels = tf.TensorSpec((None, size, size, 3), tf.float32)
        try:
            self.call = tf.function(function, autograph=False).get_concrete_function(pixels)
        except Exception as error:  # It is the user's code.
            raise CosaError(
                f"The encoder {name} can't be traced on pixels [batch, {size}, {size}, 3]. "
                f"It must be made of Keras or TensorFlow operations. {error}"
            ) from error
        if not isinstance(output := self.call.structured_outputs, tf.Tensor):
            raise CosaError(f"The encoder {name} must give one tensor. Received: {output}.")
        self._graph = self.call.graph.as_graph_def()
        self._functions = {each.signature.name: each for each in self._graph.library.function}
        nodes = [*self._graph.node, *(x for f in self._functions.values() for x in f.node_def)]
        if odd := next((node.op for node in nodes if _UNREPEATABLE.search(node.op)), None):
            raise CosaError(
                f"The encoder {name} uses the operation {odd}, so its features can't be stored or "
                "exported. Call its layers with training=False, and keep NumPy and tables out."
            )
        self.variables: list[tf.Variable] = list(self.call.variables)
        probe = self.call(tf.zeros((2, size, size, 3)))
        if probe.shape.rank not in (2, 3, 4) or probe.shape[0] != 2 or 0 in probe.shape:
            raise CosaError(
                f"The encoder {name} must give [batch, rows, columns, width], [batch, regions, "
                f"width] or [batch, width]. Received, for a batch of 2: {probe.shape}."
            )
        self.shape: tuple[int, ...] = tuple(probe.shape[1:])
        inputs = [tensor.op.name for tensor in self.call.inputs]
        self._structure = self._hash(self._graph.node, inputs, [self.call.outputs[0].op.name])

    def digest(self) -> str:
        """Of the operations and the weights as they are now, whatever the layers are named."""
        variables = {id(variable.handle): variable for variable in self.variables}
        values = (variables.get(id(x), x) for x in self.call.captured_inputs)
        # `tf.fingerprint` is fast enough to take on every use, and is fixed for all versions.
        each = [tf.fingerprint(tf.reshape(x, (1, -1))).numpy().tobytes().hex() for x in values]
        return _sha256(self._structure, each)

    def _hash(self, nodes: Iterable[Any], inputs: list[str], outputs: list[str]) -> str:
        """Each node's hash covers its operation, its attributes and the hashes of its inputs."""
        by_name = {node.name: node for node in nodes}
        feeds = {name: [x for x in node.input if x[0] != "^"] for name, node in by_name.items()}
        hashes = {name: str(place) for place, name in enumerate(inputs)}

        def of(tensor: str) -> str:
            node, _, output = tensor.partition(":")
            return f"{hashes[node]}:{output}"

        needs = {name: [x.partition(":")[0] for x in fed] for name, fed in feeds.items()}
        for name in TopologicalSorter(needs).static_order():
            if name not in hashes:
                node, fed = by_name[name], [of(x) for x in feeds[name]]
                hashes[name] = _sha256(node.op, self._attributes(node.attr), fed)
        return _sha256([of(x) for x in outputs])

    def _attributes(self, attributes: Mapping[str, Any]) -> dict[str, object]:
        found: dict[str, object] = {}
        for key in sorted(attributes):
            value = attributes[key]
            if called := [value.func] if value.HasField("func") else value.list.func:
                found[key] = [self._function_hash(self._functions[each.name]) for each in called]
            elif not key.startswith("_") and key not in _OF_THE_MACHINE:
                found[key] = hashlib.sha256(value.SerializeToString(deterministic=True)).hexdigest()
        return found

    def _function_hash(self, function: Any) -> str:
        inputs = [argument.name for argument in function.signature.input_arg]
        outputs = [function.ret[argument.name] for argument in function.signature.output_arg]
        return self._hash(function.node_def, inputs, outputs)


def _sha256(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
