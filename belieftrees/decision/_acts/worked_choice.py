"""A choice among acts, worked out as by hand."""

from collections.abc import Iterator

import numpy as np

from belieftrees._storage import view
from belieftrees._storage.bits import reading_order, words_to_masks
from belieftrees._storage.columns import as_dense
from belieftrees._utils import show_number
from belieftrees.decision._acts.partial_orders import OUTDONE
from belieftrees.decision._acts.problem import Outcome, Problem
from belieftrees.tables import Explanation, Table

_ACTS_SHOWN = 20
_ACTS_WORKED = 8
_FOCAL_SETS_WORKED = 16

_DEFINITIONS = {
    "maximin": "Maximin takes each act's worst {kind} in each focal set",
    "maximax": "Maximax takes each act's best {kind} in each focal set",
    "hurwicz": (
        "Hurwicz takes {pessimism} × the worst {kind} + {optimism} × the best {kind} of each act "
        "in each focal set"
    ),
    "pignistic": "The pignistic criterion takes each act's mean {kind} in each focal set",
    "owa": (
        "OWA ranks each act's {kind} values in each focal set, averages them with the weights of "
        "most entropy for pessimism {pessimism}"
    ),
    "minimax_regret": (
        "The regret of an act in a state is how far its {kind} is from the best there. Minimax "
        "regret takes each act's greatest regret in each focal set"
    ),
    "interval_dominance": (
        "Under interval dominance, g beats f when its worst expected {kind} is better than "
        "the best of f."
    ),
    "weak_dominance": (
        "Under weak dominance, g beats f when neither its lower nor its upper expected {kind} is "
        "worse than f's, and one is better."
    ),
    "maximality": (
        "Under maximality, g beats f when its expected {kind} is better under every probability "
        "that the evidence allows, or when it is worse in no state and better in some."
    ),
    "e_admissibility": (
        "E-admissibility keeps the maximal acts that have the best expected {kind} under some "
        "probability that the evidence allows."
    ),
}


def explain_choice(problem: Problem, outcome: Outcome) -> Explanation:
    return Explanation(_steps(problem, outcome))


def _steps(problem: Problem, outcome: Outcome) -> Iterator[str | Table]:
    acts, preference = problem.acts, problem.preference
    pessimism = preference.pessimism if problem.exact else float(preference.pessimism)
    definition = _DEFINITIONS[preference.criterion].format(
        kind=acts._kind, pessimism=show_number(pessimism), optimism=show_number(1 - pessimism)
    )
    best, scores = outcome.best[:, 0], outcome.scores[:, 0].tolist()
    sign = preference.sign(acts)
    ranking = sorted(
        range(len(acts)),
        key=lambda act: (not best[act], -sign * scores[act]),
    )
    shown = sorted(ranking[:_ACTS_SHOWN])

    columns = {
        f"{name} {acts._kind}": problem.expectation(pick)[:, 0].tolist()
        for name, pick in (("lower", np.minimum), ("upper", np.maximum))
    }
    if outcome.beaten_by is None:
        wins = "lowest" if sign < 0 else "highest"
        yield f"{definition}, and weights that by the set's mass. The {wins} score wins."
        if len(acts) <= _ACTS_WORKED and len(problem.expectations.subsets) <= _FOCAL_SETS_WORKED:
            yield _by_focal_set(problem)
        columns["score"] = scores
    else:
        yield definition
    yield Table(
        ["act", *columns, "verdict"],
        [
            (
                acts._show(act),
                *(column[act] for column in columns.values()),
                _verdict(problem, outcome, act),
            )
            for act in shown
        ],
    )
    if len(shown) < len(acts):
        yield f"These are the best {len(shown)} of {len(acts):,} acts."

    chosen = [acts._show(act) for act in shown if best[act]]
    if (unlisted := np.count_nonzero(best) - len(chosen)) > 0:
        chosen.append(f"and {unlisted:,} more")
    if len(chosen) == 1:
        within = "" if outcome.withheld is None else " within the budget"
        yield f"The best act{within} is {chosen[0]}."
    else:
        verb = "tie" if outcome.beaten_by is None else "remain"
        yield f"These acts {verb}: {', '.join(chosen)}."


def _by_focal_set(problem: Problem) -> Table:
    masks = words_to_masks(problem.expectations.subsets.words)
    lines = zip(
        masks,
        as_dense(problem.expectations.masses)[0].tolist(),
        problem.worths().tolist(),
        strict=True,
    )
    return Table(
        ["set", "m", *map(problem.acts._show, range(len(problem.acts)))],
        [
            (view.show_mask(problem.frame, mask), mass, *worths)
            for mask, mass, worths in sorted(lines, key=lambda line: reading_order(line[0]))
        ],
    )


def _verdict(problem: Problem, outcome: Outcome, act: int) -> str | None:
    if outcome.withheld is not None and outcome.withheld[act, 0]:
        return "over budget"
    if outcome.beaten_by is None:
        return "best" if outcome.best[act, 0] else None
    if outcome.best[act, 0]:
        return "kept"
    rival = int(outcome.beaten_by[act, 0])
    if rival == OUTDONE:
        return "best under no probability"
    return f"beaten by {problem.acts._show(rival)}"
