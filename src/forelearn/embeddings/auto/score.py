"""A sparse model of the target as a sum of terms g(x) f(t)."""

from dataclasses import dataclass

from forelearn.glm import Glm
from forelearn.rows import Array


@dataclass
class Score:
    of_x: Array
    of_t: Array
    """Term i is column `of_x[i]` of g times column `of_t[i]` of f. Both start with a constant."""
    glm: Glm

    def __call__(self, g: Array, f: Array) -> Array:
        return self.glm.predict(g[:, self.of_x] * f[:, self.of_t])
