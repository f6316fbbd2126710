"""The paper's actor-critics, and the same network with its flaws repaired."""
