"""The one way that kernels are compiled. Importing this module loads numba."""

from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A full disk, or a file that it cut short, costs a compilation and no more."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except (EOFError, OSError, UnpicklingError):
            with suppress(OSError):
                self.flush()  # Writes a new index.
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(EOFError, OSError, UnpicklingError):
            super().save_overload(*arguments)


def kernel(function: _Function) -> _Function:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable.

    numba's cache misses edits in other files, so kernels that call each other share a module.
    """
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder can be written.
        compiled._cache = _OptionalCache(function)
    return cast(_Function, compiled)
