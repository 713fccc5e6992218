"""Stand-ins for pipes."""

import io


class Pipe(io.BytesIO):
    """Cannot seek, and gives at most `size` bytes a read."""

    def __init__(self, data, size=1 << 16):
        super().__init__(data)
        self._size = size

    def seekable(self):
        return False

    def read1(self, size):
        return self.read(min(size, self._size))
