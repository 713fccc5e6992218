"""Stand-ins for pipes."""

import io
import os


class Pipe(io.BytesIO):
    """Cannot seek, and gives at most `size` bytes a read."""

    def __init__(self, data, size=1 << 16):
        super().__init__(data)
        self._size = size

    def seekable(self):
        return False

    def read1(self, size):
        return self.read(min(size, self._size))


class WindowsPipe(io.BufferedReader):
    """A real pipe that, as on Windows, claims to seek and does not. `data` must fit its buffer."""

    def __init__(self, data):
        outlet, inlet = os.pipe()
        os.write(inlet, data)
        os.close(inlet)
        super().__init__(io.FileIO(outlet))
        self._size = len(data)

    def seekable(self):
        return True

    def tell(self):
        return 0

    def seek(self, offset, whence=io.SEEK_SET):
        return offset + self._size * (whence == io.SEEK_END)
