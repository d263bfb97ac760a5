"""The moment form of the sum-of-squares hierarchy: bounds on a polynomial over polynomial constraints."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import cvxpy
import numpy as np
from scipy.sparse import coo_array
from sympy import Expr, Poly, Symbol

MAX_SIDE = 120  # of the moment matrix


class Relaxed(NamedTuple):
    bound: float
    means: np.ndarray  # the variables' first moments


def half_degree(variables: Sequence[Symbol], *polynomials: Expr) -> int:
    return max(math.ceil(Poly(own, *variables).total_degree() / 2) for own in polynomials)


def _monomials(count: int, degree: int) -> np.ndarray:
    """Rows of exponents: first 1, then each variable, and so on."""
    choices = (
        choice
        for size in range(degree + 1)
        for choice in itertools.combinations_with_replacement(range(count), size)
    )
    return np.array([np.bincount(np.array(choice, int), minlength=count) for choice in choices])


def relax(
    variables: Sequence[Symbol],
    objective: Expr,
    at_least_zero: Sequence[Expr],
    zero: Sequence[Expr],
    order: int,
) -> Relaxed | None:
    """An upper bound on the maximum, which never rises with the order. None if infeasible."""
    count = len(variables)
    if (side := math.comb(count + order, order)) > MAX_SIDE:
        raise ValueError(
            f"the moment matrix would have a side of {side}, and the limit is {MAX_SIDE}"
        )
    index = {tuple(powers): row for row, powers in enumerate(_monomials(count, 2 * order))}
    moments = cvxpy.Variable(len(index))

    def expected(polynomial: Expr | int, shifts: np.ndarray) -> cvxpy.Expression:
        """Of the polynomial times each of some monomials."""
        entries = [
            (float(factor), row, index[tuple(shift + powers)])
            for powers, factor in Poly(polynomial, *variables).terms()
            for row, shift in enumerate(shifts)
        ]
        factors, *places = zip(*entries, strict=True)
        return coo_array((factors, places), (len(shifts), len(index))).tocsr() @ moments

    constraints = [moments[0] == 1]
    for polynomial in (1, *at_least_zero):
        basis = _monomials(count, order - half_degree(variables, polynomial))
        products = expected(polynomial, (basis[:, None] + basis).reshape(-1, count))
        constraints.append(cvxpy.reshape(products, (len(basis), len(basis)), order="C") >> 0)
    for polynomial in zero:
        room = 2 * order - Poly(polynomial, *variables).total_degree()
        constraints.append(expected(polynomial, _monomials(count, room)) == 0)
    problem = cvxpy.Problem(
        cvxpy.Maximize(expected(objective, _monomials(count, 0))[0]), constraints
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that it may be inaccurate, which the status says too
        try:
            problem.solve(cvxpy.CLARABEL)
        except cvxpy.SolverError:  # equalities leave it no interior, which SCS does not need
            problem.solve(cvxpy.SCS, eps=1e-7)
    if problem.status.startswith("infeasible"):
        return None
    if not problem.status.startswith("optimal"):
        raise ValueError(f"the relaxation of order {order} is {problem.status}")
    return Relaxed(float(problem.value), moments.value[1 : count + 1])
