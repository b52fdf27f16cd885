"""The public names and signatures are a promise.

After adding to them, record them with `python -m tests.test_public_api`. A line that leaves the
record is a break, unless a new line accepts every call that the old one did.
"""

import dataclasses
import inspect

import belieftrees as bt
from tests.support import ROOT

RECORD = ROOT / "tests" / "public_api.txt"


def signature(function):
    found = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in found.parameters.values()
        if not parameter.name.startswith("_")
    ]
    return found.replace(parameters=parameters, return_annotation=found.empty)


def describe_class(name, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("belieftrees")]
    has_constructor = "__init__" in vars(kind) and not dataclasses.is_dataclass(kind)
    yield f"{name}{signature(kind.__init__) if has_constructor else ''}"
    members = {member for base in own for member in [*vars(base), *inspect.get_annotations(base)]}
    # scikit-learn generates the set_..._request methods, which differ between its versions.
    for member in sorted(m for m in members if m[0] != "_" and not m.endswith("_request")):
        value = getattr(kind, member, None)
        is_method = inspect.isfunction(value) or inspect.ismethod(value)
        yield f"{name}.{member}{signature(value) if is_method else ''}"


def describe(name, value):
    if inspect.ismodule(value):
        for member in sorted(value.__all__):
            yield from describe(f"{name}.{member}", getattr(value, member))
    elif inspect.isclass(value):
        yield from describe_class(name, value)
    else:
        yield f"{name}{signature(value) if inspect.isfunction(value) else ''}"


def describe_command():
    from belieftrees.cli import _parser

    (subcommands,) = (action.choices for action in _parser()._actions if action.choices)
    for name, parser in subcommands.items():
        for action in parser._actions:
            yield f"belieftrees {name} {' '.join(action.option_strings) or action.dest}"


def current():
    return [*describe("bt", bt), *describe_command()]


def test_the_public_names_and_signatures_are_as_recorded():
    assert current() == RECORD.read_text("utf-8").splitlines()


if __name__ == "__main__":
    RECORD.write_text("\n".join(current()) + "\n", "utf-8")
