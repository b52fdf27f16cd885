"""Correcting a source for what is known about it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from belieftrees._assignment import encode_distinct
from belieftrees._checks import as_proportion
from belieftrees._operands import SameKind, check_evidence
from belieftrees._types import Number
from belieftrees.errors import WorkLimitError
from belieftrees.frame import Frame
from belieftrees.mass import MassFunction
from belieftrees.transform._frames import reshaped


def contextual_discount(m: SameKind, *, reliability: Mapping[Any, Any] | ArrayLike) -> SameKind:
    """Discount a source whose reliability depends on where the truth lies.

    For each context, the share `reliability` of every mass stays, and the rest goes to its focal
    set joined with the context. See Mercier, Quost and Denoeux, "Refined Modeling of Sensor
    Reliability in the Belief Function Framework Using Contextual Discounting". Each context can
    double the focal sets; the limits are those of `combine.disjunctive`.

    Args:
        m: The evidence.
        reliability: A dict from contexts, which are labels or subsets, to the source's reliability
            when the truth is there; or one number per label in frame order. Elsewhere it is 1.

    Examples:
        >>> m = MassFunction({"a": 1}, ["a", "b", "c"])
        >>> contextual_discount(m, reliability={"b": 0.75})
        MassFunction({'a': 0.75, ('a', 'b'): 0.25}, ['a', 'b', 'c'])
    """
    from belieftrees.combine import disjunctive  # The cautious rule imports this package.

    check_evidence(m)
    doubts = [
        MassFunction({frozenset(): kept, m.frame.decode(context): 1 - kept}, m.frame)
        for context, kept in _by_context(reliability, m.frame).items()
    ]
    try:
        return disjunctive(m, *doubts)
    except WorkLimitError as error:
        raise WorkLimitError(f"group the labels into fewer contexts: {error}") from None


def negation(m: SameKind) -> SameKind:
    """Give the mass of each set to its complement: what a source that always lies would mean.

    The frame's mass goes to the empty set, and the other way round.

    Examples:
        >>> negation(MassFunction({"a": 0.75, ("a", "b"): 0.25}, ["a", "b", "c"]))
        MassFunction({'c': 0.25, ('b', 'c'): 0.75}, ['a', 'b', 'c'])
    """
    check_evidence(m)
    return reshaped(m, np.logical_not, m.frame)


def _by_context(reliability: Any, frame: Frame) -> dict[int, Number]:
    if hasattr(reliability, "items"):
        items = list(reliability.items())
        contexts = encode_distinct((context for context, _ in items), frame)
        values = [value for _, value in items]
    else:
        contexts = [1 << position for position in range(len(frame))]
        values = frame._per_label(reliability, "reliability")
    if 0 in contexts:
        raise ValueError("a context must hold at least one label")
    return {
        context: as_proportion(value, f"the reliability in {frame._show(context)}")
        for context, value in zip(contexts, values, strict=True)
    }
