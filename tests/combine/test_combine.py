import subprocess
import sys
from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import belieftrees as bt
from belieftrees import combine
from belieftrees._storage import grouping as _grouping
from belieftrees.combine import _reports
from belieftrees.combine._engine import commonality as _commonality
from belieftrees.combine._engine import fold as _fold
from belieftrees.combine._engine import pairs as _pairs
from belieftrees.combine._engine.limits import Limits
from belieftrees.combine._rules import pcr6 as _pcr6
from tests import combination_definitions as definitions
from tests.combination_definitions import assert_close, exactly, random_mass
from tests.support import ROOT, in_floats, mass_lists

ABC = bt.Frame(["a", "b", "c"])
flagging = partial(combine.dempster, on_conflict="flag")
NAMES = ["conjunctive", "disjunctive", "yager", "dubois_prade", "pcr6", "average", "murphy", "vote"]
RULES = {name: getattr(combine, name) for name in NAMES} | {"dempster": flagging}


def mass(masses, frame=ABC):
    return bt.MassFunction(masses, frame, rest="frame")


@pytest.mark.parametrize("name", RULES)
@settings(max_examples=20)
@given(sources=mass_lists(wide=True, max_focal=4))
def test_rules_follow_their_definitions_in_any_order(name, sources):
    rule, expected = RULES[name], getattr(definitions, name)(*sources)
    assert rule(*sources) == rule(*reversed(sources)) == expected
    assert all(type(value) is F for value in rule(*sources).values())
    mixed = rule(*sources[:-1], in_floats(sources[-1]))
    assert_close(mixed, expected)
    assert all(type(value) is float for value in mixed.values())


@settings(max_examples=30)
@given(mass_lists(3, 3, wide=True, empty=True))
def test_associativity_and_neutral_elements(sources):
    a, b, c = sources
    for rule in combine.conjunctive, combine.disjunctive, flagging:
        assert rule(rule(a, b), c) == rule(a, rule(b, c)) == rule(a, b, c)
    assert combine.conjunctive(a, mass({}, a.frame)) == a
    assert combine.disjunctive(a, mass({(): 1}, a.frame)) == a
    assert combine.average(a, a, a) == a
    assert combine.conflict(a, b, c) == definitions.conjunctive(a, b, c)[()]


@pytest.mark.parametrize("method", ["sparse", "dense"])
@settings(max_examples=25)
@given(sources=mass_lists(empty=True))
def test_the_routes_agree(method, sources):
    for rule in combine.conjunctive, combine.disjunctive, flagging:
        assert rule(*sources, method=method) == rule(*sources)
        assert_close(rule(*map(in_floats, sources), method=method), rule(*sources))


@pytest.mark.parametrize("method", ["auto", "sparse", "dense"])
@pytest.mark.parametrize("decades", [0, 30, 250])
def test_no_route_loses_or_invents_a_small_mass(method, decades):
    rng, frame = np.random.default_rng(decades), bt.Frame(range(7))
    sources = [
        bt.MassFunction(
            {s: 10 ** -rng.uniform(0, decades) for s in random_mass(rng, frame, 30)},
            frame,
            rest="rescale",
        )
        for _ in range(3)
    ]
    expected = combine.dempster(*map(exactly, sources))
    assert_close(combine.dempster(*sources, method=method), expected)


def test_full_masses_take_the_dense_route(monkeypatch):
    rng, frame = np.random.default_rng(0), bt.Frame(range(10))
    a, b = (bt.MassFunction.from_dense(rng.dirichlet(np.ones(1024)), frame) for _ in "ab")
    expected = combine.dempster(a, b, method="sparse")
    monkeypatch.delattr(_pairs, "multiply_row")
    monkeypatch.delattr(_commonality, "multiply_exactly")
    assert_close(combine.dempster(a, b), expected)


@pytest.mark.parametrize("n_labels", [12, 40, 64, 100])
def test_large_masses_in_blocks(n_labels, monkeypatch):
    monkeypatch.setattr(_pairs, "BLOCK", 500)
    rng, frame = np.random.default_rng(0), bt.Frame(range(n_labels))
    sources = [random_mass(rng, frame, n_focal) for n_focal in (30, 20, 4)]
    assert_close(combine.dempster(*sources), combine.dempster(*map(exactly, sources)))


@pytest.mark.parametrize("n_labels", [30, 100, 600])
def test_small_sets_that_mostly_miss_each_other(n_labels):
    rng, frame = np.random.default_rng(0), bt.Frame(range(n_labels))
    sources = [
        bt.MassFunction(
            {frozenset(rng.choice(n_labels, 2).tolist()): w for w in range(1, 41)},
            frame,
            rest="rescale",
        )
        for _ in range(2)
    ]
    expected = definitions.conjunctive(*sources)
    assert expected[frozenset()] > 0.5
    assert_close(combine.conjunctive(*map(in_floats, sources)), expected)


def test_subsets_with_one_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(_grouping, "_hashes", lambda words: words[:, 0] % 3 << 60)
    words = np.random.default_rng(0).integers(0, 5, (300, 2), np.uint64)
    distinct, places = _grouping.distinct_rows(words)
    assert len(distinct) == 25
    assert np.array_equal(distinct[places], words)


@pytest.mark.parametrize(("method", "support"), [("auto", 0.5), ("auto", 0.9), ("dense", 0.9)])
@pytest.mark.parametrize("sets", [("a", "b"), (("a", "c"), "b")])
def test_a_mass_that_falls_below_the_smallest_float_can_recover(method, support, sets):
    count = int(330 / -np.log10(1 - support))
    sources = [mass({subset: support}) for subset in sets for _ in range(count)]
    for ordered in sources, sources[::2] + sources[::-2]:
        result = combine.dempster(*ordered, method=method)
        assert [result[subset] for subset in sets] == pytest.approx([0.5, 0.5], abs=1e-12)


def test_total_conflict_is_told_from_underflow():
    doubts = [mass({"a": 0.999, ("b", "c"): 0.001})] * 500
    assert combine.dempster(*doubts, mass({"b": 1.0})) == mass({"b": 1.0})
    with pytest.raises(bt.TotalConflictError):
        combine.dempster(*doubts, mass({"b": 1.0}), mass({"c": 1.0}))


def test_murphy_of_thousands():
    sources = [mass({"a": 0.9})] * 1500 + [mass({"b": 0.9})] * 1500
    assert combine.murphy(*sources).isclose(mass({"a": 0.5, "b": 0.5}))


def test_thirty_rotations_are_even():
    rotations = [dict(zip(ABC, np.roll([0.7, 0.2, 0.1], by), strict=True)) for by in range(30)]
    assert list(combine.dempster(*map(mass, rotations)).values()) == pytest.approx([1 / 3] * 3)


def test_zadehs_example():
    a, b = mass({"a": 0.999, "c": 0.001}), mass({"b": 0.999, "c": 0.001})
    assert combine.dempster(a, b) == mass({"c": 1.0})
    doctors = [mass({label: F(9, 10), "c": F(1, 10)}) for label in "ab"]
    discounted = combine.dempster(*(m.discount(reliability=F(4, 5)) for m in doctors))
    assert discounted == mass({"a": F(90, 229), "b": F(90, 229), "c": F(24, 229)})


@pytest.mark.parametrize("one", [1, 1.0])
def test_total_conflict_names_the_rules_that_cope(one):
    a, b = mass({"a": one}), mass({"b": one})
    with pytest.raises(bt.TotalConflictError, match="total conflict.*yager.*pcr6"):
        combine.dempster(a, b)
    assert flagging(a, b)[()] == combine.conflict(a, b) == 1
    assert combine.yager(a, b, a) == mass({})


def test_yager_and_dubois_prade_do_not_list_the_choices():
    sources = [mass({"a": F(1, 2), "b": F(1, 2)})] * 200
    agreed = {"a": F(1, 2**200), "b": F(1, 2**200)}
    assert combine.yager(*sources) == mass(agreed)
    assert combine.dubois_prade(*sources) == mass(agreed | {("a", "b"): 1 - F(2, 2**200)})


@settings(max_examples=30)
@given(mass_lists(2, 4, wide=True, max_focal=4), st.sampled_from([0, 10_000]))
def test_every_way_to_pcr6_agrees(sources, listed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_pcr6, "_LOOP_CHOICES", 0)
        patch.setattr(_pcr6, "_LISTED_CHOICES", listed)
        assert_close(combine.pcr6(*map(in_floats, sources)), combine.pcr6(*sources), 1e-12)


def test_pcr6_of_many_sources():
    sources = [mass({"a": F(6, 10), "b": F(1, 10)}), mass({("b", "c"): F(7, 10)})] * 20
    assert_close(combine.pcr6(*map(in_floats, sources)), combine.pcr6(*sources), 1e-12)
    rng = np.random.default_rng(0)
    result = combine.pcr6(*(random_mass(rng, ABC, 4) for _ in range(1000)))
    assert sum(result.values()) == pytest.approx(1, abs=1e-12)


def test_pcr6_keeps_tiny_masses():
    sources = [mass({"a": 1e-40, "b": 0.5}), mass({"c": 1e-60, ("a", "b"): 0.25})] * 5
    assert_close(combine.pcr6(*sources), combine.pcr6(*map(exactly, sources)))


def test_growth_is_refused(monkeypatch):
    monkeypatch.setattr(_pairs, "IN_FLOATS", Limits(5000, 10**6, _pairs.IN_FLOATS.remedy))
    monkeypatch.setattr(_fold, "IN_FRACTIONS", Limits(5000, 10**6, _fold.IN_FRACTIONS.remedy))
    monkeypatch.setattr(_pcr6, "MAX_STEPS", 5000)
    frame = bt.Frame(range(40))
    sources = [mass({frozenset(frame) - {label}: F(1, 2)}, frame) for label in frame]
    for rule in combine.dempster, combine.pcr6:
        for given_sources in sources, map(in_floats, sources):
            with pytest.raises(bt.WorkLimitError, match="summarize"):
                rule(*given_sources)
    with pytest.raises(bt.WorkLimitError, match="24 labels"):
        combine.dempster(*sources, method="dense")


def test_weighted_average():
    a, b = mass({"a": 1}), mass({"b": 1})
    assert combine.average(a, b, weights=np.array([1, 2])) == mass({"a": F(1, 3), "b": F(2, 3)})
    assert combine.average(a, b, weights=[1e308, 1e308]) == mass({"a": 0.5, "b": 0.5})
    assert combine.average(a, b, weights=[0, 2]) == b
    for weights, message in [([1], "one weight"), ([1, -1], "negative"), ([0, 0], "all 0")]:
        with pytest.raises(ValueError, match=message):
            combine.average(a, b, weights=weights)


def test_frames_are_aligned_to_the_first():
    shuffled = mass({"a": 0.5}, ["c", "b", "a"])
    assert combine.dempster(mass({"a": 0.5}), shuffled) == mass({"a": 0.75})
    with pytest.raises(ValueError, match="source 1: the frames hold different labels"):
        combine.dempster(shuffled, mass({}, ["a", "b"]))


def test_bad_input():
    m = mass({"a": 0.5})
    for rule in RULES.values():
        with pytest.raises(TypeError, match="at least one"):
            rule()
        with pytest.raises(TypeError, match=r"unpack a list of masses with \*"):
            rule([m, m])
    for rule in combine.dubois_prade, combine.pcr6, combine.vote:
        with pytest.raises(ValueError, match="source 1: .* empty set"):
            rule(m, mass({(): 0.5}))
    for option in "method", "on_conflict":
        with pytest.raises(ValueError, match=f"unknown {option}"):
            combine.dempster(m, m, **{option: "fast"})


def test_intersection_table():
    table = combine.intersection_table(mass({"a": F(1, 4)}), mass({("b", "c"): F(1, 3)}))
    assert table.header == ("∩", "{b, c}: 1/3", "Ω: 2/3")
    assert table.rows == (
        ("{a}: 1/4", "∅: 1/12 (conflict)", "{a}: 1/6"),
        ("Ω: 3/4", "{b, c}: 1/4", "Ω: 1/2"),
    )


@settings(max_examples=15)
@given(mass_lists(2, 4))
def test_conflict_report_compares_each_source_with_the_others(sources):
    report = combine.conflict_report(*sources)
    arrays = [bt.MassArray.from_masses([in_floats(m)]) for m in sources[1:]]
    batch = combine.conflict_report(sources[0], *arrays)
    assert batch.conflicts.dtype == float
    for at, source in enumerate(sources):
        others = sources[:at] + sources[at + 1 :]
        expected = sum(combine.conflict(source, other) for other in others) / len(others)
        distance = bt.distances.jousselme(source, combine.average(*others))
        assert report.conflicts[at] == expected
        assert batch.conflicts[0, at] == pytest.approx(expected, rel=1e-9, abs=0)
        assert [report.distances[at], batch.distances[0, at]] == pytest.approx([distance] * 2)
    assert report.table().rows[0][1] == max(report.conflicts)


def test_small_masses_load_nothing_heavy():
    code = """
import sys, belieftrees as bt
m = bt.MassFunction({"a": 0.5, ("a", "b"): 0.2}, ["a", "b", "c"], rest="frame")
for name in "dempster disjunctive yager dubois_prade pcr6 cautious murphy vote conflict".split():
    getattr(bt.combine, name)(m, m)
bt.combine.dempster(*[m] * 2000)
print(*{"numba", "scipy", "pandas", "sklearn"} & sys.modules.keys())
"""
    run = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=True)
    assert not run.stdout.strip()


def scattered_sources(count, n_labels, size):
    rng, frame = np.random.default_rng(0), bt.Frame(range(n_labels))
    sets = (tuple(rng.choice(n_labels, size, replace=False).tolist()) for _ in range(count))
    return [mass({subset: 0.5}, frame) for subset in sets]


@pytest.mark.parametrize(("count", "size"), [(2, 2), (37, 2), (64, 1), (11, 60)])
def test_murphy_by_squaring_agrees_with_one_copy_at_a_time(monkeypatch, count, size):
    monkeypatch.setattr(_fold, "_SQUARING_PAIRS", 0)
    sources = scattered_sources(count, 70, size)
    expected = combine.dempster(*[combine.average(*sources)] * count)
    arrays = [bt.MassArray.from_masses([source] * 2) for source in sources]
    for fused in (combine.murphy(*sources), combine.murphy(*arrays)[1]):
        assert dict(fused.items()) == pytest.approx(dict(expected.items()), rel=1e-10, abs=0)


def test_hopeless_work_on_many_sources_is_refused(monkeypatch):
    with pytest.raises(bt.WorkLimitError, match="pairs of focal sets"):
        combine.murphy(*scattered_sources(256, 100, 50))
    frame = bt.Frame(range(500))
    with pytest.raises(bt.WorkLimitError, match="as floats"):
        combine.murphy(*(bt.MassFunction({label: 1}, frame) for label in frame))
    monkeypatch.setattr(_reports, "MAX_REPORT_PAIRS", 1000)
    with pytest.raises(bt.WorkLimitError, match="fewer sources"):
        combine.conflict_report(*scattered_sources(20, 100, 2))
