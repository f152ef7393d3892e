import functools
import math
import os

# It would otherwise take most of the card, which other workers share.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
from jax.lax import associative_scan  # noqa: E402

from jobs import VIEWS, compose, is_right, make_inputs, multiply  # noqa: E402
from library import WARM_CALLS, Library  # noqa: E402

# The cost of waiting varies by hundreds of microseconds, which must be little beside this.
LEAST_TIMED_SECONDS = 0.04


def sum_by_key(x, keys):
    def combine(earlier, later):
        return earlier[0] | later[0], jnp.where(later[0], later[1], earlier[1] + later[1])

    return associative_scan(combine, (keys != jnp.roll(keys, 1), x))[1]


def function_of(job):
    return {
        "sum": lambda x: (jnp.cumsum(x[VIEWS[job.view]], job.axis, dtype=x.dtype),),
        "affine": lambda a, b: associative_scan(compose, (a, b)),
        "matrices": lambda x: (associative_scan(multiply, x),),
        "recurrence": lambda a, b: (associative_scan(compose, (a, b), axis=job.axis)[1],),
        "transpose": lambda x: (x.T,),
        "reduce": lambda x: (x.sum(),),
        "keyed": lambda x, keys: (sum_by_key(x, keys),),
        "map": lambda a, b, c: (a * b + c,),
    }[job.kind]


class Jax(Library):
    """Everything is compiled from shapes alone, since JAX never gives memory back."""

    xp = jnp
    version = jax.__version__

    def __init__(self, device):
        jax.config.update("jax_enable_x64", True)
        if device == "cuda" and jax.default_backend() != "gpu":
            raise ImportError("this JAX finds no GPU")

    def uniform(self, shape, dtype, seed):
        return jax.random.uniform(self.keys[seed], shape, dtype)

    @functools.cache
    def maker(self, job):
        def make(key):  # the key is an argument, so that no data is folded into a constant
            self.keys = jax.random.split(key, 4)
            return make_inputs(self, job)

        return jax.jit(make).lower(jax.random.key(0)).compile()

    def shapes(self, job):
        return [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in self.maker(job).out_info]

    @functools.cache
    def program(self, job):
        return jax.jit(function_of(job)).lower(*self.shapes(job)).compile()

    @functools.cache
    def checker(self, job):
        results = jax.eval_shape(function_of(job), *self.shapes(job))
        judge = jax.jit(functools.partial(is_right, self, job))
        return judge.lower(tuple(self.shapes(job)), tuple(results)).compile()

    def rehearse(self, job):
        self.program(job)
        self.checker(job)

    def inputs(self, job):
        return self.maker(job)(jax.random.key(0))

    def judge(self, job, inputs, results):
        return self.checker(job)(tuple(inputs), tuple(results))

    def forms(self, job):
        return {"jit": lambda *inputs: functools.partial(self.program(job), *inputs)}

    def wait(self, results):
        jax.block_until_ready(results)

    def elapsed(self, call, calls):
        """JAX has no events. The difference of two batches takes off starting and waiting."""
        single = self.wall_seconds(call, 1)
        calls = max(calls, math.ceil(LEAST_TIMED_SECONDS / single))
        shorter, longer = (self.wall_seconds(call, count) * count for count in (calls, 2 * calls))
        return (longer - shorter) / calls if longer > shorter else longer / (2 * calls)

    def warm_sum(self, x):
        return functools.partial(jax.jit(jnp.cumsum), x)

    def cost(self, name, shrink):
        if name in WARM_CALLS:
            return self.warm_cost(name, shrink)
        return self.first_cost() if name == "first" else None
