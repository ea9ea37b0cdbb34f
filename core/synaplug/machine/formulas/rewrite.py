"""Once types are known: gather the steps of each array statement into one formula.

A step is put off, and so needs no array of its own, if its result is used once, in the same block,
and nothing before that use could write to an array.
"""

import collections
import functools
import operator
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, models, register_model

from synaplug.machine import internals, reach
from synaplug.machine.formulas import calls, elements, nodes, numbers, picks, words
from synaplug.machine.formulas.nests import Nest
from synaplug.machine.formulas.nodes import Node, Unsupported
from synaplug.machine.formulas.reshapes import DIAGONAL, RESHAPES
from synaplug.machine.internals import TypingError, cgutils, ir
from synaplug.machine.jit import Jitter
from synaplug.machine.views import UNREAD

#: Calls that are known to write nothing.
_HARMLESS = (slice, len, float, int, bool, min, max, abs)


class _Formula(types.Dummy):  # type: ignore[misc]
    """The type that carries a formula to the code that emits it."""

    def __init__(self, node: Node, names: list[str], result: Any) -> None:
        super().__init__(f"formula_{id(self)}")
        self.node, self.names, self.result = node, names, result


register_model(_Formula)(models.OpaqueModel)


@intrinsic
def _evaluate(typing: Any, formula: Any, operands: Any) -> Any:
    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        given = zip(operands, cgutils.unpack_tuple(b, values[1]), strict=True)
        nest = Nest(context, b, dict(zip(formula.names, given, strict=True)))
        return nest.evaluate(formula.node, formula.result)

    return formula.result(formula, operands), generate


def _is_array(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim > 0


def _attribute(source: Any) -> str | None:
    return source.attr if getattr(source, "op", None) == "getattr" else None


def _is_costly(node: Node) -> bool:
    """Whether it had better not be worked out again for each row of a larger array."""
    steps = [one for one in node.walk() if one.kind == "apply"]
    return any(elements.is_slow(one.what, one.parts[0].dtype) for one in steps)


class _Rewriter:
    def __init__(self, state: Any) -> None:
        self._typing, self._types, self._calls = state.typingctx, state.typemap, state.calltypes
        self._blocks = state.func_ir.blocks.values()
        self._uses = collections.Counter[str]()
        self._sources: dict[str, Any] = {}  # What each variable is assigned, if that is one thing.
        self._variables: dict[str, Any] = {}
        self._ones: dict[str, tuple[bool, ...]] = {}
        self._waiting: dict[str, tuple[Node, Any]] = {}
        self._body: list[Any] = []

    def run(self) -> None:
        for block in self._blocks:
            self._settle_words(block)
        for statement in (one for block in self._blocks for one in block.body):
            self._variables |= {one.name: one for one in statement.list_vars()}
            self._uses.update(one.name for one in self._read_by(statement))
            if isinstance(statement, ir.Assign):
                name = statement.target.name
                self._sources[name] = None if name in self._sources else statement.value
        for block in self._blocks:
            for call in block.find_exprs("call"):
                self._leave_unread(call)
        for block in self._blocks:
            self._scope, self._body = block.scope, []
            for statement in block.body:
                self._loc = statement.loc
                self._take(statement)
            block.body = self._body

    def _read_by(self, statement: Any) -> list[Any]:
        if not isinstance(statement, ir.Assign):
            return list(statement.list_vars())
        value = statement.value
        if isinstance(value, ir.Expr):
            return list(value.list_vars())
        return [value] if isinstance(value, ir.Var) else []

    def _word(self, value: Any) -> Any:
        kind = self._types[value.func.name] if getattr(value, "op", None) == "call" else None
        return kind if isinstance(kind, calls.Call) else None

    def _callee(self, value: Any) -> Any:
        """The Python function that `value` calls, if it is a call of a known one."""
        is_call = getattr(value, "op", None) == "call"
        return getattr(self._types.get(value.func.name), "typing_key", None) if is_call else None

    def _settle_words(self, block: Any) -> None:
        """Give numba back the calls that no word takes, and drop what the others do not need."""
        unused = []
        for statement in block.find_insts(ir.Assign):
            if word := self._word(statement.value):
                if word.original.op == "getitem" or word.takes(self._types) is None:
                    statement.value = word.original
                    self._calls[word.original] = word.as_written(self._typing, self._types)
                elif word.method:
                    unused.append(word.method)
        for statement in (one for other in self._blocks for one in other.find_insts(ir.Assign)):
            if any(statement.value is method for method in unused):
                statement.value = ir.Const(None, statement.loc)
                del self._types[statement.target.name]
                self._types[statement.target.name] = types.none

    def _leave_unread(self, call: Any) -> None:
        """A lazy array that only goes to a function which knows of that need not be filled."""
        if hasattr(self._callee(call), "takes_unread"):
            for one in call.args:
                source: Any = self._sources.get(one.name)
                if (name := _attribute(source)) and self._uses[one.name] == 1:
                    is_lazy = name + UNREAD in getattr(self._types[source.value.name], "fields", ())
                    source.attr += UNREAD * is_lazy

    # Variables as nodes.

    def _source(self, variable: Any) -> Any:
        source = self._sources.get(variable.name)
        return self._source(source) if isinstance(source, ir.Var) else source

    def _node(self, variable: Any, *, is_shape: bool = False) -> Node:
        if variable.name in self._waiting and not is_shape:
            return self._waiting[variable.name][0]
        node = calls.leaf(variable.name, self._types[variable.name], is_shape=is_shape)
        source = self._source(variable)
        if is_shape or source is None:
            return node
        if isinstance(source, ir.Const) and type(source.value) in (int, float, bool):
            return nodes.constant(source.value)
        step = getattr(source, "op", None)
        if not node.ndim:  # An element of an array is no Python number.
            return node._replace(is_weak=node.is_weak and step not in ("getitem", "static_getitem"))
        if _attribute(source) == "T" and node.ndim == 2:
            return nodes.arrange(self._node(source.value), (1, 0), 2)
        return node._replace(ones=self._known_ones(variable, source, node.ndim) or node.ones)

    def _index_into_array(self, value: Any) -> Any:
        """The type of `i`, if `value` is `array[i]`. Tuples are indexed, and unpacked, alike."""
        place = {"getitem": "index", "static_getitem": "index_var"}.get(getattr(value, "op", ""))
        index = place and _is_array(self._types[value.value.name]) and getattr(value, place)
        return self._types[index.name] if index else None

    def _known_ones(self, variable: Any, source: Any, ndim: int) -> tuple[bool, ...]:
        step, ones = getattr(source, "op", None), self._ones.get(str(id(source)), ())
        if (index := self._index_into_array(source)) is not None:
            each = list(index) if isinstance(index, types.BaseTuple) else [index]
            if all(isinstance(i, types.NoneType | types.SliceType | types.Integer) for i in each):
                kept = [i == types.none for i in each if not isinstance(i, types.Integer)]
                ones = (*kept, *[False] * (ndim - len(kept)))
        elif step == "call" and _attribute(self._source(source.func)) == "reshape":
            ones = tuple(
                [isinstance(c, ir.Const) and c.value == 1 for c in map(self._source, source.args)]
            )
        return ones if len(ones) == ndim else ()

    def _target(self, variable: Any) -> Node:
        kind = self._types[variable.name]
        if not getattr(kind, "mutable", True):
            raise TypingError("operands that are read-only cannot be written to", self._loc)
        self._flush(variable.name)
        return calls.leaf(variable.name, kind)

    # Statements as formulas.

    def _take(self, statement: Any) -> None:
        try:
            is_done = (self._assignment if isinstance(statement, ir.Assign) else self._write)(
                statement
            )
        except Unsupported:
            is_done = False
        if not is_done:
            self._flush(*(one.name for one in self._read_by(statement)))
            if not (isinstance(statement, ir.Assign) and self._is_harmless(statement.value)):
                self._flush(*self._waiting)
            self._body.append(statement)

    def _is_harmless(self, value: Any) -> bool:
        step = getattr(value, "op", None)
        if step != "call":
            return step != "inplace_binop" or not _is_array(self._types[value.lhs.name])
        called = self._callee(value)
        is_math = getattr(called, "__module__", None) == "math"
        return is_math or any(called is one for one in _HARMLESS)

    def _assignment(self, statement: Any) -> bool:
        value, target = statement.value, statement.target
        step, is_array = getattr(value, "op", None), _is_array(self._types[target.name])
        if step in ("binop", "inplace_binop", "unary"):
            self._guard(value.fn, [value.value] if step == "unary" else [value.lhs, value.rhs])
        elif step == "call":
            self._guard_call(value)
        if view := is_array and self._as_view(value):
            self._flush(view[-1].name)
            seen = self._call(*view) if len(view) > 1 else view[0]
            self._body.append(ir.Assign(seen, target, self._loc))
            return True
        if word := self._word(value):
            written = word.out or (
                word.variables[0] if word.takes(self._types).kind == "assign" else None
            )
            node = self._fitting(
                lambda: word.formula(
                    lambda one, is_shape: (
                        self._target(one) if one is written else self._node(one, is_shape=is_shape)
                    )
                ),
                value,
            )
            if node.kind == "assign":
                self._evaluate(node, types.none, value)
                statement.value = word.out or ir.Const(None, self._loc)
                self._body.append(statement)
                return True
        elif not is_array:
            return False
        elif isinstance(value, ir.Var) and value.name in self._waiting:
            node = self._node(value)
        elif step == "inplace_binop":
            return self._update(statement)
        elif step == "getitem" and self._is_full_mask(value.value, value.index):
            self._flush(*self._waiting)
            taken = self._call(_jitted(picks.take), value.value, value.index)
            self._body.append(ir.Assign(taken, target, self._loc))
            return True
        elif (kind := self._index_into_array(value)) is not None and step == "getitem":
            axis, is_mask = picks.form_of(kind, self._types[value.value.name].ndim) or (0, False)
            if is_mask:
                self._flush(value.value.name, value.index.name)
                self._call(_jitted(picks.checker(axis)), value.value, value.index)
            return False
        else:
            ufunc, operands = self._as_ufunc(value)
            node = self._fitting(lambda: nodes.apply(ufunc, *map(self._node, operands)), value)
        for one in self._read_by(statement):
            self._waiting.pop(one.name, None)
        self._ones[str(id(value))] = node.ones
        self._waiting[target.name] = node, statement
        if not is_array or self._uses[target.name] != 1 or self._sources[target.name] is None:
            self._flush(target.name)
        return True

    def _guard(self, step: Any, operands: list[Any]) -> None:
        kinds, last = [calls.plain(self._types[one.name]) for one in operands], operands[-1]
        known = source.value if isinstance(source := self._source(last), ir.Const) else None
        if check := numbers.guard(step, kinds, known, self._loc):
            self._flush(last.name)
            self._call(_jitted(check), last)

    def _guard_call(self, value: Any) -> None:
        call = word.original if (word := self._word(value)) else value
        if (called := self._callee(call)) in numbers.POWERS and len(call.args) >= 2:
            self._guard(called, call.args[:2])

    def _as_view(self, value: Any) -> tuple[Any, ...]:
        """For `a[...]`, the array. For a view that is known, what makes it and the array."""
        step = getattr(value, "op", None)
        if word := self._word(value):
            is_view = word.takes(self._types).kind == "diagonal"
            return (DIAGONAL, word.variables[0]) if is_view else ()
        if self._index_into_array(value) == types.ellipsis:
            return (value.value,)
        if step != "call" or _attribute(method := self._source(value.func)) != "reshape":
            return ()
        shape = tuple([c.value for c in map(self._source, value.args) if isinstance(c, ir.Const)])
        is_vector = getattr(self._types[method.value.name], "ndim", 0) == 1 and len(value.args) == 2
        return (RESHAPES[shape], method.value) if is_vector and shape in RESHAPES else ()

    def _as_ufunc(self, value: Any) -> tuple[Any, list[Any]]:
        step = getattr(value, "op", None)
        if step in ("binop", "unary") and value.fn in words.OPERATORS:
            operands = [value.value] if step == "unary" else [value.lhs, value.rhs]
            return words.OPERATORS[value.fn], operands
        called = self._callee(value)
        if not isinstance(called, np.ufunc) or value.kws or value.vararg:
            raise Unsupported
        return called, value.args

    def _fitting(self, build: Any, value: Any) -> Node:
        """`build()`, once each costly operand that would be broadcast has an array of its own."""
        widest = max(one.ndim for one in build().walk())
        for one in value.list_vars():
            node = self._waiting[one.name][0] if one.name in self._waiting else None
            if node and _is_costly(node) and node.ones.count(False) < widest:
                self._flush(one.name)
        return build()

    def _update(self, statement: Any) -> bool:
        value = statement.value
        try:
            ufunc, held = words.OPERATORS[value.immutable_fn], self._target(value.lhs)
            node = self._fitting(lambda: nodes.apply(ufunc, held, self._node(value.rhs)), value)
        except (KeyError, Unsupported):
            raise TypingError("operands do not fit this change in place", self._loc) from None
        if not np.can_cast(node.dtype, held.dtype, "same_kind"):
            raise TypingError(f"operands of {node.dtype} do not fit in {held.dtype}", self._loc)
        self._evaluate(nodes.assign(held, node), types.none, value)
        self._body.append(ir.Assign(value.lhs, statement.target, self._loc))
        return True

    def _is_full_mask(self, array: Any, index: Any) -> bool:
        kind, mask = self._types[array.name], self._types[index.name]
        is_mask = _is_array(mask) and mask.dtype == types.boolean
        return is_mask and _is_array(kind) and kind.ndim == mask.ndim

    def _write(self, statement: Any) -> bool:
        """`a.name = value` or `a[index] = value`."""
        is_attribute = isinstance(statement, ir.SetAttr)
        if not (is_attribute or isinstance(statement, ir.SetItem | ir.StaticSetItem)):
            return False
        owner, given = statement.target, self._types[statement.value.name]
        if is_attribute:
            place = ir.Expr.getattr(owner, statement.attr, self._loc)
            kind = self._typing.resolve_getattr(self._types[owner.name], statement.attr)
            if _is_array(given) and not _is_array(kind):
                raise TypingError(
                    "operands do not fit: one number cannot be set to an array", self._loc
                )
        else:
            index = statement.index if isinstance(statement, ir.SetItem) else statement.index_var
            if index is None or not _is_array(self._types[owner.name]):
                return False
            kinds = self._types[owner.name], self._types[index.name]
            if any(
                map(_is_array, kinds[1] if isinstance(kinds[1], types.BaseTuple) else kinds[1:])
            ):
                return self._write_masked(statement, index) or self._write_picked(statement, index)
            if kinds[1] == types.ellipsis:
                value = self._node(statement.value)
                self._evaluate(nodes.assign(self._target(owner), value), types.none, statement)
                return True
            place = ir.Expr.getitem(owner, index, self._loc)
            self._calls[place] = self._typing.resolve_function_type(operator.getitem, kinds, {})
            kind = self._calls[place].return_type
        if not _is_array(kind):
            return False
        if not self._is_written_back(statement.value, place):
            value = self._node(statement.value)
            if is_attribute and value.ndim not in (0, kind.ndim):
                raise TypingError(
                    f"operands do not have the shape of {statement.attr!r}", self._loc
                )
            self._flush(owner.name)
            node = nodes.assign(self._target(self._emit(place, kind)), value, is_exact=is_attribute)
            self._evaluate(node, types.none, statement)
        return True

    def _is_written_back(self, value: Any, place: Any) -> bool:
        """Whether this is only the end of `a.name += ...` or of `a[index] += ...`."""
        update = self._source(value)
        read = self._source(update.lhs) if getattr(update, "op", None) == "inplace_binop" else None
        if not isinstance(read, ir.Expr) or read.loc.line != place.loc.line:
            return False
        names = [[one.name for one in expression.list_vars()] for expression in (read, place)]
        is_alike = _attribute(read) == _attribute(place)
        return is_alike and sorted(names[0]) == sorted(names[1])

    def _write_masked(self, statement: Any, index: Any) -> bool:
        array, mask = statement.target, self._types[index.name]
        if not _is_array(mask) or mask.dtype != types.boolean:
            return False
        value, held = self._node(statement.value), self._target(array)
        if mask.ndim <= held.ndim and not value.ndim:
            axes = (*range(mask.ndim),)
            chosen = nodes.arrange(self._node(index), axes, held.ndim)
            node = nodes.choose(chosen, nodes.cast(value, held.dtype), held, exact=axes)
            self._evaluate(nodes.assign(held, node), types.none, statement)
        elif mask.ndim == held.ndim and value.ndim == 1:
            self._flush(*self._waiting)
            self._call(_jitted(picks.put), array, index, statement.value)
        else:
            return False
        return True

    def _write_picked(self, statement: Any, index: Any) -> bool:
        ndim = self._target(statement.target).ndim
        form = picks.form_of(self._types[index.name], ndim)
        if form is None or self._node(statement.value).ndim > ndim:
            return False
        self._flush(*self._waiting)
        self._call(_jitted(picks.writer(*form)), statement.target, index, statement.value)
        return True

    # New statements.

    def _flush(self, *names: str) -> None:
        """Work out the steps that have been put off."""
        for name in names:
            if name in self._waiting:
                node, statement = self._waiting.pop(name)
                value = self._evaluate(node, self._types[name], None)
                self._body.append(ir.Assign(value, statement.target, statement.loc))

    def _evaluate(self, node: Node, result: Any, user: Any) -> Any:
        """Emit a formula. If it writes, `user` is the statement that has taken in its operands."""
        if user is not None:
            for one in user.list_vars():
                self._waiting.pop(one.name, None)
            self._flush(*self._waiting)
        leaves = [one for one in node.walk() if one.kind in ("leaf", "diagonal", "extent")]
        names = list(dict.fromkeys(one.what for one in leaves))
        kinds = types.Tuple([calls.plain(self._types[name]) for name in names])
        operands = ir.Expr.build_tuple([self._variables[name] for name in names], self._loc)
        formula = self._emit(ir.Const(None, self._loc), _Formula(node, names, result))
        return self._call(_evaluate, formula, self._emit(operands, kinds))

    def _call(self, function: Any, *given: Any) -> Any:
        kind = self._typing.resolve_value_type(function)
        called = self._emit(ir.Global("formula", function, self._loc), kind)
        call = ir.Expr.call(called, list(given), (), self._loc)
        kinds = tuple([self._types[one.name] for one in given])
        self._calls[call] = self._typing.resolve_function_type(kind, kinds, {})
        return self._emit(call, self._calls[call].return_type)

    def _emit(self, value: Any, kind: Any) -> Any:
        variable = self._scope.redefine("$formula", self._loc)
        self._types[variable.name], self._variables[variable.name] = kind, variable
        self._body.append(ir.Assign(value, variable, self._loc))
        return variable


#: numba's options for code that nobody has vouched for.
CHECKED: dict[str, Any] = {
    "boundscheck": True,
    "pipeline_class": internals.rewriting_pipeline(
        calls.mark_words, lambda state: _Rewriter(state).run()
    ),
}


@functools.cache
def _jitted(function: Any) -> Any:
    return Jitter(reach.reach(function).fingerprint, **CHECKED)(function)
