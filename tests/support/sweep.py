"""Keeps `make test` short: of a slow test's cases, it runs only some."""

import pytest


def mostly_swept(cases, *usual):
    """The cases for `parametrize`. All but the `usual` ones are left to `make sweep`."""
    assert set(usual) < set(cases)
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]),
            marks=() if case in usual else pytest.mark.sweep,
        )
        for case in cases
    ]
