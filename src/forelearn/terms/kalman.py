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

from forelearn.compiled import compiled
from forelearn.compiled.transition import propagate
from forelearn.rows import Array
from forelearn.terms.components.kernels import COVARIANCE, DECAY, SHEAR, VARIANCE


@compiled
def gains(
    Z: Array, table: Array, step: Array, group: Array, variances: Array, shifts: Array, noise: Array
) -> tuple[Array, Array, Array]:
    """Return the gains, the innovations' variances, and each group's last state covariance."""
    n, s = Z.shape
    K, F, last = np.zeros((n, s)), np.empty(n), np.empty((len(variances), s, s))
    P, M = np.zeros((s, s)), np.empty(s)
    for i in range(n):
        g, at = group[i], step[i]
        if at:
            propagate(P, table[at], variances[g])
            for j in range(shifts.shape[1]):
                P[j, j] += shifts[i, j]
        M[:] = 0
        for j in range(s):
            z = Z[i, j]
            if z:
                for k in range(s):
                    M[k] += z * P[j, k]
        variance = 0.0
        for j in range(s):
            variance += Z[i, j] * M[j]
        F[i] = max(variance, 0.0) + noise[i]
        for j in range(s):
            gain = M[j] / F[i]
            K[i, j] = gain
            for k in range(s):
                P[j, k] -= gain * M[k]
        if i == n - 1 or group[i + 1] != g:
            last[g] = P
    return K, F, last


@compiled
def whiten(
    Z: Array, table: Array, step: Array, K: Array, F: Array, Y: Array
) -> tuple[Array, Array]:
    """Return the standardised innovations of each column of `Y`, and their last filtered states."""
    (n, s), m = Z.shape, Y.shape[1]
    out, a, gain = np.empty((n, m)), np.zeros((s, m)), np.zeros(s)
    last, v = np.zeros(m), np.empty(m)
    for i in range(n):
        at = step[i]
        for c in range(m):
            v[c] = Y[i, c]
        # One pass adds the last row's innovation, moves the state on, and takes it from this row.
        for j in range(s):
            decay, shear, z, k = table[at, DECAY, j], table[at, SHEAR, j], Z[i, j], gain[j]
            if shear:
                k += shear * gain[j + 1]
                for c in range(m):
                    a[j, c] += shear * a[j + 1, c]
            for c in range(m):
                moved = decay * (a[j, c] + k * last[c])
                a[j, c] = moved
                v[c] -= z * moved
            gain[j] = K[i, j]
        scale = 1 / np.sqrt(F[i])
        for c in range(m):
            last[c] = v[c]
            out[i, c] = scale * v[c]
    return out, a + np.outer(gain, last)


@compiled
def smooth(
    Z: Array, table: Array, step: Array, group: Array, K: Array, F: Array, shifting: int, E: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Run the smoother's backward pass over standardised innovations `E`.

    Return the smoothing errors u and cumulants r of the last column. Then, summed over the other
    columns: u squared, r squared for the first `shifting` states, and r'Qr by group and state.
    """
    (n, s), m = Z.shape, E.shape[1]
    last_u, last_r = np.empty(n), np.empty((n, s))
    u_squares, r_squares = np.empty(n), np.empty((n, shifting))
    forms = np.zeros((group[-1] + 1, s))
    r, u, carried = np.zeros((s, m)), np.empty(m), np.zeros(m)
    for i in range(n - 1, -1, -1):
        at, g, scale, total = step[i], group[i], 1 / np.sqrt(F[i]), 0.0
        for c in range(m):
            u[c] = scale * E[i, c] - carried[c]
            carried[c] = 0
            total += u[c] * u[c]
        last_u[i], u_squares[i] = u[-1], total - u[-1] * u[-1]
        for j in range(s - 1):  # A kernel's second state has no loading of its own.
            covariance, z = table[at, COVARIANCE, j], Z[i, j]
            if covariance:
                total = -(r[j, -1] + z * u[-1]) * r[j + 1, -1]
                for c in range(m):
                    total += (r[j, c] + z * u[c]) * r[j + 1, c]
                forms[g, j] += 2 * covariance * total
        for j in range(s):
            decay, shear, z, k = table[at, DECAY, j], table[at, SHEAR, j - 1], Z[i, j], K[i - 1, j]
            last_r[i, j] = r[j, -1] + z * u[-1]
            total = -(last_r[i, j] ** 2)
            for c in range(m):
                cumulant = r[j, c] + z * u[c]
                total += cumulant * cumulant
                r[j, c] = decay * cumulant
                carried[c] += k * decay * cumulant
            if j < shifting:
                r_squares[i, j] = total
            forms[g, j] += table[at, VARIANCE, j] * total
            if shear:
                for c in range(m):
                    moved = shear * r[j - 1, c]
                    r[j, c] += moved
                    carried[c] += k * moved
    return last_u, last_r, u_squares, r_squares, forms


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
def smoothing_errors(Z: Array, table: Array, step: Array, K: Array, F: Array, e: Array) -> Array:
    """The u of `smooth`, for one column."""
    n, s = Z.shape
    out, r, moved = np.empty(n), np.zeros(s), np.empty(s)
    for i in range(n - 1, -1, -1):
        at, u = step[i], e[i] / np.sqrt(F[i])
        for j in range(s):
            u -= K[i, j] * r[j]
        for j in range(s):
            moved[j] = table[at, DECAY, j] * (r[j] + Z[i, j] * u)
        r[0], out[i] = moved[0], u
        for j in range(s - 1):
            r[j + 1] = moved[j + 1] + table[at, SHEAR, j] * moved[j]
    return out


@compiled
def information(
    Z: Array, table: Array, step: Array, group: Array, K: Array, F: Array, shifting: int
) -> tuple[Array, Array, Array]:
    """Return the variances of u and of the first `shifting` r, and tr(NQ) by group and state."""
    n, s = Z.shape
    D, diagonal, traces = np.empty(n), np.empty((n, shifting)), np.zeros((group[-1] + 1, s))
    N, M = np.zeros((s, s)), np.empty(s)
    for i in range(n - 1, -1, -1):
        at = step[i]
        M[:] = 0
        for j in range(s):
            gain = K[i, j]
            for k in range(s):
                M[k] += gain * N[j, k]
        D[i] = 1 / F[i]
        for j in range(s):
            D[i] += K[i, j] * M[j]
        for j in range(s):
            M[j] -= 0.5 * D[i] * Z[i, j]
        for j in range(s):
            z, m = Z[i, j], M[j]
            for k in range(s):
                N[j, k] -= z * M[k] + m * Z[i, k]
        for j in range(shifting):
            diagonal[i, j] = N[j, j]
        if at:
            for j in range(s):
                traces[group[i], j] += table[at, VARIANCE, j] * N[j, j]
            for j in range(s - 1):
                traces[group[i], j] += 2 * table[at, COVARIANCE, j] * N[j, j + 1]
            decay = table[at, DECAY]
            for j in range(s):
                d = decay[j]
                for k in range(s):
                    N[j, k] *= d * decay[k]
            for j in range(s - 1):
                shear = table[at, SHEAR, j]
                if shear:
                    for k in range(s):
                        N[j + 1, k] += shear * N[j, k]
                    for k in range(s):
                        N[k, j + 1] += shear * N[k, j]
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
