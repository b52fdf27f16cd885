"""Values on which several other libraries and exact arithmetic agree."""

import json
from fractions import Fraction

import pytest

import belieftrees as bt
from tests.support import all_subsets, shared_file

RULES = [
    "conjunctive",
    "dempster",
    "disjunctive",
    "yager",
    "dubois_prade",
    "pcr6",
    "cautious",
    "bold",
    "average",
]


def on_every_subset(query):
    return lambda m: {subset: query(m, subset) for subset in all_subsets(m.frame, empty=True)}


def weights(m):
    found = bt.transform.conjunctive_weights(m)
    return {subset: found[subset] for subset in all_subsets(m.frame, empty=True)[:-1]}


OPERATIONS = {name: getattr(bt.combine, name) for name in [*RULES, "conflict"]} | {
    "bel": on_every_subset(bt.MassFunction.bel),
    "pl": on_every_subset(bt.MassFunction.pl),
    "q": on_every_subset(bt.MassFunction.q),
    "weights": weights,
    "pignistic": lambda m: list(m.pignistic().values()),
    "plausibility_transform": lambda m: list(bt.transform.plausibility_probability(m).values()),
    "jousselme": bt.distances.jousselme,
    "discount": lambda m, rate: m.discount(reliability=1 - rate),
    "condition": lambda m, on: m.condition(on),
    "lower_expected_utility": bt.MassFunction.lower_expected_utility,
    "upper_expected_utility": bt.MassFunction.upper_expected_utility,
}


def read_cases(number=float):
    text = shared_file("reference/algebra.json").read_text(encoding="utf-8")
    return json.loads(text, parse_float=number)["cases"]


def inputs(case):
    return [
        bt.MassFunction({frozenset(labels): value for labels, value in pairs}, case["frame"])
        for pairs in case["inputs"]
    ]


def assert_agrees(actual, expected):
    if isinstance(actual, dict | bt.MassFunction):
        by_subset = {frozenset(labels): value for labels, value in expected}
        subsets = [*by_subset, *actual]
        actual, expected = [actual[s] for s in subsets], [by_subset.get(s, 0) for s in subsets]
    assert actual == pytest.approx(expected, rel=0, abs=1e-9)


def test_every_case_is_covered():
    cases = read_cases()
    assert len(cases) == 153
    assert {case["op"] for case in cases} == OPERATIONS.keys()


@pytest.mark.parametrize("number", [float, Fraction])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_single_masses(operation, number):
    for case in read_cases(number):
        if case["op"] == operation:
            assert_agrees(OPERATIONS[operation](*inputs(case), **case["args"]), case["expected"])


@pytest.mark.parametrize("operation", [*RULES, "conflict"])
def test_arrays(operation):
    for case in read_cases():
        if case["op"] == operation:
            arrays = [bt.MassArray.from_masses([m, m]) for m in inputs(case)]
            assert_agrees(OPERATIONS[operation](*arrays)[1], case["expected"])
