"""The OCP-NN, which Numba steps and JAX trains, and the filter that is its rival."""
