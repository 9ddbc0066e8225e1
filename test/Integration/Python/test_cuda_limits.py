"""What a real GPU must refuse: capture in a graph, and more than its memory."""

import gc

import forsyde as fs
import numpy as np
import pytest
from networks import make_totals
from numpy.testing import assert_array_equal

pytestmark = [pytest.mark.gpu, pytest.mark.unwatched]


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy", reason="unsupported: there is no cupy")


@pytest.mark.parametrize("is_same_stream", [True, False])
def test_capture_is_refused(cupy, is_same_stream):
    totals = make_totals().compile({"N": 4096}, target="gpu")
    x, y = (cupy.asarray(np.ones(4096, np.float32)) for _ in range(2))
    first, second = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    cupy.cuda.Device().synchronize()
    with first:
        totals.run({"x": x}, out={"y": y})
    first.synchronize()
    # Destroying an instance of an earlier test would spoil the capture.
    gc.collect()
    with first if is_same_stream else second as stream:
        stream.begin_capture()
        try:
            with pytest.raises(ValueError, match="captured in a CUDA graph"):
                totals.run({"x": x}, out={"y": y})
        finally:
            # This fails if the call has spoiled the capture.
            stream.end_capture()
        totals.run({"x": x}, out={"y": y})
        stream.synchronize()
    assert_array_equal(y.get(), 2)


def make_locals():
    """Each thread needs 30 KiB, which it indexes freely."""
    net = fs.Network()
    function = """int f(int i) {
      int t[7680];
      for (int k = 0; k < 7680; k++) t[k] = k * i;
      return t[i] + t[i * 7 % 7680];
    }"""
    net.output(
        "y", net.parallelmapSY(function, net.input("x", "int", 4096), lanes=4096)
    )
    x = np.arange(4096, dtype=np.int32)
    return net, x, x * x + x * 7 % 7680 * x


@pytest.mark.large
def test_local_memory_runs_out(cupy):
    net, x, expected = make_locals()
    runtime = cupy.cuda.runtime
    card = runtime.getDeviceProperties(0)
    needed = 30720 * card["multiProcessorCount"] * card["maxThreadsPerMultiProcessor"]
    # An earlier test's kernels may have left the context with large stacks.
    runtime.deviceSetLimit(runtime.cudaLimitStackSize, 1024)
    ballast = runtime.malloc(runtime.memGetInfo()[0] - needed // 4)
    try:
        with pytest.raises(MemoryError, match="local memory"):
            net.compile(target="gpu")
        model = net.compile(devices=[0])
        assert_array_equal(model(x), expected)
        assert model.target == "cpu"
    finally:
        runtime.free(ballast)
    assert_array_equal(net.compile(target="gpu")(x), expected)
    runtime.deviceSetLimit(runtime.cudaLimitStackSize, 1024)
