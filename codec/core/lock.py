"""The lock of a stateful object. Kernels release the GIL, so two threads in one would corrupt its state."""

import threading


class Lock:
    """Use it as `with lock.held:`, which runs no Python code. Its copies and pickles are new locks."""

    def __init__(self) -> None:
        self.held = threading.Lock()

    def __reduce__(self) -> tuple[type["Lock"], tuple[()]]:
        return Lock, ()
