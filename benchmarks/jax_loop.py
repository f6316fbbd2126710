"""Figure 2's fastest peer: one jitted JAX loop trains and scores one model at a time.

    python benchmarks/jax_loop.py SEEDS [--tuned]    # prints each combination's mean risks

Shapes are fixed and the number of steps is an argument, so each network compiles once for each
batch size. It needs `pip install ".[benchmarks]"`.
"""

import os
import sys
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from studies import sequences, shipped_study

# Threads would only add to its CPU time.
os.environ["NPROC"], os.environ["XLA_FLAGS"] = "1", "--xla_cpu_multi_thread_eigen=false"
if "--tuned" in sys.argv:
    # The best of those tried. The first two help only together.
    os.environ["XLA_FLAGS"] += (
        " --xla_cpu_experimental_ynn_fusion_type="
        " --xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"
        " --xla_cpu_enable_fast_math=true"
    )
jax.config.update("jax_cpu_enable_async_dispatch", False)


def logits(layers, X):
    for weight, bias in layers[:-1]:
        X = jax.nn.relu(X @ weight + bias)
    return X @ layers[-1][0] + layers[-1][1]


def loss(layers, X, y):
    return -jnp.mean(jnp.sum(jax.nn.log_softmax(logits(layers, X)) * jax.nn.one_hot(y, 2), axis=1))


@partial(jax.jit, static_argnames="sgd")
def train_and_score(layers, X, y, batches, steps, seen, rows, X_now, y_now, sgd):
    rate, momentum, decay = sgd

    def step(i, state):
        layers, velocity = state
        gradients = jax.grad(loss)(layers, X[batches[i]], y[batches[i]])
        gradients = jax.tree.map(lambda g, w: g + decay * w, gradients, layers)
        velocity = jax.tree.map(lambda v, g: momentum * v + g, velocity, gradients)
        layers = jax.tree.map(
            lambda w, g, v: w - rate * (g + momentum * v), layers, gradients, velocity
        )
        return layers, velocity

    layers, _ = jax.lax.fori_loop(0, steps, step, (layers, jax.tree.map(jnp.zeros_like, layers)))
    future = (jnp.arange(len(y)) >= seen) & (jnp.arange(len(y)) < rows)
    wrong = logits(layers, X).argmax(axis=1) != y
    return jnp.mean(wrong, where=future), jnp.mean(logits(layers, X_now).argmax(axis=1) != y_now)


def risks(combination, seeds):
    learner = combination.learner.instance
    sgd = learner.rate, learner.momentum, learner.weight_decay
    for seed in range(seeds):
        rng, shared = np.random.default_rng(seed), None
        for X, y, seen, X_now, y_now in sequences(combination, seed, combination.cutoffs):
            if X is not shared:
                # Padding gives every seed's sequence one shape.
                shared, extra = X, -len(y) % 512
                table = jnp.pad(X, ((0, extra), (0, 0))), jnp.pad(y.astype(np.int32), (0, extra))
            size = learner.batch_size if seen > learner.batch_size else 2
            orders = rng.permuted(np.tile(np.arange(seen), (learner.epochs, 1)), axis=1)
            order = orders[:, : seen // size * size].reshape(-1, size)
            batches = np.zeros((max(2048, 1 << len(order).bit_length()), size), np.int32)
            batches[: len(order)] = order
            layers = [
                [rng.uniform(-1, 1, shape).astype(np.float32) / m**0.5 for shape in ((m, n), n)]
                for m, n in pairwise([X.shape[1], *learner.hidden, 2])
            ]
            scored = seen, len(y), X_now, y_now.astype(np.int32)
            yield np.array(train_and_score(layers, *table, batches, len(order), *scored, sgd))


if __name__ == "__main__":
    study = shipped_study("sampling")
    for combination in study.combinations:
        means = np.mean(list(risks(combination, int(sys.argv[1]))), axis=0)
        print(combination.sampling.label, combination.embedding.label, *means.round(3))
