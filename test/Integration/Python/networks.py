"""Networks that several of the package's tests run."""

import forsyde as fs


def make_totals(shape="N", sizes="N"):
    """y is `gain` times the sum of x so far, lane by lane."""
    net = fs.Network("totals", sizes=sizes)
    x = net.input("x", "float", shape)
    gain = net.parameter("gain", 1, "float")
    add = "float add(float s, float x, float gain) { return s + gain * x; }"
    net.output("y", net.scanlSY(add, 0, x, gain.whole(), lanes=shape))
    return net


def make_records():
    """Every sort of element, in and out."""
    net = fs.Network(
        "records",
        sizes="N",
        prelude="""
        typedef struct { float x, y, z; } Point;
        typedef struct { uint8_t tag; int32_t at[2]; } Hit;
        """,
    )
    inputs = [
        net.input("point", "Point", "N"),
        net.input("hit", "Hit", "N"),
        net.input("z", "float _Complex", "N"),
        net.input("flag", bool, "N"),
    ]
    function = """
    void step(Point p, Hit h, float _Complex z, bool flag,
              Point *turned, Hit *moved, float _Complex *twice, bool *other) {
      *turned = (Point){p.y, p.z, p.x};
      *moved = (Hit){h.tag + 1, {h.at[1], h.at[0]}};
      *twice = z + z;
      *other = !flag;
    }"""
    results = net.parallelmapSY(function, *inputs, lanes="N", outputs=4)
    for name, signal in zip(
        ["turned", "moved", "twice", "other"], results, strict=True
    ):
        net.output(name, signal)
    return net
