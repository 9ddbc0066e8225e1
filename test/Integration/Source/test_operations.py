"""The ops of functions written in MLIR, in a library and in emitted source."""

import itertools
import operator

import emitted
import numpy as np
import pytest


@pytest.fixture(params=["library", pytest.param("source", marks=pytest.mark.unwatched)])
def evaluate(request, forsyde, target):
    """Applies function bodies to two streams. Each makes `%y` of `%a` and `%b`."""

    def run(bodies, a, b):
        element = f"{a.dtype.kind}{8 * a.itemsize}"
        text = make_model(bodies.values()).replace("$T", element)
        model, inputs = forsyde.write("model.mlir", text), {"in0": a, "in1": b}
        ports = [f"out{k}" for k in range(len(bodies))]
        if request.param == "library":
            outputs = forsyde.run(model, inputs, ports, target=target)
        else:
            outputs = emitted.run(forsyde, model, inputs, target)
        return {name: outputs[port] for name, port in zip(bodies, ports, strict=True)}

    return run


def make_model(bodies):
    functions = processes = ""
    for k, body in enumerate(bodies):
        functions += f"""func.func @f{k}(%a: $T, %b: $T) -> $T {{
          {body}
          return %y : $T
        }}\n"""
        processes += f"""%y{k} = forsyde.mapSY "f{k}" (%a, %b) : (!s, !s) -> !s {{
        ^bb0(%u: $T, %v: $T):
          %y = forsyde.call @f{k}(%u, %v) : ($T, $T) -> $T
          forsyde.yield %y : $T
        }}\n"""
    results = ", ".join(f"%y{k}" for k in range(len(bodies)))
    types = ", ".join(["!s"] * len(bodies))
    return f"""!s = !forsyde.signal<$T>
    {functions}
    forsyde.network @model(%a: !s, %b: !s) -> ({types}) {{
      {processes}
      forsyde.output {results} : {types}
    }}"""


def binary(op):
    return f"%y = {op} %a, %b : $T"


def unary(op):
    return f"%y = {op} %a : $T"


def make_pairs(values, dtype):
    return np.array(list(itertools.product(values, repeat=2)), dtype).T.copy()


RELATIONS = {
    name: getattr(operator, name) for name in ["eq", "ne", "lt", "le", "gt", "ge"]
}


def list_integer_cases(width):
    """Each body, and what it gives for Python's signed integers."""

    def u(x):
        return x % 2**width

    def shift(op):
        return f"""%mask = arith.constant {width - 1} : $T
        %count = arith.andi %b, %mask : $T
        %y = arith.{op} %a, %count : $T"""

    def quotient(a, b):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

    plain = {
        "addi": operator.add,
        "subi": operator.sub,
        "muli": operator.mul,
        "andi": operator.and_,
        "ori": operator.or_,
        "xori": operator.xor,
        "divsi": quotient,
        "remsi": lambda a, b: a - b * quotient(a, b),
        "divui": lambda a, b: u(a) // u(b),
        "remui": lambda a, b: u(a) % u(b),
        "floordivsi": operator.floordiv,
        "ceildivsi": lambda a, b: -(-a // b),
        "ceildivui": lambda a, b: -(-u(a) // u(b)),
        "minsi": min,
        "maxsi": max,
        "minui": lambda a, b: min(u(a), u(b)),
        "maxui": lambda a, b: max(u(a), u(b)),
    }
    cases = {op: (binary(f"arith.{op}"), f) for op, f in plain.items()}
    for name, holds in RELATIONS.items():
        signs = {"": int} if name in ("eq", "ne") else {"s": int, "u": u}
        for sign, read in signs.items():
            cases[sign + name] = (
                f"""%c = arith.cmpi {sign}{name}, %a, %b : $T
                %y = arith.extui %c : i1 to $T""",
                lambda a, b, holds=holds, read=read: holds(read(a), read(b)),
            )
    return cases | {
        "shli": (shift("shli"), lambda a, b: a << b % width),
        "shrsi": (shift("shrsi"), lambda a, b: a >> b % width),
        "shrui": (shift("shrui"), lambda a, b: u(a) >> b % width),
        "absi": (unary("math.absi"), lambda a, _: abs(a)),
        "ctpop": (unary("math.ctpop"), lambda a, _: u(a).bit_count()),
        "ctlz": (unary("math.ctlz"), lambda a, _: width - u(a).bit_length()),
        "cttz": (unary("math.cttz"), lambda a, _: u(a & -a).bit_length() - 1),
        "carry": (
            """%sum, %carry = arith.addui_extended %a, %b : $T, i1
            %y = arith.extui %carry : i1 to $T""",
            lambda a, b: u(a) + u(b) >> width,
        ),
        "mulsi": (
            "%low, %y = arith.mulsi_extended %a, %b : $T",
            lambda a, b: a * b >> width,
        ),
        "mului": (
            "%low, %y = arith.mului_extended %a, %b : $T",
            lambda a, b: u(a) * u(b) >> width,
        ),
    }


def check_integers(evaluate, cases, width):
    # Without 0 and -1, every quotient exists.
    least = -(2 ** (width - 1))
    a, b = make_pairs(
        [least, least + 1, -7, -2, 1, 2, 3, 100, ~least], f"i{width // 8}"
    )
    outputs = evaluate({name: body for name, (body, _) in cases.items()}, a, b)
    for name, (_, function) in cases.items():
        expected = map(function, a.tolist(), b.tolist())
        wrapped = [(y - least) % 2**width + least for y in expected]
        assert outputs[name].tolist() == wrapped, name


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_integers(evaluate, width):
    check_integers(evaluate, list_integer_cases(width), width)


@pytest.mark.unwatched
@pytest.mark.parametrize("width", [8, 32, 64])
def test_emitted_quotients_always_exist(forsyde, target, width):
    least = -(2 ** (width - 1))
    a, b = make_pairs([least, -7, -1, 0, 2], f"i{width // 8}")
    cases = {
        name: case
        for name, case in list_integer_cases(width).items()
        if "div" in name or "rem" in name
    }
    text = make_model([body for body, _ in cases.values()]).replace("$T", f"i{width}")
    model = forsyde.write("model.mlir", text)
    outputs = emitted.run(forsyde, model, {"in0": a, "in1": b}, target)
    for k, (name, (_, function)) in enumerate(cases.items()):
        expected = [function(x, y) if y else 0 for x, y in np.c_[a, b].tolist()]
        wrapped = [(y - least) % 2**width + least for y in expected]
        assert outputs[f"out{k}"].tolist() == wrapped, name


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_reals(evaluate, dtype):
    a, b = make_pairs([-np.inf, -2.5, -0.0, 0, 0.1, 1.5, 7e10, np.inf, np.nan], dtype)
    unordered = np.isnan(a) | np.isnan(b)
    tests = {"false": a < a, "true": ~(a < a), "ord": ~unordered, "uno": unordered}
    for name, holds in RELATIONS.items():
        tests[f"o{name}"] = holds(a, b) & ~unordered
        tests[f"u{name}"] = holds(a, b) | unordered
    cases = {
        name: (
            f"""%c = arith.cmpf {name}, %a, %b : $T
            %y = arith.uitofp %c : i1 to $T""",
            holds.astype(dtype),
        )
        for name, holds in tests.items()
    }
    for value in map(dtype, [0.1, -1e30, 3, -0.0, 1e-40, np.inf, -np.inf, np.nan]):
        bits = value.view(f"u{a.itemsize}")
        cases[str(value)] = (
            f"%y = arith.constant {bits:#x} : $T",
            np.full_like(a, value),
        )
    with np.errstate(all="ignore"):
        pairwise = {
            "arith.subf": a - b,
            "arith.divf": a / b,
            "arith.remf": np.fmod(a, b),
        }
        single = {
            "arith.negf": -a,
            "math.absf": abs(a),
            "math.ceil": np.ceil(a),
            "math.floor": np.floor(a),
            "math.trunc": np.trunc(a),
            "math.roundeven": np.rint(a),
            "math.sqrt": np.sqrt(a),
        }
    # Of two zeros, the negative one is the less.
    pairwise["arith.maximumf"] = np.where(
        a == b, np.where(np.signbit(a), b, a), np.maximum(a, b)
    )
    pairwise["arith.minimumf"] = np.where(
        a == b, np.where(np.signbit(a), a, b), np.minimum(a, b)
    )
    cases |= {op: (binary(op), y) for op, y in pairwise.items()}
    cases |= {op: (unary(op), y) for op, y in single.items()}
    outputs = evaluate({name: body for name, (body, _) in cases.items()}, a, b)
    for name, (_, expected) in cases.items():
        # The text tells the zeros apart, and not the NaNs.
        assert list(map(str, outputs[name])) == list(map(str, expected)), name


@pytest.mark.unwatched
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_emitted_functions_are_the_librarys(forsyde, target, dtype):
    bodies = [unary("math.sin"), unary("math.rsqrt"), binary("math.powf")]
    text = make_model(bodies).replace("$T", f"f{8 * dtype().itemsize}")
    model = forsyde.write("model.mlir", text)
    a, b = np.random.default_rng(0).uniform(0, 9, (2, 999)).astype(dtype)
    inputs, ports = {"in0": a, "in1": b}, ["out0", "out1", "out2"]
    expected = forsyde.run(model, inputs, ports, target="cpu")
    outputs = emitted.run(forsyde, model, inputs, target)
    for port in ports:
        assert outputs[port].tobytes() == expected[port].tobytes(), port


# Two arrays that hold %a and %b, and a way to choose between them.
ARRAYS = """%first = memref.alloca() : memref<$T>
%second = memref.alloca() : memref<$T>
memref.store %a, %first[] : memref<$T>
memref.store %b, %second[] : memref<$T>
%less = arith.cmpi slt, %a, %b : $T
"""
DOUBLE_THE_CHOSEN = """
%old = memref.load %chosen[] : memref<$T>
%new = arith.addi %old, %old : $T
memref.store %new, %chosen[] : memref<$T>
%u = memref.load %first[] : memref<$T>
%v = memref.load %second[] : memref<$T>
%y = arith.subi %u, %v : $T"""
CHOICES = {
    "select": "%chosen = arith.select %less, %first, %second : memref<$T>",
    "if": """%chosen = scf.if %less -> memref<$T> {
      memref.store %a, %first[] : memref<$T>
      scf.yield %first : memref<$T>
    } else {
      scf.yield %second : memref<$T>
    }""",
    "jump": """cf.cond_br %less, ^one, ^join(%second : memref<$T>)
    ^one:
      memref.store %a, %first[] : memref<$T>
      cf.br ^join(%first : memref<$T>)
    ^join(%chosen: memref<$T>):""",
}
SWITCH = """cf.switch %b : $T, [
  default: ^end(%a : $T), -7: ^square, 100: ^end(%b : $T)]
^square:
  %square = arith.muli %a, %a : $T
  cf.br ^end(%square : $T)
"""


def test_control_flow_and_arrays(evaluate):
    def switch(a, b):
        return {-7: a * a, 100: b}.get(b, a)

    cases = {
        name: (
            ARRAYS + choice + DOUBLE_THE_CHOSEN,
            lambda a, b: 2 * a - b if a < b else a - 2 * b,
        )
        for name, choice in CHOICES.items()
    }
    cases["switch"] = f"{SWITCH}^end(%y: $T):", switch
    cases["region"] = (
        f"%y = scf.execute_region -> $T {{ {SWITCH}^end(%r: $T): scf.yield %r : $T }}",
        switch,
    )
    cases["dim"] = (
        """%array = memref.alloca() : memref<3x5xi8>
        %one = arith.constant 1 : $T
        %bit = arith.andi %a, %one : $T
        %axis = arith.index_cast %bit : $T to index
        %size = memref.dim %array, %axis : memref<3x5xi8>
        %y = arith.index_cast %size : index to $T""",
        lambda a, _: (3, 5)[a % 2],
    )
    check_integers(evaluate, cases, 32)
