from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings

import belieftrees as bt
from belieftrees import moebius
from tests.support import brute_bel, brute_pl, masses

DEFINITIONS = {
    "bel": brute_bel,
    "pl": brute_pl,
    "q": lambda m, subset: sum(value for focal, value in m.items() if focal >= subset),
    "b": lambda m, subset: sum(value for focal, value in m.items() if focal <= subset),
}


def there_and_back(name):
    return getattr(moebius, f"mass_to_{name}"), getattr(moebius, f"{name}_to_mass")


@pytest.mark.parametrize("name", DEFINITIONS)
@settings(max_examples=15)
@given(m=masses(empty=True))
def test_exact_transforms_match_their_definitions(name, m):
    forward, back = there_and_back(name)
    dense = m.to_dense()
    values = forward(dense)
    assert list(values) == [DEFINITIONS[name](m, m.frame.decode(at)) for at in range(len(dense))]
    assert list(back(values)) == list(dense) == list(m.to_dense())
    assert {type(value) for value in (*values, *back(values))} == {F}


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize(("rows", "n_labels"), [((2,), 18), ((3, 100), 9), ((20_000,), 2)])
def test_batches_across_blocks(name, rows, n_labels):
    forward, back = there_and_back(name)
    rng = np.random.default_rng(0)
    dense = np.asfortranarray(rng.dirichlet(np.ones(1 << n_labels), rows))
    values, masks = forward(dense), np.arange(1 << n_labels)
    for subset in rng.choice(masks, 10):
        inside = masks & ~subset == 0
        counted = {
            "b": inside,
            "bel": inside & (masks > 0),
            "pl": masks & subset > 0,
            "q": subset & ~masks == 0,
        }
        np.testing.assert_allclose(values[..., subset], dense @ counted[name], rtol=1e-10)
    np.testing.assert_allclose(back(values), dense, atol=1e-11)


def test_small_masses_survive_beside_large_ones():
    assert moebius.mass_to_pl([0, 1, 1e-30, 0])[0b10] == 1e-30
    assert moebius.mass_to_bel([1, 0, 1e-30, 0])[0b10] == 1e-30


@pytest.mark.parametrize("vector", [[], [0.5, 0.25, 0.25], 1.0, [0, np.nan], [F(1), "0"]])
def test_bad_vectors_are_refused(vector):
    with pytest.raises((TypeError, ValueError), match="dense vector"):
        moebius.mass_to_q(vector)


def test_a_large_frame_is_refused_before_copying():
    with pytest.raises(bt.WorkLimitError, match="24 labels"):
        moebius.mass_to_bel(np.broadcast_to(0.0, 1 << 40))
