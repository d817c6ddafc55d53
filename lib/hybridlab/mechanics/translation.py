from hybridlab.mechanics.backends import for_jax as for_jax
from hybridlab.mechanics.backends import for_numba as for_numba
from hybridlab.mechanics.backends import with_globals as with_globals
