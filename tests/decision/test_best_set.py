import pickle
from collections import Counter
from fractions import Fraction as F
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import belieftrees as bt
from belieftrees.decision import best_set, best_sets, interval_dominance
from belieftrees.decision._sets import best_set as _best_set
from belieftrees.decision._sets.search import search
from tests.support import all_subsets, brute_bel, brute_pl, frames, in_floats, mass_lists, masses

CLASSES = ["c1", "c2", "c3", "c4"]
AVERAGED = bt.MassFunction({"c1": 0.32, "c2": 0.48, "c3": 0.04, "c4": 0.06}, CLASSES, rest="frame")
VOTED = bt.MassFunction(
    {
        "c1": 0.15,
        "c2": 0.25,
        ("c1", "c2"): 0.35,
        ("c1", "c3"): 0.05,
        ("c2", "c3"): 0.1,
        ("c2", "c3", "c4"): 0.05,
        tuple(CLASSES): 0.05,
    }
)

options = st.fixed_dictionaries(
    {
        "utility": st.sampled_from(
            [
                bt.utility.u65,
                bt.utility.u80,
                bt.utility.discounted_accuracy,
                bt.utility.f_beta(2),
                bt.utility.quadratic(1),
                bt.utility.from_table([1, 1, 0.5, 0.5, 0.5, 0, 0, 0]),
            ]
        ),
        "pessimism": st.sampled_from([1, 1, F(1, 2), F(9, 10), 0]),
        "max_size": st.none() | st.integers(1, 4),
    }
)


def brute_best(m, utility, pessimism, max_size):
    def value(subset):
        blend = pessimism * brute_bel(m, subset) + (1 - pessimism) * brute_pl(m, subset)
        return utility.exact(len(subset)) * blend

    allowed = [s for s in all_subsets(m.frame) if len(s) <= (max_size or len(m.frame))]
    winner = max(allowed, key=value)
    return winner, value(winner)


def listed(explanation):
    tables = [part for part in explanation.parts if isinstance(part, bt.tables.Table)]
    return {row[0]: row[-1] for table in tables for row in table.rows}


def test_the_papers_averaging_example():
    result = best_set(AVERAGED)
    assert result.labels == {"c1", "c2"}
    expected = {"{c2}": 0.48, "{c1, c2}": 0.52, "{c1, c2, c4}": 0.401, "Ω": 0.3625}
    assert listed(result.explain()) == pytest.approx(expected, abs=5e-4)


def test_the_papers_voting_example():
    result = best_set(VOTED)
    assert (result.labels, result.value) == ({"c1", "c2"}, pytest.approx(0.4875))
    explanation = result.explain()
    assert listed(explanation) == pytest.approx(
        {"{c1}": 0.15, "{c2}": 0.25, "{c1, c2}": 0.4875, "{c1, c3}": 0.13, "{c2, c3}": 0.2275}
    )
    assert "Stop: the best utility so far, 0.4875, is at least d(3) = 0.4667" in explanation
    assert "c4" not in explanation
    assert pickle.loads(pickle.dumps(explanation)) == explanation


@settings(max_examples=400)
@given(frames(8).flatmap(lambda frame: masses(frame, max_focal=10)), options)
def test_every_route_matches_brute_force(m, options):
    labels, value = brute_best(m, **options)
    exact = best_set(m, **options)
    assert (exact.labels, exact.value) == (labels, value)
    assert isinstance(exact.value, F)
    assert best_set(in_floats(m), **options).labels == labels

    objective = exact._objective
    compiled = _best_set._compiled_search(bt.MassArray.from_masses([m]), objective)
    assert bt.SetArray(compiled, m.frame)[0] == labels
    assert best_sets(bt.MassArray.from_masses([m]), **options)[0] == labels
    discounts = [0, *map(objective.utility.exact, range(1, objective.max_size + 1))]
    plain = search(m._masses, len(m.frame), discounts, objective.pessimism, 10**9)
    assert m.frame.decode(plain) == labels


@given(st.booleans().flatmap(lambda flag: mass_lists(quasi_bayesian=flag)), options)
def test_a_batch_matches_brute_force(rows, options):
    sets = best_sets(bt.MassArray.from_masses(map(in_floats, rows)), **options)
    assert list(sets) == [brute_best(m, **options)[0] for m in rows]


@pytest.mark.parametrize("pessimism", [1, 0.7, 0])
@pytest.mark.parametrize("utility", ["u65", "u80"])
def test_a_table_that_skips_large_sets_matches_the_search(utility, pessimism):
    subsets = [subset for size in range(1, 8) for subset in combinations(range(7), size)]
    shares = np.random.default_rng(0).dirichlet(np.full(len(subsets), 0.02), 500)
    array = bt.MassArray.from_focal(subsets, shares, range(7))
    objective = best_set(array[0], utility, pessimism=pessimism)._objective
    searched = _best_set._compiled_search(array, objective)
    assert np.array_equal(best_sets(array, utility, pessimism=pessimism), searched)


@given(masses(), options)
def test_no_listed_candidate_beats_the_winner(m, options):
    result = best_set(m, **options)
    assert max(listed(result.explain()).values(), default=0) == result.value


def test_the_frame_is_a_candidate_however_large():
    result = best_set(bt.MassFunction({"a": 0.1}, list("abcdefgh"), rest="frame"))
    assert (len(result.labels), result.value) == (8, pytest.approx(0.190625))


def test_the_hurwicz_optimum_need_not_be_a_union_of_focal_sets():
    m = bt.MassFunction({"a": 0.1, ("b", "c"): 0.45, ("b", "d"): 0.45})
    result = best_set(m, pessimism=0.5)
    assert (result.labels, result.value) == ({"b"}, pytest.approx(0.45))


def test_a_large_optimum_beyond_64_labels():
    block = range(100, 140)
    m = bt.MassFunction({tuple(block): 0.97, (0, 199): 0.01, 64: 0.02}, range(200))
    assert best_set(m).labels == set(block)
    assert best_sets(bt.MassArray.from_masses([m]))[0] == set(block)
    assert "Stop listing" in best_set(m).explain()


@pytest.mark.parametrize("pessimism", [1, 0.9])
@pytest.mark.parametrize("max_size", [None, 9])
def test_hard_rows_match_a_table_of_all_subsets(pessimism, max_size):
    """Flat votes take enough nodes for the compiled search to level its shares."""
    rng, n_labels = np.random.default_rng(0), 16
    subsets = np.arange(2**n_labels)
    sizes = np.bitwise_count(subsets)
    utility = bt.utility.from_table([0.8**k / 2 + 0.5 / (1 + k) ** 0.9 for k in range(n_labels)])
    discounts = np.array([0, *map(utility, range(1, n_labels + 1))])
    discounts[(max_size or n_labels) + 1 :] = 0
    for _ in range(15):
        votes = [frozenset(rng.choice(n_labels, rng.integers(2, 4)).tolist()) for _ in range(60)]
        weights = {vote: rng.uniform(1, 1.2) for vote in votes if len(vote) > 1}
        m = bt.MassFunction(weights, range(n_labels), rest="rescale")
        support = sum(
            value * (pessimism * (subsets & mask == mask) + (1 - pessimism) * (subsets & mask > 0))
            for mask, value in m._masses.items()
        )
        batch = bt.MassArray.from_masses([m])
        found = best_sets(batch, utility, pessimism=pessimism, max_size=max_size)[0]
        assert found == m.frame.decode((discounts[sizes] * support).argmax())


def test_flat_votes_over_a_thousand_classes_are_within_the_limit():
    rng = np.random.default_rng(0)
    votes = Counter(frozenset(rng.choice(1000, rng.integers(1, 3)).tolist()) for _ in range(1000))
    m = bt.MassFunction(votes, range(1000), rest="rescale")
    result = best_set(m)
    assert result.value >= best_set(m, max_size=3).value
    assert result.value == bt.utility.u65.exact(len(result.labels)) * brute_bel(m, result.labels)


def test_wholesale_ties_do_not_explode():
    pairs = bt.MassFunction({(n, n + 1): 1 for n in range(0, 200, 2)}, rest="rescale")
    assert best_set(pairs, "discounted_accuracy").labels == {0, 1}


def test_the_work_limit_points_to_max_size(monkeypatch):
    monkeypatch.setattr(_best_set, "WORK_LIMIT", 200_000)
    rng = np.random.default_rng(0)
    hard = bt.MassFunction({p: rng.random() for p in combinations(range(30), 2)}, rest="rescale")
    easy = bt.MassFunction({0: 1.0}, range(30))
    utility = bt.utility.from_table([1] * 12 + [0] * 18)
    with pytest.raises(bt.WorkLimitError, match="^the exact search.*max_size"):
        best_set(hard, utility)
    with pytest.raises(bt.WorkLimitError, match="^row 1.*max_size"):
        best_sets(bt.MassArray.from_masses([easy, hard]), utility)
    assert best_set(hard, utility, max_size=2).labels == max(hard, key=hard.get)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"utility": "u70"}, "unknown utility 'u70'"),
        ({"pessimism": 1.5}, "pessimism"),
        ({"pessimism": float("nan")}, "pessimism"),
        ({"max_size": 0}, "max_size"),
        ({"utility": bt.utility.from_table([1, 0.5])}, "max_size=2"),
    ],
)
def test_bad_options_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        best_set(VOTED, **arguments)


def test_a_utility_name_in_capitals_is_that_utility():
    assert best_set(VOTED, "U80") == best_set(VOTED, bt.utility.u80) != best_set(VOTED)


def test_mass_on_the_empty_set_is_refused():
    m = bt.MassFunction({(): 0.5, "a": 0.5}, ["a", "b"])
    with pytest.raises(ValueError, match="empty set"):
        best_set(m)
    with pytest.raises(ValueError, match="row 1.*empty set"):
        best_sets(bt.MassArray.from_masses([m.normalize(), m]))


def test_interval_dominance_keeps_both_sides_of_a_fair_coin():
    assert interval_dominance(bt.MassFunction({"heads": 0.5, "tails": 0.5})) == {"heads", "tails"}


@given(masses())
def test_interval_dominance_matches_its_definition(m):
    expected = {a for a in m.frame if all(brute_pl(m, {a}) >= brute_bel(m, {b}) for b in m.frame)}
    for form in (m, in_floats(m)):
        assert interval_dominance(form) == expected
        assert interval_dominance(bt.MassArray.from_masses([form]))[0] == expected


@pytest.mark.parametrize("n_labels", [1, 2, 3, 7, 40])
@pytest.mark.parametrize(
    "options",
    [{}, {"utility": "u80"}, {"pessimism": 0.3}, {"max_size": 1}, {"max_size": 2, "pessimism": 0}],
    ids=str,
)
def test_a_large_batch_gets_the_sets_of_its_single_masses(n_labels, options):
    rng = np.random.default_rng(0)
    twentieths = [rng.multinomial(20, p) for p in rng.dirichlet([0.4] * (n_labels + 1), 300)]
    array = bt.MassArray.from_quasi_bayesian(np.array(twentieths)[:, :-1] / 20, range(n_labels))
    assert list(best_sets(array, **options)) == [best_set(m, **options).labels for m in array]
