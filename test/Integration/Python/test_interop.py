"""Running a model on the arrays of PyTorch, CuPy and JAX.

Importing one of them takes seconds, so each has one test, which makes every check.
"""

from unittest import mock

import numpy as np
import pytest
from forsyde._library import Handle
from harness import make_noise
from networks import make_records, make_totals
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.unwatched

HIT = np.dtype([("tag", "u1"), ("at", "i4", 2)], align=True)


def require(module):
    return pytest.importorskip(module, reason=f"unsupported: there is no {module}")


class Torch:
    has_structs = False

    def __init__(self, target):
        self.torch = require("torch")
        self.device = "cuda:0" if target == "gpu" else "cpu"

    def put(self, array):
        return self.torch.tensor(array, device=self.device)

    def get(self, tensor):
        assert tensor.device == self.torch.device(self.device)
        return tensor.cpu().numpy()

    def get_address(self, tensor):
        return tensor.data_ptr()

    def make_streams(self):
        streams = [self.torch.cuda.Stream(), self.torch.cuda.Stream()]
        streams.append(self.torch.cuda.default_stream())
        return [self.torch.cuda.stream(stream) for stream in streams]

    def dawdle(self):
        self.torch.cuda._sleep(10**8)

    def synchronize(self):
        self.torch.cuda.synchronize()

    def check_own_ways(self, target):
        x = make_noise((4, 128))
        totals = make_totals().compile(target=target)
        with pytest.raises(TypeError, match="bfloat16"):
            totals(self.put(x).bfloat16())
        assert_array_equal(self.get(totals(self.put(x).requires_grad_())), x.cumsum(0))
        weights, factors = self.put(x).requires_grad_(), self.put(x)
        loss = (weights * factors).sum()
        totals.run({"x": self.put(x)}, out={"y": factors})
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
        # Conjugating only sets a flag, and so does taking the imaginary part of that.
        z = self.put(np.complex64([1 + 2j]))
        totals.reset()
        assert self.get(totals(z.conj().imag)).tolist() == [-2]
        inputs = make_record_inputs(self, 1) | {"z": z.conj()}
        twice = make_records().compile({"N": 1}, target=target)(**inputs)["twice"]
        assert self.get(twice).tolist() == [2 - 4j]


class Cupy:
    has_structs = True

    def __init__(self, target):
        self.cupy = require("cupy")

    def put(self, array):
        return self.cupy.asarray(array)

    def get(self, array):
        assert isinstance(array, self.cupy.ndarray)
        return array.get()

    def get_address(self, array):
        return array.data.ptr

    def make_streams(self):
        kind = self.cupy.cuda.Stream
        return [kind(non_blocking=True), kind.ptds, kind(non_blocking=True), kind.null]

    def dawdle(self):
        source = """extern "C" __global__ void dawdle() {
          for (long long end = clock64() + 100000000; clock64() < end;) {}
        }"""
        self.cupy.RawKernel(source, "dawdle")((1,), (1,), ())

    def synchronize(self):
        self.cupy.cuda.Device().synchronize()

    def check_own_ways(self, target):
        records = make_records().compile({"N": 3}, target=target)
        inputs = make_record_inputs(self, 3)
        with pytest.raises(TypeError, match="structs on a device to be contiguous"):
            records(**inputs | {"hit": inputs["hit"][::-1]})


class Jax:
    has_structs = False

    def __init__(self, target):
        self.jax = require("jax")
        self.device = self.jax.devices(target)[0]

    def put(self, array):
        return self.jax.device_put(array, self.device)

    def get(self, array):
        assert array.devices() == {self.device}
        return np.asarray(array)

    def get_address(self, array):
        return array.unsafe_buffer_pointer()

    def check_own_ways(self, target):
        x = make_noise((4, 128))
        totals = make_totals().compile(target=target)
        with pytest.raises(ValueError, match="writable"):
            totals.run({"x": self.put(x)}, out={"y": self.put(x)})
        with pytest.raises(TypeError, match="cannot trace"):
            self.jax.jit(lambda x: totals(x))(x)
        with pytest.raises(TypeError, match="cannot carry key"):
            totals(self.jax.random.key(0))

        # The input is still being computed, and no result may share memory.
        loop = self.jax.jit(
            lambda x: self.jax.lax.fori_loop(0, 5000, lambda _, x: x[::-1], x)
        )
        first, second = totals(loop(self.put(x))), totals(self.put(0 * x))
        assert_array_equal(self.get(first + 0), x.cumsum(0))
        assert_array_equal(self.get(second)[0], x.cumsum(0)[-1])

        layouts = require("jax.experimental.layout")
        place = self.jax.sharding.SingleDeviceSharding(self.device)
        by_columns = self.jax.device_put(
            self.put(x), layouts.Format(layouts.Layout((1, 0)), place)
        )
        totals.reset()
        assert_array_equal(self.get(totals(by_columns)), x.cumsum(0))


def make_record_inputs(library, count):
    hits = np.zeros(count, HIT)
    hits["tag"], hits["at"][:, 0] = 7, np.arange(count)
    arrays = {
        "point": np.arange(3 * count, dtype=np.float32).reshape(count, 3),
        "hit": hits if library.has_structs else hits.view("u1").reshape(count, -1),
        "z": np.arange(count, dtype=np.complex64) + 1j,
        "flag": np.arange(count) % 2 == 0,
    }
    return {name: library.put(array) for name, array in arrays.items()}


def check_no_copy(library, target):
    x = make_noise((4, 128))
    given = library.put(x)
    totals = make_totals().compile(target=target)
    with mock.patch.object(Handle, "run", autospec=True, side_effect=Handle.run) as run:
        y = totals(given)
    assert run.call_args.args[2] == [library.get_address(array) for array in (given, y)]
    assert_array_equal(library.get(y), x.cumsum(0))
    assert_array_equal(library.get(given), x)


def check_state_follows_the_data(library, target):
    x = make_noise((4, 128))
    totals = make_totals().compile({"gain": library.put(np.array(2, np.float32))})
    y = [library.get(totals(library.put(x[0]))), totals(x[1])]
    y.append(library.get(totals(library.put(x[2]))))
    totals.specialize("gain")
    y.append(library.get(totals(library.put(x[3]))))
    assert_array_equal(y, (2 * x).cumsum(0))


def check_layouts(library, target):
    x = make_noise((5, 128))
    totals = make_totals().compile({"N": 128}, target=target)
    shifted = library.put(np.append(x[0, :1], x))[1:].reshape(5, 128)
    for given in (library.put(x.T.copy()).T, library.put(x.repeat(2, 0))[::2], shifted):
        totals.reset()
        assert_array_equal(library.get(totals(given)), x.cumsum(0))
    assert library.get(totals(library.put(x[:0]))).shape == (0, 128)
    with pytest.raises(TypeError, match="needs float32 and is given int32"):
        totals(library.put(x.astype(np.int32)))
    with pytest.raises(ValueError, match=r"is given \(128, 5\)"):
        totals(library.put(x.T.copy()))


def check_elements(library, target):
    records = make_records().compile(target=target)
    outputs = records(**make_record_inputs(library, 3))
    outputs = {name: library.get(array) for name, array in outputs.items()}
    assert outputs["twice"].tolist() == [2j, 2 + 2j, 4 + 2j]
    assert outputs["other"].tolist() == [False, True, False]
    turned = [list(point) for point in outputs["turned"].tolist()]
    assert turned == [[1, 2, 0], [4, 5, 3], [7, 8, 6]]
    moved = outputs["moved"].view(HIT).ravel()
    assert moved["tag"].tolist() == [8, 8, 8]
    assert moved["at"].tolist() == [[0, 0], [0, 1], [0, 2]]


def check_streams(library, target):
    """Each input arrives late, on the stream of its call; the state changes streams."""
    streams = library.make_streams()
    x = make_noise((len(streams), 2, 128))
    sources = [library.put(part) for part in x]
    inputs, copies = ([library.put(0 * part) for part in x] for _ in range(2))
    totals = make_totals().compile()
    totals(inputs[0])
    library.synchronize()
    for k, stream in enumerate(streams):
        with stream:
            # Without waiting for the others, later streams would finish sooner.
            for _ in range(len(streams) - k):
                library.dawdle()
            inputs[k][...] = sources[k]
            copies[k][...] = totals(inputs[k])
    library.synchronize()
    y = np.concatenate([library.get(copy) for copy in copies])
    assert_array_equal(y, x.reshape(-1, 128).cumsum(0))
    assert totals.target == "gpu"


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        (Torch, "cpu"),
        (Jax, "cpu"),
        *(
            pytest.param(kind, "gpu", marks=pytest.mark.gpu)
            for kind in (Torch, Cupy, Jax)
        ),
    ],
)
def test_library(kind, target, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    library = kind(target)
    checks = [
        check_no_copy,
        check_state_follows_the_data,
        check_layouts,
        check_elements,
    ]
    checks.append(kind.check_own_ways)
    if target == "gpu" and kind is not Jax:
        checks.append(check_streams)
    failures = []
    for check in checks:
        try:
            check(library, target)
        except (Exception, pytest.fail.Exception) as failure:
            failures.append(failure)
    if failures:
        raise BaseExceptionGroup(f"{len(failures)} checks failed", failures)
