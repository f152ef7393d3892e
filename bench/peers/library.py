"""What the array libraries have in common: checking, timing, and the forms of the eager ones."""

import math
import statistics
import time

from jobs import VIEWS, Job, is_right, make_inputs

ROUNDS, CALLS = 7, 4
SLOW_SECONDS, SLOW_ROUNDS = 0.003, 3
# A form is first tried on this fraction of the data. If the whole would take too long, that stands.
PROBE_SHRINK, HOPELESS_SECONDS = 256, 0.25
FEW_LINES = 4

WARM_ROUNDS = 21
WARM_CALLS = {"small": (1024, 2000), "medium": (2**20, 200)}
FIRST_CALL = Job("recurrence", (10**6,))  # a size that no row has, however it is shrunk


def describe(error):
    return f"{type(error).__name__}: {error}"[:600]


class Library:
    """A subclass gives `version`, `xp`, `uniform`, `forms` and, for a GPU, `wait` and `elapsed`."""

    def cast(self, x, dtype):
        return x.astype(dtype)

    def view(self, x, name):
        return x[VIEWS[name]]

    def wait(self, results):
        """Until the device has made them."""

    def release(self):
        """Gives unused memory back, for the other processes."""

    def wall_seconds(self, call, calls):
        start = time.perf_counter()
        for _ in range(calls):
            results = call()
        self.wait(results)
        return (time.perf_counter() - start) / calls

    def elapsed(self, call, calls):
        """The device's seconds for each call."""
        return self.wall_seconds(call, calls)

    def seconds(self, call):
        slow = self.wall_seconds(call, 1) > SLOW_SECONDS
        rounds, calls = (SLOW_ROUNDS, 1) if slow else (ROUNDS, CALLS)
        return statistics.median(self.elapsed(call, calls) for _ in range(rounds))

    def inputs(self, job):
        return make_inputs(self, job)

    def judge(self, job, inputs, results):
        return is_right(self, job, inputs, results)

    def check(self, job, inputs, results):
        if not self.judge(job, inputs, results):
            raise ValueError("the results are wrong")

    def checked_call(self, job, name, inputs):
        call = self.forms(job)[name](*inputs)
        self.check(job, inputs, call())
        return call

    def measure_form(self, job, name):
        call = self.checked_call(job, name, self.inputs(job))
        return {"form": name, "seconds": self.seconds(call)}

    def measure(self, job):
        forms = []
        for name in self.forms(job):
            try:
                forms.append(self.measure_form(job, name))
            except Exception as error:
                forms.append({"form": name, "error": describe(error)})
                self.wait(self.inputs(Job("sum", (2,))))  # raises if the device is lost too
        return {"bytes": job.bytes, "forms": forms} if forms else {}

    def warm_sum(self, x):
        return lambda: self.xp.cumsum(x)

    def warm_cost(self, name, shrink):
        size, calls = WARM_CALLS[name]
        job = Job("sum", (size,))
        inputs = self.inputs(job)
        call = self.warm_sum(*inputs)
        self.check(job, inputs, (call(),))
        calls = math.ceil(calls / shrink)
        return statistics.median(self.wall_seconds(call, calls) for _ in range(WARM_ROUNDS))

    def first_cost(self):
        """For the libraries that compile an operator."""
        inputs = self.inputs(FIRST_CALL)
        self.wait(inputs)
        start = time.perf_counter()
        (form,) = self.forms(FIRST_CALL).values()
        results = form(*inputs)()
        self.wait(results)
        seconds = time.perf_counter() - start
        self.check(FIRST_CALL, inputs, results)
        return seconds


class EagerLibrary(Library):
    """NumPy, CuPy and PyTorch. A form takes the inputs, allocates its results, and gives a call."""

    def empty(self, job):
        return self.xp.empty(job.result_shape, dtype=job.dtype)

    def cumulate(self, function, x, axis, out):
        # With no axis, CuPy takes its fastest path.
        function(x, axis if x.ndim > 1 else None, dtype=x.dtype, out=out)

    def forms(self, job):
        xp = self.xp

        def with_result(work):
            def form(*inputs):
                out = self.empty(job)

                def call():
                    work(*inputs, out)
                    return (out,)

                return call

            return form

        def cumsum(x, out):
            self.cumulate(xp.cumsum, self.view(x, job.view), job.axis, out)

        def line_by_line(x, out):
            for line, result in zip(*((x, out) if job.axis else (x.T, out.T))):
                self.cumulate(xp.cumsum, line, 0, result)

        def quotients(a, b):
            """h = g * cumsum(b / g), for g = cumprod(a): right only while g stays near 1."""
            g, h = self.empty(job), self.empty(job)

            def call():
                self.cumulate(xp.cumprod, a, job.axis, g)
                xp.divide(b, g, out=h)
                self.cumulate(xp.cumsum, h, job.axis, h)
                xp.multiply(h, g, out=h)
                return (g, h) if job.kind == "affine" else (h,)

            return call

        shape = job.stored_shape
        sums = {"cumsum": with_result(cumsum)}
        if len(shape) == 2 and shape[1 - job.axis] <= FEW_LINES:
            sums["cumsum of each line"] = with_result(line_by_line)
        return {
            "sum": sums,
            "affine": {"cumprod and cumsum": quotients},
            "recurrence": {"cumprod and cumsum": quotients},
            "transpose": {"copy": with_result(lambda x, out: self.copy(x.T, out))},
            "reduce": {"sum": lambda x: lambda: (x.sum(),)},
            "map": {"multiply and add": with_result(self.multiply_add)},
        }.get(job.kind, {})

    def copy(self, source, out):
        out[...] = source

    def multiply_add(self, a, b, c, out):
        self.xp.add(self.xp.multiply(a, b, out=out), c, out=out)

    def rehearse(self, job):
        probe = job.shrunk(PROBE_SHRINK)
        for name in self.forms(job):
            self.checked_call(probe, name, self.inputs(probe))

    def measure_form(self, job, name):
        probe = job.shrunk(PROBE_SHRINK)
        call = self.checked_call(probe, name, self.inputs(probe))
        estimate = min(self.elapsed(call, 1) for _ in range(2)) * job.bytes / probe.bytes
        if estimate > HOPELESS_SECONDS:
            return {"form": f"{name}, timed on 1/{PROBE_SHRINK} of the data", "seconds": estimate}
        return super().measure_form(job, name)

    def cost(self, name, shrink):
        return self.warm_cost(name, shrink) if name in WARM_CALLS else None
