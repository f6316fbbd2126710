import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info, threadpool_limits

from forelearn import ProspectiveRegressor
from forelearn.terms.solver import Solver


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_a_fit_uses_one_blas_thread_and_leaves_the_users_setting(monkeypatch):
    seen, fit = [], Solver.fit
    monkeypatch.setattr(Solver, "fit", lambda *given: seen.append(blas_threads()) or fit(*given))
    with threadpool_limits(2):
        before = blas_threads()
        ProspectiveRegressor().fit(pd.DataFrame({"t": range(30)}), np.arange(30.0))
        assert (set().union(*seen), blas_threads()) == ({1}, before)
