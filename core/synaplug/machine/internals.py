"""Every name of numba's that is not public. A new numba can break this file alone.

pyproject.toml bounds numba at the newest version with which the tests have passed.
"""

import contextlib
import gc
import importlib
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from numba import config
from numba.core import cgutils, ir, serialize
from numba.core.caching import FunctionCache, NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, CompileResult, DefaultPassBuilder
from numba.core.compiler_lock import global_compiler_lock as compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import ConstantInferenceError, TypingError
from numba.core.extending import _Intrinsic as Intrinsic
from numba.core.imputils import impl_ret_borrowed
from numba.core.ir_utils import build_definitions, remove_dead_extensions
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.core.typed_passes import NopythonTypeInference
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate

__all__ = [
    "AbstractTemplate",
    "AttributeTemplate",
    "ConstantInferenceError",
    "Intrinsic",
    "NullCache",
    "TypingError",
    "cgutils",
    "compiler_lock",
    "cpu_target",
    "impl_ret_borrowed",
    "ir",
]

#: The options of a function that only other compiled code calls.
INNER: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
#: What turns that into one which Python calls.
CALLABLE: dict[str, Any] = {"no_cpython_wrapper": False}
NO_ALLOCATION: dict[str, Any] = {"_nrt": False}
_SWITCHES = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    def compile(self, sig: Any) -> Any:
        with compiler_lock, _compiling():
            known = len(self.overloads)
            entry = super().compile(sig)
            if len(self.overloads) > known and not self.targetoptions.get("no_cpython_wrapper"):
                result = list(self.overloads.values())[-1]
                for environment in result._find_referenced_environments():  # Those of its parts.
                    result.codegen.set_env(environment.env_name, environment)
            return entry


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """The code of a function that only other compiled code calls.

    numba would optimise it, and make machine code of it, and then do both again within each
    caller. Here that is left to the outermost one, which saves a third of a compilation. The
    passes over each function stay: without them `noalias` is lost, and loops do not vectorise.
    """

    @property
    def codegen(self) -> Any:
        return self._codegen if not self._finalized else _NO_ENGINE

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


_NO_ENGINE = SimpleNamespace(set_env=lambda name, environment: None)


class _Pipeline(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        state = self.state
        if state.flags.no_cpython_wrapper:
            state.library = _Part(state.targetctx.codegen(), state.func_id.func_qualname)
        return [DefaultPassBuilder.define_nopython_pipeline(state)]


def _keep_writes(statement: Any, lives: set[str], reachable: set[str], *_: Any) -> Any:
    """Show numba's removal of dead code that a statement which may write to an array is alive.

    That pass runs after a comprehension or a closure is inlined. It drops the writes to an array
    that came out of a tuple, a loop or a call, since it does not see who else holds the array.
    """
    step = getattr(statement.value, "op", None)
    if isinstance(statement, ir.SetItem):
        reachable.add(statement.target.name)
    elif step == "inplace_binop" or (step == "call" and len(statement.value.list_vars()) > 2):
        lives.add(statement.target.name)  # A second argument may be a ufunc's `out`.
    return statement


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """Ops have no Python form, so they compile even under `NUMBA_DISABLE_JIT`.

    numba makes so many objects that collecting garbage meanwhile would only add to the wait.
    """
    was_disabled, config.DISABLE_JIT, was_collecting = config.DISABLE_JIT, 0, gc.isenabled()
    gc.disable()
    extensions = remove_dead_extensions.copy()
    remove_dead_extensions.update(dict.fromkeys((ir.SetItem, ir.Assign), _keep_writes))
    try:
        yield
    finally:
        for kind in {ir.SetItem, ir.Assign} - extensions.keys():
            del remove_dead_extensions[kind]
        config.DISABLE_JIT = was_disabled
        if was_collecting:
            gc.enable()


def dispatcher(function: Any, options: dict[str, Any]) -> Any:
    """What `numba.njit(**options)(function)` gives."""
    own = {
        "locals": options.get("locals", {}),
        "pipeline_class": options.get("pipeline_class", _Pipeline),
    }
    rest = {name: value for name, value in options.items() if name not in own}
    return _Dispatcher(
        function, targetoptions=rest | {"nopython": True, "_nrt": options.get("_nrt", True)}, **own
    )


def chosen_options(jitted: Any) -> tuple[dict[str, Any], tuple[Any, ...]]:
    """The options and the signatures that decide what a function under `numba.njit` computes."""
    if not isinstance(jitted, CPUDispatcher):
        return {}, ()
    given = jitted.targetoptions
    options = {name: given[name] for name in ("fastmath", "error_model") if name in given}
    signatures = () if jitted._can_compile else tuple(jitted.nopython_signatures)
    return options | {"locals": dict(jitted.locals)}, signatures


def inner_function(value: Any) -> Any:
    """The Python function behind an intrinsic or a result of `numba.vectorize`, if it is one."""
    if isinstance(value, Intrinsic):
        return value._defn
    return getattr(getattr(value, "_dispatcher", None), "py_func", None)


def _as_pass(name: str, rewrite: Callable[[Any], None]) -> Any:
    @register_pass(mutates_CFG=False, analysis_only=False)
    class Rewrite(FunctionPass):  # type: ignore[misc]
        _name = f"synaplug_{name}"

        def __init__(self) -> None:
            FunctionPass.__init__(self)

        def run_pass(self, state: Any) -> bool:
            rewrite(state)
            state.func_ir._definitions = build_definitions(state.func_ir.blocks)
            return True

    return Rewrite


def rewriting_pipeline(untyped: Callable[[Any], None], typed: Callable[[Any], None]) -> type:
    """numba's pipeline, with `untyped(ir)` before types are inferred and `typed(state)` after."""
    before, after = (
        _as_pass("untyped", lambda state: untyped(state.func_ir)),
        _as_pass("typed", typed),
    )

    class Pipeline(_Pipeline):
        def define_pipelines(self) -> list[Any]:
            (passes,) = super().define_pipelines()
            at = [one for one, _ in passes.passes].index(NopythonTypeInference)
            passes.add_pass_after(before, passes.passes[at - 1][0])
            passes.add_pass_after(after, NopythonTypeInference)
            passes.finalize()
            return [passes]

    return Pipeline


def new_array(context: Any, builder: Any, kind: Any, shape: list[Any]) -> Any:
    """Emit `np.empty(shape)`, for which numba would first compile an allocator."""
    size = itemsize = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides, is_absurd = [], cgutils.false_bit
    for length in shape if kind.layout == "F" else shape[::-1]:
        strides.append(size)
        size, overflows = cgutils.unpack_tuple(builder, builder.smul_with_overflow(size, length), 2)
        is_absurd = builder.or_(
            is_absurd, builder.or_(overflows, cgutils.is_neg_int(builder, length))
        )
    with cgutils.if_unlikely(builder, is_absurd):
        context.call_conv.return_user_exc(builder, ValueError, ("no array can have that shape",))
    memory = context.nrt.meminfo_alloc_aligned(builder, size, 64)
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(context.nrt.meminfo_data(builder, memory), array.data.type)
    strides = strides if kind.layout == "F" else strides[::-1]
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=memory
    )
    return value_of(array)


def address_of(jitted: Any) -> int:
    """Where the code lies of a function that has one signature, for `call_address`."""
    (result,) = jitted.overloads.values()
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def call_address(context: Any, builder: Any, address: Any, signature: Any, values: Any) -> Any:
    """Emit a call to the compiled function at `address`. An error that it raises is passed on."""
    convention, result, arguments = context.call_conv, signature.return_type, signature.args
    kind = convention.get_function_type(result, arguments).as_pointer()
    callee = builder.inttoptr(address, kind)
    status, value = convention.call_function(builder, callee, result, arguments, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return value


def call_object(context: Any, builder: Any, address: Any) -> Any:
    """Emit a call, with no arguments, to the Python object at `address`, which gives an integer."""
    api = context.get_python_api(builder)
    state = api.gil_ensure()
    result = api.call_function_objargs(builder.inttoptr(address, api.pyobj), ())
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        api.gil_release(state)
        context.call_conv.return_exc(builder)  # The error is still set when Python is back.
    code = api.long_as_longlong(result)
    api.decref(result)
    api.gil_release(state)
    return code


def value_of(proxy: Any) -> Any:
    """The LLVM value of a structure that has been filled in field by field."""
    return proxy._getvalue()


def places_of(error: BaseException) -> list[tuple[str, str]]:
    """The file and the line of each statement that numba was working on, innermost first."""
    workers = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    places = [getattr(worker, "loc", None) for worker in reversed(workers)]
    return [(loc.filename, str(loc.line)) for loc in places if isinstance(loc, ir.Loc) and loc.line]


def target(context: Any) -> tuple[Any, ...]:
    """The processor that code is made for, and the switches of numba's that shape it."""
    return context.codegen().magic_tuple(), [repr(getattr(config, name)) for name in _SWITCHES]


def cache_folder(function: Any) -> Path:
    """Where numba would cache `function`. It raises `RuntimeError` if nothing can be written."""
    return Path(FunctionCache(function).cache_path)


def use_cache(jitted: Any, cache: Any) -> None:
    jitted._cache = cache


def pack(result: Any) -> bytes | None:
    """A compiled function as bytes; None if it holds addresses of this process."""
    if result.lifted or result.library.has_dynamic_globals:
        return None
    return serialize.dumps(result._reduce())


def unpack(data: bytes, context: Any) -> Any:
    # numba's own loader first sets up the whole compiler, which is a third of a short program's
    # time. Loading needs only the symbols that these two register.
    rtsys.initialize(context)
    importlib.import_module("numba.cpython.hashing")
    return CompileResult._rebuild(context, *serialize.pickle.loads(data))
