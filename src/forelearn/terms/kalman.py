"""The Kalman filter and the disturbance smoother (Durbin and Koopman, 2012, chapters 4 and 6).

Rows come group by group, each in order of time. They share these arguments:
    Z          each row's loadings on the states
    table      transitions, as `Kernel.transitions` gives them
    step       each row's transition, which is 0 where no time has passed
    group      each row's group
    variances  for each group and state, the factor on the disturbance's variance
    shifts     each row's extra variance in the disturbances of the first few states
"""

import numpy as np
from numba import njit

from forelearn.compiled import compiled
from forelearn.compiled.lanes import LANES, load, store, total, workspace, zeros
from forelearn.compiled.transition import add_state, decay, propagate
from forelearn.rows import Array
from forelearn.terms.components.kernels import COVARIANCE, DECAY, SHEAR, VARIANCE


@njit(forceinline=True)
def _times_row(matrix: Array, rows: Array, i: int, out: Array) -> float:
    """Set `out[0]` to a symmetric matrix times `rows[i]`, and return the quadratic form."""
    s, form = len(matrix), zeros()
    for k in range(0, s, LANES):
        sums = zeros()
        for j in range(s):
            sums += rows[i, j] * load(matrix, j, k, LANES)
        store(out, 0, k, LANES, sums)
        form += sums * load(rows, i, k, s - k)
    return total(form)


@compiled
def gains(
    Z: Array, table: Array, step: Array, group: Array, variances: Array, shifts: Array, noise: Array
) -> tuple[Array, Array, Array]:
    """Return the gains, the innovations' variances, and each group's last state covariance."""
    n, s = Z.shape
    K, F, last = np.empty((n, s)), np.empty(n), np.empty((len(variances), s, s))
    P, M = workspace(s, s), workspace(1, s)
    for i in range(n):
        g, at = group[i], step[i]
        if at:
            propagate(P, table, at, variances, g)
            for j in range(shifts.shape[1]):
                P[j, j] += shifts[i, j]
        F[i] = max(_times_row(P, Z, i, M), 0.0) + noise[i]
        for k in range(0, s, LANES):
            gain = load(M, 0, k, LANES) * (1 / F[i])
            store(K, i, k, s - k, gain)
            for j in range(s):
                store(P, j, k, LANES, load(P, j, k, LANES) - M[0, j] * gain)
        if i == n - 1 or group[i + 1] != g:
            for j in range(s):
                for k in range(s):
                    last[g, j, k] = P[j, k]
    return K, F, last


@compiled
def whiten(
    Z: Array, table: Array, step: Array, K: Array, F: Array, Y: Array
) -> tuple[Array, Array]:
    """Return the standardised innovations of each column of `Y`, and their last filtered states."""
    (n, s), m = Z.shape, Y.shape[1]
    out, a, last = np.empty((n, m)), workspace(s, m), workspace(1, m)
    for i in range(n):
        at, before, scale = step[i], max(i - 1, 0), 1 / np.sqrt(F[i])
        for c in range(0, m, LANES):
            v, v_before = load(Y, i, c, m - c), load(last, 0, c, LANES)
            # One pass adds the last row's innovation, moves the state on, and takes it from this.
            for j in range(s):
                state, shear = load(a, j, c, LANES) + K[before, j] * v_before, table[at, SHEAR, j]
                if shear:
                    state += shear * (load(a, j + 1, c, LANES) + K[before, j + 1] * v_before)
                state = table[at, DECAY, j] * state
                store(a, j, c, LANES, state)
                v -= Z[i, j] * state
            store(last, 0, c, LANES, v)
            store(out, i, c, m - c, scale * v)
    return out, a[:, :m] + np.outer(K[-1], last[0, :m])


@compiled
def innovations(Z: Array, table: Array, step: Array, K: Array, F: Array, y: Array) -> Array:
    """`whiten` for one column, with loops that run along the states, so that they vectorise."""
    n, s = Z.shape
    out, a, moved = np.empty(n), np.zeros(s + 1), np.empty(s)
    for i in range(n):
        at, v = step[i], y[i]
        for j in range(s):
            moved[j] = table[at, DECAY, j] * (a[j] + table[at, SHEAR, j] * a[j + 1])
            v -= Z[i, j] * moved[j]
        for j in range(s):
            a[j] = moved[j] + K[i, j] * v
        out[i] = v / np.sqrt(F[i])
    return out


@compiled
def smoothing_errors(
    Z: Array, table: Array, step: Array, K: Array, F: Array, e: Array, cumulants: Array
) -> Array:
    """Run the smoother's backward pass over standardised innovations `e`.

    Return the smoothing errors u. Unless `cumulants` has no rows, fill it with the cumulants r.
    """
    n, s = Z.shape
    out, r, carried = e / np.sqrt(F), np.zeros(s), 0.0
    for i in range(n - 1, -1, -1):
        at, before, u = step[i], max(i - 1, 0), out[i] - carried
        out[i], carried, sheared = u, 0.0, 0.0
        if len(cumulants):
            for j in range(s):
                cumulants[i, j] = r[j] + Z[i, j] * u
        for j in range(s):
            moved = table[at, DECAY, j] * (r[j] + Z[i, j] * u)
            r[j], sheared = moved + sheared, table[at, SHEAR, j] * moved
            carried += K[before, j] * r[j]
    return out


@compiled
def smoothing_squares(
    Z: Array, table: Array, step: Array, group: Array, K: Array, F: Array, shifting: int, E: Array
) -> tuple[Array, Array, Array]:
    """Run the same pass over each column of `E` but the last, and return sums over those columns.

    They are u squared, r squared for the first `shifting` states, and r'Qr by group and state.
    """
    (n, s), m = Z.shape, E.shape[1] - 1
    u_squares, r_squares = np.zeros(n), np.zeros((n, shifting))
    forms = np.zeros((group[-1] + 1, s))
    r, carries, sums = workspace(s, m), workspace(1, m), workspace(s, LANES)
    for i in range(n - 1, -1, -1):
        at, before, scale = step[i], max(i - 1, 0), 1 / np.sqrt(F[i])
        for c in range(0, m, LANES):
            u = scale * load(E, i, c, m - c) - load(carries, 0, c, LANES)
            u_squares[i] += total(u * u)
            for j in range(shifting):
                cumulant = load(r, j, c, LANES) + Z[i, j] * u
                r_squares[i, j] += total(cumulant * cumulant)
            carried, sheared = zeros(), zeros()
            for j in range(s):
                cumulant = load(r, j, c, LANES) + Z[i, j] * u
                if at:
                    weighted = table[at, VARIANCE, j] * cumulant
                    if table[at, COVARIANCE, j]:  # A second state has no loading of its own.
                        weighted += 2 * table[at, COVARIANCE, j] * load(r, j + 1, c, LANES)
                    store(sums, j, 0, LANES, load(sums, j, 0, LANES) + weighted * cumulant)
                    moved = table[at, DECAY, j] * cumulant
                    cumulant, sheared = moved + sheared, table[at, SHEAR, j] * moved
                store(r, j, c, LANES, cumulant)
                carried += K[before, j] * cumulant
            store(carries, 0, c, LANES, carried)
        if i == 0 or group[before] != group[i]:
            for j in range(s):
                forms[group[i], j] = total(load(sums, j, 0, LANES))
                store(sums, j, 0, LANES, zeros())
    return u_squares, r_squares, forms


@compiled
def information(
    Z: Array, table: Array, step: Array, group: Array, K: Array, F: Array, shifting: int
) -> tuple[Array, Array, Array]:
    """Return the variances of u and of the first `shifting` r, and tr(NQ) by group and state."""
    n, s = Z.shape
    D, diagonal, traces = np.empty(n), np.empty((n, shifting)), np.zeros((group[-1] + 1, s))
    N, M = workspace(s, s), workspace(1, s)
    for i in range(n - 1, -1, -1):
        at, g = step[i], group[i]
        D[i] = 1 / F[i] + _times_row(N, K, i, M)
        for k in range(0, s, LANES):
            store(M, 0, k, LANES, load(M, 0, k, LANES) - 0.5 * D[i] * load(Z, i, k, s - k))
        for k in range(0, s, LANES):
            z, m = load(Z, i, k, s - k), load(M, 0, k, LANES)
            for j in range(s):
                store(N, j, k, LANES, load(N, j, k, LANES) - Z[i, j] * m - M[0, j] * z)
        for j in range(shifting):
            diagonal[i, j] = N[j, j]
        if at:
            for j in range(s):
                traces[g, j] += table[at, VARIANCE, j] * N[j, j]
                if table[at, COVARIANCE, j]:
                    traces[g, j] += 2 * table[at, COVARIANCE, j] * N[j, j + 1]
            decay(N, table, at)
            for j in range(s - 1):
                add_state(N, j + 1, j, table[at, SHEAR, j])
    return D, diagonal, traces


@compiled
def smoothed_states(
    table: Array, step: Array, group: Array, variances: Array, shifts: Array, r: Array
) -> Array:
    """Return each row's posterior mean state, from the smoothing cumulants."""
    n, s = r.shape
    states, x = np.empty((n, s)), np.zeros(s + 1)
    for i in range(n):
        g, at = group[i], step[i]
        if at:
            for j in range(s):
                x[j] = table[at, DECAY, j] * (x[j] + table[at, SHEAR, j] * x[j + 1])
                x[j] += table[at, VARIANCE, j] * variances[g, j] * r[i, j]
            for j in range(s - 1):
                covariance = table[at, COVARIANCE, j] * variances[g, j]
                x[j] += covariance * r[i, j + 1]
                x[j + 1] += covariance * r[i, j]
            for j in range(shifts.shape[1]):
                x[j] += shifts[i, j] * r[i, j]
        for j in range(s):
            states[i, j] = x[j]
    return states
