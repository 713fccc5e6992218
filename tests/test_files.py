"""Opening what callers name as files."""

import io
import os
from types import SimpleNamespace

from zerodelay.stream.files import seekable


class WindowsPipe(io.BufferedReader):
    def seekable(self):
        return True


def test_a_pipe_is_not_seekable_whatever_it_claims():
    outlet, inlet = os.pipe()
    os.close(inlet)
    with WindowsPipe(io.FileIO(outlet)) as pipe:
        assert not seekable(pipe)


def test_files_and_objects_without_a_descriptor_are_believed(tmp_path):
    with (tmp_path / "file").open("wb") as file:
        assert seekable(file)
    assert seekable(io.BytesIO())
    assert seekable(SimpleNamespace(seekable=lambda: True))
    assert not seekable(io.RawIOBase())
    assert not seekable(SimpleNamespace(read=bytes))
