"""A plugin means what its Python says, whatever its spelling, its size or the engine."""

import sys
import types

import attrs
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import synaplug_rules as r
from catalogue import clusters, state
from synaplug import (
    Bind,
    CompileError,
    CompileWarning,
    CompositionError,
    Trainer,
    Traits,
    compiled,
    hookimpl,
    match_test,
    ops,
    schedules,
)

X, Y = clusters(80, 3)
STEP, TABLE = 1.0, np.array([1.0])


def test_a_subclass_that_defers_to_its_base_learns_as_its_base():
    @compiled
    class Defers(r.NeuralGas):
        @hookimpl
        def update_weights(self, net, step):
            super().update_weights(net, step)

    assert state(Trainer([Defers()]).fit(X)) == state(Trainer([r.NeuralGas()]).fit(X))


def test_a_match_is_reported_wherever_it_is_written():
    def grade(sample):
        sample.match[:] = 0.25

    class Grades:
        @hookimpl(trylast=True)
        def activate(self, step):
            grade(step)

    assert Trainer([r.Nearest(), Grades()]).fit(X).assess(X[:1]).match.tolist() == [0.25]
    assert np.isnan(Trainer([r.Nearest()]).fit(X).assess(X[:1]).match).all()
    assert np.isnan(Trainer([Bind(r.Nearest())]).fit(X).assess(X[:1]).match).all()


def test_only_traits_say_that_a_list_takes_targets():
    class Peeks:
        @hookimpl
        def update_weights(self, net, step):
            net.weights[0, 0] += step.target.sum()

    class Says(Peeks):
        traits = Traits(targets="values", targets_optional=True)

    with pytest.raises(ValueError, match=r"Traits\(targets="):
        Trainer([r.Linear(), Peeks()]).fit(X, Y)
    trainer = Trainer([r.Linear(), Says()], weights=[0])
    assert trainer.fit([[1], [1]], [2, 3]).network.weights.item() == 5
    assert trainer.fit([[1], [1]]).network.weights.item() == 0


def test_any_hook_sees_the_one_hot_target_of_the_classes_so_far():
    seen = []

    class Looks:
        @hookimpl
        def after_update(self, step):
            seen.append(getattr(step, "tar" + "get").tolist())

    Trainer([r.FuzzyART(), r.MatchTracking(), Looks()]).fit(np.eye(3), ["b", "a", "b"])
    assert seen == [[1], [0, 1], [1, 0]]


def test_an_override_of_a_helper_inherits_no_promise():
    @compiled
    class Jealous(r.FuzzyART):
        def learn(self, net, step, j, share):
            for other in range(net.size):
                ops.scale(net.weights[other], 0.99)

    plain, fast = (Trainer([Jealous(0.8)], engine=e).fit(X) for e in ("python", "compiled"))
    assert state(fast) == state(plain)


def test_a_selector_may_set_the_threshold_of_each_unit():
    class Alternates:
        @hookimpl
        def select_winner(self, step):
            unit = ops.best_open(step)
            step.threshold = (0.95, 0.7)[unit % 2]
            return unit

    boxes, expected = [], []
    for x in np.hstack([X, 1 - X]):
        shared = [np.minimum(x, w).sum() for w in boxes]
        ranked = sorted(range(len(boxes)), key=lambda j: -shared[j] / (0.001 + boxes[j].sum()))
        expected.append(
            next((j for j in ranked if shared[j] / 3 >= (0.95, 0.7)[j % 2]), len(boxes))
        )
        boxes += [x][: expected[-1] == len(boxes)]
        boxes[expected[-1]] = np.minimum(x, boxes[expected[-1]])
    assert Trainer([r.FuzzyART(bounds=(0, 1)), Alternates()]).fit(X).winners.tolist() == expected


def test_scores_may_change_late_in_a_long_search():
    class Promotes:
        @hookimpl
        def vigilance(self, step):
            return step.resets >= 50

        @hookimpl
        def on_reset(self, step):
            step.activation[99] += 1e6 * (step.resets == 50)

    trainer = Trainer([r.Nearest(), Promotes()], weights=np.arange(100)[:, None])
    assert trainer.fit([[0]]).winners.tolist() == [99]


def test_an_encoder_may_read_what_is_learned_on_a_network_of_any_size():
    @compiled(local=True)
    class Novelty:
        @hookimpl
        def setup(self, net):
            net.declare("last", "features")

        @hookimpl
        def on_present(self, net, step):
            ops.add_scaled(step.x, net.last, -0.5)

        @hookimpl
        def after_update(self, net, step):
            ops.copy(net.last, step.x)

    start, rows = np.split(np.random.default_rng(1).normal(size=(700, 130)), [600])
    x, expected = 0, []
    for row in rows:
        x = row - 0.5 * x
        expected.append(((start - x) ** 2).sum(axis=1).argmin())
    assert_array_equal(Trainer([r.Nearest(), Novelty()], weights=start).fit(rows).winners, expected)


def test_a_bound_match_test_keeps_its_other_conditions():
    class NeverTwice(r.FuzzyART):
        @hookimpl
        @match_test
        def vigilance(self, step):
            return step.match[step.winner] >= step.threshold and step.winner != 0

    assert Trainer([Bind(NeverTwice(0))]).fit(X[:4]).winners.tolist() == [0, 1, 1, 1]


@compiled
class Climbs:
    def __init__(self, rate=1.0):
        self.rate, self.factors, self.boost = rate, [1.0], 1.0

    @hookimpl
    def update_weights(self, net):
        net.weights[0, 0] += self.rate * self.factors[0] * self.boost * STEP * TABLE[0]


@pytest.mark.parametrize("rate", [1.0, schedules.constant(1)], ids=["number", "schedule"])
def test_a_setting_that_an_observer_changes_counts_at_once(engine, rate):
    class Triples:
        @hookimpl
        def on_epoch_end(self):
            rule.boost *= 3

    rule = Climbs(rate)
    trainer = Trainer([r.Linear(), rule, Triples()], weights=[0], engine=engine)
    assert trainer.fit([[1]], epochs=3).network.weights.item() == 1 + 3 + 9


def test_a_setting_that_a_stream_changes_counts_at_once(engine):
    def stream():
        for rule.rate in (1.0, 10.0):
            yield [[1]]

    trainer = Trainer([r.Linear(), rule := Climbs()], weights=[0], engine=engine)
    assert trainer.fit(stream()).network.weights.item() == 11


def test_lists_globals_and_arrays_may_change_between_calls(engine, monkeypatch):
    monkeypatch.setitem(globals(), "TABLE", np.array([1.0]))
    trainer = Trainer([r.Linear(), rule := Climbs()], weights=[0], engine=engine).fit([[1]])
    rule.factors[0] = 2.0
    assert trainer.partial_fit([[1]]).network.weights.item() == 1 + 2
    monkeypatch.setitem(globals(), "STEP", 3.0)
    TABLE[0] = 5.0
    assert trainer.partial_fit([[1]]).network.weights.item() == 1 + 2 + 30


def test_a_hook_that_counts_on_a_scheduled_plugin_counts_on_the_callers():
    @attrs.define
    class Counts:
        rate: float
        seen: int = 0

        @hookimpl
        def update_weights(self):
            self.seen += 1

    Trainer([r.Linear(), rule := Counts(schedules.constant(1))]).fit(X)
    assert (rule.seen, rule.rate) == (len(X), schedules.constant(1))


def test_a_property_follows_a_schedule():
    @compiled
    @attrs.frozen
    class Doubles:
        rate: float

        @property
        def gain(self):
            return 2 * self.rate

        @hookimpl
        def update_weights(self, net):
            net.weights[0, 0] += self.gain

    trainer = Trainer([r.Linear(), Doubles(schedules.linear(3, 1, 2))], weights=[0])
    assert trainer.fit(np.ones((3, 1))).network.weights.item() == 6 + 4 + 2


def test_an_op_sees_a_global_as_it_is_now(monkeypatch):
    stepped = ops.op(lambda x: x + STEP)
    assert stepped(1.0) == 2
    monkeypatch.setitem(globals(), "STEP", 4.0)
    assert stepped(1.0) == 5


def test_operands_that_overlap_or_misfit_mean_what_they_do_in_numpy(engine):
    @compiled
    class Mixes:
        @hookimpl
        def update_weights(self, net, step):
            net.weights -= net.weights.T
            net.weights[0, 1:] += net.weights[0, :-1]
            np.add(net.weights[::-1], 1.0, net.weights)
            net.weights *= step.x[: 3 - step.clock]

    W = np.arange(9.0).reshape(3, 3) ** 2
    trainer = Trainer([r.Linear(), Mixes()], weights=W, engine=engine)
    with pytest.raises(ValueError, match="broadcast"):
        trainer.fit([[1, 2, 3]] * 2)
    W = W - W.T
    W[0, 1:] = W[0, 1:] + W[0, :-1]
    assert_array_equal(trainer.network.weights, (W[::-1] + 1) * [1, 2, 3])


def test_a_helper_under_njit_keeps_its_signature():
    whole = numba.njit("int64(float64)")(lambda x: x)

    @compiled
    class Floors:
        @hookimpl
        def update_weights(self, net, step):
            net.weights[0, 0] = whole(step.x[0])

    assert Trainer([r.Linear(), Floors()], engine="compiled").fit([[3.9]]).network.weights == 3


def test_a_compiled_hook_can_print(capsys):
    @compiled
    class Tells:
        @hookimpl
        def after_update(self, step):
            print("sample", step.clock)

    Trainer([r.Linear(), Tells()], engine="compiled").fit([[1], [1]])
    assert capsys.readouterr().out == "sample 0\nsample 1\n"


def _sums_by_name(net):
    net.weights = np.einsum("...,...", net.weights, net.weights > 0)


def _looks_up(net):
    net.weights[0, 0] = CONFIG.zero


def _flattens(net):
    net.weights.flat[0] = 0


def _imports(net):
    import math

    net.weights[0, 0] = math.floor(0.5)


def _adds_flags(net):
    net.weights[0, 0] = (net.weights[0, 0] < 0) + (net.weights[0, 1] > 0) - 1


def _inverts(net):
    net.weights[0, 0] = (2 * net.size) ** -1 - 0.5


def _flips_a_flag(net):
    net.weights[0, 0] = ~(net.weights[0, 1] > 0)


CONFIG = types.SimpleNamespace(zero=0.0)


@pytest.mark.parametrize(
    "helper", [_sums_by_name, _looks_up, _flattens, _imports, _adds_flags, _inverts, _flips_a_flag]
)
def test_a_hook_that_cannot_compile_runs_as_python_and_names_its_line(helper):
    @compiled
    class Rectifies:
        @hookimpl
        def update_weights(self, net):
            helper(net)

    place = f"line {helper.__code__.co_firstlineno + 1} of {__file__}"
    with pytest.warns(CompileWarning) as caught:
        trainer = Trainer([r.Linear(), Rectifies()], weights=[-1, 1]).fit([[1, 1]])
    assert place in str(caught[0].message)
    assert (trainer.network.weights.tolist(), trainer.engine_choice[0]) == ([[0, 1]], "python")
    with pytest.raises(CompileError, match=place):
        attrs.evolve(trainer, engine="compiled").fit([[1, 1]])


def test_a_hook_with_a_comprehension_keeps_its_writes():
    @compiled
    class Doubles:
        @hookimpl
        def update_weights(self, net, step):
            W, x, y, rate = net.weights, step.x, step.activity, 2
            W[[j for j in range(len(y)) if y[j] > 0]] *= rate * x

    trainer = Trainer([r.Linear(), Doubles()], weights=[[1], [-1], [3]], engine="compiled")
    assert trainer.fit([[1]]).network.weights.tolist() == [[2], [-1], [6]]


def test_no_result_depends_on_the_cache_and_no_edit_poisons_it(python, tmp_path):
    code = """
        import numpy as np
        from synaplug import Trainer, compiled, hookimpl
        from synaplug_rules import Linear
        GAINS = np.array([0.1])

        @compiled
        class Rounds:
            @hookimpl
            def update_weights(self, net, step):
                net.weights[0, 0] += 0.3 * (step.x[0] - 0.7 * net.weights[0, 0]) * float(GAINS[0])

        trainer = Trainer([Linear(), Rounds()], weights=[0], dtype="float32")
        print(trainer.fit(np.linspace(0, 9, 50)[:, None]).network.weights.tobytes().hex())
        GAINS[0] = 0.2
        trainer.partial_fit(np.ones((25_000, 1)))
    """
    cache = tmp_path / "cache"
    cold = python(code, NUMBA_CACHE_DIR=str(cache))
    assert python(code, NUMBA_CACHE_DIR=str(cache)) == cold
    weight = 0.0
    for x in np.linspace(0, 9, 50):
        weight += 0.03 * (x - 0.7 * weight)
    assert_allclose(np.frombuffer(bytes.fromhex(cold), np.float32), weight, 1e-5)


@pytest.mark.parametrize("hook", ["update_weights", "initialize", "on_present", "on_epoch_end"])
def test_a_result_that_nothing_would_use_is_refused(hook):
    returns = type("Returns", (), {hook: hookimpl(lambda self: np.ones(3))})
    with pytest.raises(TypeError, match=f"Returns.{hook} returns a value"):
        Trainer([r.Linear(), returns()]).fit(X)


def test_a_compiled_result_that_nothing_would_use_is_refused():
    returns = compiled(type("Returns", (), {"update_weights": hookimpl(lambda self: 1.0)}))
    with pytest.raises(CompileError, match=r"Returns\.update_weights returns a value"):
        Trainer([r.Linear(), returns()], engine="compiled").fit(X)


def test_an_array_is_never_taken_for_a_number(engine):
    @compiled
    class Errs:
        @hookimpl
        def update_weights(self, step):
            step.error = step.x

    with pytest.raises((TypeError, CompileError), match=r"arrays?\b"):
        Trainer([r.Linear(), Errs()], engine=engine).fit(X)


def test_a_hook_runs_wherever_it_is_attached():
    def bump(net):
        net.weights += 1

    def marked():
        return hookimpl(specname="update_weights")(types.FunctionType(bump.__code__, {}))

    class Many:
        inside = staticmethod(marked())
        outside = hookimpl(specname="update_weights")(staticmethod(bump))

    plugin = Many()
    plugin.own = marked()
    assert Trainer([r.Linear(), plugin], weights=[0]).fit([[1]]).network.weights.item() == 3


class Rescores(r.Linear):
    @hookimpl
    def activate(self, step):
        step.activation[:] = 1


class Unmarked(r.Linear):
    update_weights = staticmethod(lambda net: None)


class Waits:
    @hookimpl
    async def update_weights(self):
        pass


class ForgetsSelf:
    @hookimpl
    def update_weights(net, step):
        pass


class TrailingComma(r.Linear):
    traits = (Traits(),)


class ForgetsProperty(r.Linear):
    def traits(self):
        return Traits()


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        ([r.Delta(), Rescores()], "Rescores.activate would never run"),
        ([Unmarked()], "lacks @hookimpl"),
        ([r.Linear(), Waits()], "an ordinary function"),
        ([r.Linear(), ForgetsSelf()], "lacks self"),
        ([TrailingComma()], "traits must be a Traits"),
        ([ForgetsProperty()], "traits must be a Traits"),
        ([Bind(r.Oja()), r.WeightDecay()], "WeightDecay would have no weights"),
    ],
)
def test_code_that_would_never_count_is_refused(plugins, message):
    with pytest.raises(CompositionError, match=message):
        Trainer(plugins)


def test_a_misspelt_trait_is_refused():
    with pytest.raises(ValueError, match="targets must be one of"):
        Traits(targets="label")


@pytest.mark.skipif(sys.version_info < (3, 14), reason="Annotations are lazy from Python 3.14 on.")
def test_an_annotation_that_exists_only_for_type_checking_does_not_stop_a_save(python):
    code = """
        from synaplug import Trainer, hookimpl
        from synaplug_rules import Linear

        class Typed:
            def __init__(self, rate: Unimported = 2):
                self.rate = rate

            @hookimpl
            def on_present(self, step: Unimported): ...

        Trainer([Linear(), Typed(3)]).fit([[1]]).save("m")
        print(Trainer.load("m", [Linear, Typed]).plugins[1].rate)
    """
    assert python(code) == "3"


@pytest.mark.parametrize("decay", [None, 0.0, 0.5])
def test_static_methods_and_settings_that_may_be_none_compile(decay):
    @compiled
    @attrs.frozen
    class Rule:
        decay: float | None

        @staticmethod
        def squash(u, gain=2.0):
            return np.tanh(gain * u)

        @hookimpl
        def update_weights(self, net, step):
            net.weights += self.squash(step.x) - self.squash(step.x, gain=1.0)
            if self.decay:
                net.weights *= self.decay

    x = np.array([0.5, -1.0])
    trainer = Trainer([r.Linear(), Rule(decay)], weights=[0, 0], engine="compiled").fit([x])
    assert_allclose(trainer.network.weights[0], (np.tanh(2 * x) - np.tanh(x)) * (decay or 1))
