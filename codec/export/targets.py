"""From the portable IR to a static library or a WebAssembly module."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from llvmlite import binding

from zerodelay.checks import one_of
from zerodelay.errors import Error, InputError
from zerodelay.export import lowering, soft_float
from zerodelay.export.records import OPTIONS_NAME

# All are little-endian, with IEEE arithmetic. The first processor of each is the default.
PROCESSORS = {
    "wasm32": ("generic",),
    "x86_64-linux-gnu": ("x86-64-v2", "x86-64-v3", "x86-64-v4", "native"),
    "aarch64-linux-gnu": ("generic", "native"),
    "thumbv7em-none-eabihf": ("cortex-m4", "cortex-m7"),
    "thumbv8m.main-none-eabihf": ("cortex-m33",),
}
WASM_FEATURES = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext"
WASM_STACK = 1 << 15
SMALL_INLINING = 50  # LLVM's own threshold when it optimizes for size


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str = ""

    @property
    def is_wasm(self) -> bool:
        return self.triple == "wasm32"

    @property
    def is_linux(self) -> bool:
        """Elsewhere, the code's size counts for more than the last of its speed."""
        return "linux" in self.triple

    @property
    def llvm_triple(self) -> str:
        """With its vendor, or LLVM would take the system for that and miss the ABI."""
        architecture, _, rest = self.triple.partition("-")
        return f"{architecture}-unknown-{rest or 'unknown'}"

    @property
    def product(self) -> str:
        return "zerodelay.wasm" if self.is_wasm else "libzerodelay.a"


def find(triple: str, cpu: str | None) -> Target:
    """A triple may name its vendor, as compilers print it. The library needs nothing of glibc's own."""
    plain = re.sub(r"-(unknown|pc)\b", "", triple.strip().lower())
    triple = one_of("the target", re.sub(r"-linux(-musl)?$", "-linux-gnu", plain), PROCESSORS)
    cpu = one_of(f"the processor for {triple}", cpu or PROCESSORS[triple][0], PROCESSORS[triple])
    if not find_spec("ziglang"):
        raise InputError('exporting needs a linker: install the export extra, as in pip install ".[export]"')
    if cpu != "native":
        return Target(triple, cpu, WASM_FEATURES if triple == "wasm32" else "")
    if binding.get_process_triple().split("-")[0] != triple.split("-")[0]:
        raise InputError(f"this machine's processor is not one for {triple}")
    return Target(triple, binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())


def _machine(target: Target) -> binding.TargetMachine:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    reloc = "pic" if target.is_linux else "static"
    return binding.Target.from_triple(target.llvm_triple).create_target_machine(
        target.cpu, target.features, opt=3, reloc=reloc, codemodel="default"
    )


def _module(target: Target, machine: binding.TargetMachine, options: bytes) -> binding.ModuleRef:
    """With the options in place. Pointers lose this machine's alignment, and so take the target's."""
    text = re.sub(r"(?m)^target .*", "", lowering.portable_ir())
    text = re.sub(r"(?m)(\b(?:load|store) ptr\b.*), align 8\b", r"\1", text)
    text = text.replace("@sqrt(", "@llvm.sqrt.f64(")  # Older LLVMs would leave it to a library.
    escaped = "".join(f"\\{byte:02X}" for byte in options)
    defined = f'@{OPTIONS_NAME} = constant [{len(options)} x i8] c"{escaped}", align 64'
    text = re.sub(rf"(?m)^@{OPTIONS_NAME} = .*", lambda _: defined, text)
    return binding.parse_assembly(
        f'target triple = "{target.llvm_triple}"\ntarget datalayout = "{machine.target_data}"\n{text}'
    )


def _hide(module: binding.ModuleRef, but: Collection[str]) -> None:
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in but:
            value.linkage = "internal"


def _object(target: Target, options: bytes, names: Collection[str]) -> bytes:
    """The code of the functions named. No other symbol is visible."""
    module = _module(target, machine := _machine(target), options)
    # Only the back end calls the arithmetic, so the optimizer would drop it if it were hidden already.
    _hide(module, [*names, *(soft_float.ARM_CALLS if target.triple.startswith("thumb") else ())])
    tuning = binding.create_pipeline_tuning_options(speed_level=3 if target.is_linux else 2)
    tuning.loop_unrolling = tuning.loop_interleaving = target.is_linux
    tuning.loop_vectorization, tuning.slp_vectorization = target.is_linux, False
    if not target.is_linux:
        tuning.inlining_threshold = SMALL_INLINING
    for _ in range(2):  # The first round inlines, and leaves much for the second to fold.
        passes = binding.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
    _hide(module, names)
    return bytes(machine.emit_object(module))


def build(target: Target, options: bytes) -> bytes:
    """In a library each end is an object of its own, so that a program links only those that it calls."""
    ends = {"encoder.o": lowering.ENCODING, "decoder.o": lowering.DECODING}
    command = ["ar", "--format=gnu", "rcsD", target.product]
    if target.is_wasm:
        ends = {"both.o": lowering.ENCODING | lowering.DECODING}
        command = ["wasm-ld", "--no-entry", "--strip-all", "--compress-relocations", "-o", target.product]
        command += ["--stack-first", f"-zstack-size={WASM_STACK}"]
        command += [f"--export={name}" for name in (*ends["both.o"], "__heap_base")]
    with tempfile.TemporaryDirectory() as folder:
        for name, functions in ends.items():
            Path(folder, name).write_bytes(_object(target, options, functions))
        linker = [sys.executable, "-m", "ziglang", *command, *ends]
        result = subprocess.run(linker, cwd=folder, capture_output=True, check=False)
        if result.returncode:
            raise Error(f"linking failed: {result.stderr.decode(errors='replace')}")
        return Path(folder, target.product).read_bytes()
