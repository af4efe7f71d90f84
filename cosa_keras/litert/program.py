"""Running a converted graph. It needs no TensorFlow."""

from queue import Empty, LifoQueue
from threading import Semaphore
from typing import Any

import numpy as np

from cosa_keras.terminal import silenced

Arrays = dict[str, np.ndarray]


class Program:
    """The `content` of a `.tflite` file, which any thread may call.

    Up to `lanes` calls run at once, each on `threads` cores. A lane has its own copy of the
    weights, so one is opened only when the others are busy.
    """

    def __init__(self, content: bytes, threads: int = 1, lanes: int = 1) -> None:
        self.content, self._threads = content, threads
        self._idle, self._room = LifoQueue[Any](), Semaphore(lanes)
        with silenced():  # LiteRT announces its kernels, once in a process.
            self._idle.put(self._opened())

    def __call__(self, signature: str, **inputs: Any) -> Arrays:
        with self._room:
            try:
                interpreter = self._idle.get_nowait()
            except Empty:
                interpreter = self._opened()
            arrays = {name: np.asarray(x, order="C") for name, x in inputs.items()}
            outputs: Arrays = interpreter.get_signature_runner(signature)(**arrays)
            self._idle.put(interpreter)  # One that has failed is dropped.
        return outputs

    def _opened(self) -> Any:
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(model_content=self.content, num_threads=self._threads)
        interpreter.allocate_tensors()
        return interpreter
