"""Prints the seconds from `import forsyde` to the first result of a small model."""

import time


def main() -> None:
    start = time.perf_counter()
    import numpy as np

    imported = time.perf_counter()
    import forsyde

    net = forsyde.Network("fir")
    taps = net.parameter("taps", np.arange(8, dtype=np.float32))
    function = """
    float dot(const float taps[8], const float x[8]) {
      float sum = 0;
      for (int k = 0; k < 8; k++)
        sum += taps[k] * x[7 - k];
      return sum;
    }"""
    past = net.input("x").history(8)
    net.output("y", net.parallelmapSY(function, taps.whole(), past, lanes=1))
    x = np.arange(1000, dtype=np.float32)
    y = net.compile()(x)
    end = time.perf_counter()

    np.testing.assert_array_equal(y, np.convolve(x, np.arange(8))[:1000])
    print(end - start, imported - start)


if __name__ == "__main__":
    main()
