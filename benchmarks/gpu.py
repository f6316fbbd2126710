"""The neural networks on a GPU beside one CPU core: `python benchmarks/gpu.py`.

Both train from the same random numbers. The last column is the median, over the models, of the
mean absolute difference between their predictions for the future. Times are wall-clock seconds.
"""

import os
import time
from dataclasses import replace

import numpy as np
import torch

from forelearn.embeddings import Fourier
from forelearn.fitting import Method
from forelearn.learners import Cnn, GradientInterpolation, Mlp, OnlineMlp
from forelearn.processes import Homogeneous, Periodic

ROWS = Periodic(period=20, steps=3000).rows(Homogeneous(), seed=0)
PIXELS = np.random.default_rng(0).random((len(ROWS), 784)) + ROWS.X
CASES = {
    "Figure 2's MLPs, 450 cutoffs": (Mlp(), ROWS, range(50, 500)),
    "Figure 4's MLP, 2,000 cutoffs": (OnlineMlp(), ROWS, range(1, 2001)),
    "MLP of 1,024 x 1,024, 10 cutoffs": (
        Mlp(hidden=(1024, 1024), rate=0.01, epochs=20),
        ROWS,
        range(200, 2001, 200),
    ),
    "MLP in regression": (Mlp(rate=0.01), replace(ROWS, y=ROWS.y * 1.0, n_classes=0), [500]),
    "`gi`": (GradientInterpolation(), ROWS, [2000]),
    "`cnn` on 28 x 28": (Cnn(), replace(ROWS, X=PIXELS, input_shape=(1, 28, 28)), [2000]),
}


def run(accelerator, learner, rows, cutoffs):
    os.environ["FORELEARN_ACCELERATOR"] = accelerator
    method, future = Method(Fourier(), learner), rows[-500:]
    method.fit(rows[:40])  # Compiles, or starts CUDA.
    start = time.perf_counter()
    predictors = [fitted[2] for fitted in method.fit_cutoffs([(0, rows)], cutoffs)]
    seconds = time.perf_counter() - start
    return seconds, np.array([each.predict(future.X, future.t).ravel() for each in predictors])


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    print("| training | CPU | GPU | difference |\n|---|--:|--:|--:|")
    for name, case in CASES.items():
        (cpu, expected), (gpu, found) = (run(accelerator, *case) for accelerator in ("cpu", "gpu"))
        difference = np.median(np.abs(found - expected).mean(axis=1))
        print(f"| {name} | {cpu:.2f} | {gpu:.2f} | {difference:.0e} |", flush=True)
