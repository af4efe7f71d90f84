"""Running a converted graph. It needs no TensorFlow."""

from pathlib import Path
from queue import Empty, LifoQueue
from threading import Semaphore
from typing import Any

import numpy as np

from cosa_keras.terminal import silenced

Arrays = dict[str, np.ndarray]


class Program:
    """A `.tflite` file, or its bytes, that any thread may call.

    Up to `lanes` calls run at once, each on `threads` cores. A lane has its own copy of the
    weights, so one is opened only when the others are busy.
    """

    def __init__(self, source: Path | bytes, threads: int = 1, lanes: int = 1) -> None:
        self._source, self._threads = source, threads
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

        if isinstance(self._source, bytes):
            interpreter = Interpreter(model_content=self._source, num_threads=self._threads)
        else:
            interpreter = Interpreter(str(self._source), num_threads=self._threads)
        interpreter.allocate_tensors()
        return interpreter
