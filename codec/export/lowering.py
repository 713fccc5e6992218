"""Has Numba write the exported functions as LLVM's IR, for any target and any options.

Optimizing would bake this processor's pointer size into the IR. Numba has one switch for that, which it
reads on import, so this runs as a process of its own.
"""

import os
import subprocess
import sys
from functools import cache
from typing import Any, get_type_hints

import numba
from llvmlite import binding, ir

from zerodelay.errors import Error
from zerodelay.export import decoder, encoder
from zerodelay.export.interface import Address

ENCODING, DECODING = (
    {name: function for name, function in vars(module).items() if name.startswith("zd_")}
    for module in (encoder, decoder)
)
INT32, INT64 = ir.IntType(32), ir.IntType(64)


@cache
def portable_ir() -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    # -P, since the working directory's files are not ours to import.
    command = [sys.executable, "-P", "-m", __name__]
    result = subprocess.run(command, env=environment | {"NUMBA_OPT": "0"}, capture_output=True, check=False)
    if result.returncode:
        raise Error(f"Numba could not compile the kernels: {result.stderr.decode(errors='replace')}")
    return result.stdout.decode()


def _with_c_interface(name: str, function: Any) -> list[binding.ModuleRef]:
    """The function, and a wrapper from C's calling convention to Numba's."""
    hints = [
        hint for key, hint in get_type_hints(function.py_func, include_extras=True).items() if key != "return"
    ]
    function.compile(signature := (numba.int64,) * len(hints))
    compiled, module = function.overloads[signature], ir.Module()
    kinds = [ir.IntType(8).as_pointer() if hint == Address else INT32 for hint in hints]
    wrapper = ir.Function(module, ir.FunctionType(INT32, kinds), name)
    builder, context = ir.IRBuilder(wrapper.append_basic_block()), compiled.target_context
    arguments = [
        (builder.sext if each.type == INT32 else builder.ptrtoint)(each, INT64) for each in wrapper.args
    ]
    inner, returned = context.declare_function(module, compiled.fndesc), compiled.signature.return_type
    _, result = context.call_conv.call_function(builder, inner, returned, signature, arguments)
    builder.ret(builder.trunc(result, INT32))
    return [compiled.library._get_module_for_linking().clone(), binding.parse_assembly(str(module))]


if __name__ == "__main__":
    whole = binding.parse_assembly("")
    for entry in (ENCODING | DECODING).items():
        inner, wrapper = _with_c_interface(*entry)
        wrapper.link_in(inner)
        whole.link_in(wrapper)
    sys.stdout.buffer.write(str(whole).encode())
