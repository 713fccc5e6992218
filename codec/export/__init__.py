"""The audio mode's byte streams for other platforms: a C library, or WebAssembly.

There is no second codec. `encoder` and `decoder` put a C interface around the kernels that Python runs,
`lowering` has Numba turn them into LLVM's IR, and `targets` hands that to another of LLVM's back ends.
"""
