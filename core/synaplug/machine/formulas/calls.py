"""Before types are known: keep numba from compiling its own versions of the words."""

import contextlib
import inspect
import operator
import sys
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import models, register_model, typeof_impl

from synaplug.machine.formulas import draws, missing, nodes, reshapes, words
from synaplug.machine.formulas.nodes import Node, Unsupported
from synaplug.machine.internals import ConstantInferenceError, TypingError, ir

#: Functions that take a list of arrays in NumPy, and only a tuple in numba.
_JOINING = (np.concatenate, np.hstack, np.vstack, np.stack, np.column_stack)


def plain(kind: Any) -> Any:
    """A numba type as a formula takes it: neither a literal, nor one that may be None."""
    return types.unliteral(kind.type if isinstance(kind, types.Optional) else kind)


def leaf(name: str, kind: Any, *, is_shape: bool = False) -> Node:
    """The node for a variable of a numba type."""
    kind = plain(kind)
    if is_shape:
        each = list(kind) if isinstance(kind, types.BaseTuple) else [kind]
        if not each or not all(isinstance(one, types.Integer) for one in each):
            raise Unsupported
        return Node("extent", nodes.INTEGER, (False,) * len(each), name)
    ndim = kind.ndim if isinstance(kind, types.Array) else None
    element = kind.dtype if ndim else kind
    if not isinstance(element, types.Float | types.Integer | types.Boolean):
        raise Unsupported
    dtype = np.dtype(str(element))
    is_weak = not ndim and dtype in (nodes.REAL, nodes.INTEGER)
    return Node("leaf", dtype, (False,) * (ndim or 0), name, is_weak=is_weak)


class Call(types.Dummy, types.Callable):  # type: ignore[misc]
    """The type of a word, where it is called. Its arguments are all the variables of that call.

    Attributes:
        original: The call as it was written, for operands that the word does not take.
        method: If that is the call of a method, the expression that finds it.
        is_new: Whether numba has nothing by its name.
    """

    def __init__(self, word: Any, given: dict[str, Any], original: Any, method: Any) -> None:
        super().__init__(f"word_{id(self)}")
        self._word, self._given, self.original, self.method = word, given, original, method
        self.out, self.is_new = given.pop("out", None), False
        self._where = given.pop("where", None) if self.out else None
        named = *given.values(), self.out, self._where
        operands = [one for one in named if isinstance(one, ir.Var)]
        self.variables = list({v.name: v for v in (*operands, *original.list_vars())}.values())

    def formula(self, node_of: Any) -> Node:
        """`node_of(variable, is_shape=...)` gives the node of each operand."""
        given = {
            name: node_of(one, is_shape=name == "shape") if isinstance(one, ir.Var) else one
            for name, one in self._given.items()
        }
        node = self._word(**given)
        if not self.out:
            return node
        where = self._where and node_of(self._where, is_shape=False)
        return words.copy_into(node_of(self.out, is_shape=False), node, where=where)

    def takes(self, typemap: Any) -> Node | None:
        with contextlib.suppress(Unsupported):
            return self.formula(
                lambda v, is_shape: leaf(v.name, typemap[v.name], is_shape=is_shape)
            )
        return None

    def as_written(self, typing: Any, typemap: Any) -> Any:
        """The signature of the original call."""
        call = self.original
        if call.op == "getitem":
            pair = typemap[call.value.name], typemap[call.index.name]
            return typing.resolve_function_type(operator.getitem, pair, {})
        if call.op != "call" or self.out or self.is_new:
            kinds = [str(kind) for kind in typemap.values() if kind != types.none]
            raise TypingError(f"operands {kinds} do not fit")
        given = tuple([typemap[one.name] for one in call.args])
        named = {name: typemap[one.name] for name, one in call.kws}
        return typing.resolve_function_type(typemap[call.func.name], given, named)

    def get_call_type(self, typing: Any, args: Any, keywords: Any) -> Any:
        typemap = {one.name: kind for one, kind in zip(self.variables, args, strict=True)}
        if (node := self.takes(typemap)) is None:
            found = self.as_written(typing, typemap)
            return found and found.return_type(*args)
        if node.kind == "assign":
            return (typemap[self.out.name] if self.out else types.none)(*args)
        if node.kind == "diagonal":
            return reshapes.diagonal_type(args[0])(*args)
        element = from_dtype(node.dtype)
        return (types.Array(element, node.ndim, "C") if node.ndim else element)(*args)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, signature: Any) -> Any:
        return self


register_model(Call)(models.OpaqueModel)
typeof_impl.register(Call)(lambda value, _: value)


def _constant(function: Any, variable: Any) -> Any:
    try:
        return function.infer_constant(variable)
    except (ConstantInferenceError, KeyError):
        return variable


def _word_of(function: Any, call: Any) -> tuple[Any, bool, Any]:
    """The word that a call names, whether numba lacks it, and the expression of its method."""
    called, method = _constant(function, call.func), _definition(function, call.func)
    if getattr(method, "op", None) == "getattr":
        owner = _constant(function, method.value)
        if isinstance(owner, np.ufunc):
            return words.for_ufunc(owner, method.attr), True, None
        if isinstance(called, ir.Var):
            return words.METHODS.get(method.attr), method.attr in words.NEW, method
    if not (callable(called) and called.__hash__):
        return None, False, None
    name, special = getattr(called, "__name__", ""), sys.modules.get("scipy.special")
    if name in words.SPECIAL and getattr(special, name, None) is called:
        return words.SPECIAL[name], True, None
    word = words.FUNCTIONS.get(called)
    if not word and isinstance(called, np.ufunc):
        has_out = len(call.args) > called.nin or "out" in dict(call.kws)
        word = words.for_ufunc(called) if has_out else None
    return word, called in words.NEW, None


def _definition(function: Any, variable: Any) -> Any:
    try:
        return function.get_definition(variable)
    except KeyError:
        return None


def _may_be_mask(function: Any, index: Any) -> bool:
    source = _definition(function, index)
    is_plain = isinstance(source, ir.Const) or _is_slice(function, source)
    return not is_plain and getattr(source, "op", None) not in ("build_tuple", "pair_first")


def _is_slice(function: Any, source: Any) -> bool:
    return getattr(source, "op", None) == "call" and _constant(function, source.func) is slice


def _as_word(function: Any, value: Any) -> Call | None:
    if value.op == "binop" and value.fn is operator.matmul:
        return Call(words.FUNCTIONS[value.fn], {"a": value.lhs, "b": value.rhs}, value, None)
    if value.op == "getitem" and _may_be_mask(function, value.index):
        return Call(words.masked, {"a": value.value, "mask": value.index}, value, None)
    if value.op != "call" or value.vararg:
        return None
    word, is_new, method = _word_of(function, value)
    if word is None:
        return None
    operands = [method.value, *value.args] if method else value.args
    named, signature = dict(value.kws), inspect.signature(word)
    written = {"out": named.pop("out", None)}
    if isinstance(_constant(function, value.func), np.ufunc):
        if len(operands) == len(signature.parameters) + 1:
            *operands, written["out"] = operands
        if written["out"]:
            written["where"] = named.pop("where", None)
    try:
        given = dict(signature.bind(*operands, **named).arguments)
    except TypeError:
        return None
    for name, variable in given.items():
        known = _constant(function, variable)
        if name in words.FIXED and isinstance(known, ir.Var):
            return None
        given[name] = known if name in words.FIXED or known is None else variable
    call = Call(word, given | written, value, method)
    call.is_new = is_new
    return call


def _join_tuples(function: Any, value: Any) -> None:
    """Make a tuple of a list that is spelt out within the call of a function that joins arrays."""
    if value.op == "call" and value.args and value.args[0].is_temp:
        called, listed = _constant(function, value.func), _definition(function, value.args[0])
        if any(called is one for one in _JOINING) and getattr(listed, "op", None) == "build_list":
            listed.op = "build_tuple"


def _index_by_arrays(function: Any, block: Any, statement: Any) -> Any:
    """The statement, with an array for each list in its index. `block` gets what makes those."""
    use = statement.value if isinstance(statement, ir.Assign) else statement
    is_read = getattr(use, "op", None) in ("getitem", "static_getitem")
    if not (is_read or isinstance(use, ir.SetItem | ir.StaticSetItem)):
        return statement
    index, place = use.index if isinstance(use.index, ir.Var) else use.index_var, use.loc
    source = index and _definition(function, index)
    is_tuple = getattr(source, "op", None) == "build_tuple"
    parts = source.items if is_tuple else [index] if index else []
    lists = [p for p in parts if getattr(_definition(function, p), "op", None) == "build_list"]
    if not lists:
        return statement
    make = _emit(block, ir.Global("array", np.array, place))
    parts = [_emit(block, ir.Expr.call(make, [p], (), place)) if p in lists else p for p in parts]
    index = _emit(block, ir.Expr.build_tuple(parts, place)) if is_tuple else parts[0]
    if is_read:
        return ir.Assign(ir.Expr.getitem(use.value, index, place), statement.target, place)
    return ir.SetItem(use.target, index, use.value, place)


def _emit(block: Any, value: Any) -> Any:
    name = block.scope.redefine("$word", value.loc)
    block.body.append(ir.Assign(value, name, value.loc))
    return name


def _supplied(function: Any, call: Any) -> tuple[Any, list[Any]] | None:
    """If `missing` or `draws` has what a call names, that, and the arguments to give it."""
    if call.op != "call" or call.vararg:
        return None
    called, method = _constant(function, call.func), _definition(function, call.func)
    if getattr(method, "op", None) == "getattr" and method.attr == "at":
        ufunc = _constant(function, method.value)
        own = missing.AT.get(ufunc) if isinstance(ufunc, np.ufunc) else None
        return own and (own, call.args)
    if not isinstance(called, ir.Var):
        own = next((f for known, f in missing.FUNCTIONS.items() if known is called), None)
        return own and (own, call.args)
    if getattr(method, "op", None) != "getattr" or method.attr not in draws.METHODS:
        return None
    owner, (own, names, most) = _definition(function, method.value), draws.METHODS[method.attr]
    is_generator = "rng" in (getattr(owner, "attr", None), method.value.unversioned_name)
    fits = len(call.args) <= most and dict(call.kws).keys() <= names
    return (own, [method.value, *call.args]) if is_generator and fits else None


def mark_words(function: Any) -> None:
    """Make each call of a word, in the IR of a function, the call of a `Call`."""
    unknown = set[int]()

    def call_instead(block: Any, statement: Any, called: Any, given: Any, named: Any = ()) -> None:
        name = _emit(block, ir.Global("word", called, place := statement.value.loc))
        statement.value = ir.Expr.call(name, list(given), named, place)

    for block in function.blocks.values():
        statements, block.body = block.body, []
        for written in statements:
            statement = _index_by_arrays(function, block, written)
            value = statement.value if isinstance(statement, ir.Assign) else None
            if isinstance(value, ir.Expr):
                if value.op == "getattr" and value.attr == "flat":
                    raise TypingError("numba checks no index of `flat`; use ravel().", value.loc)
                _join_tuples(function, value)
                if call := _as_word(function, value):
                    unknown |= {id(_definition(function, value.func))} if call.is_new else set()
                    call_instead(block, statement, call, call.variables)
                elif supplied := _supplied(function, value):
                    unknown.add(id(_definition(function, value.func)))
                    call_instead(block, statement, *supplied, value.kws)
            block.body.append(statement)
    for block in function.blocks.values():
        for statement in block.find_insts(ir.Assign):
            if id(statement.value) in unknown:
                statement.value = ir.Const(None, statement.loc)
