"""Data files, against what NumPy, Pillow and OpenCV write and read."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from graphs import Graph, wire
from harness import make_noise
from PIL import Image

PRELUDE = """
typedef struct { uint8_t r, g, b; } Pixel;
typedef struct { float x, y; } Point;
typedef struct { char tag; Point at; double w[2]; int16_t n; } Mixed;
"""
POINT = [("x", "<f4"), ("y", "<f4")]
MIXED = [("tag", "i1"), ("at", POINT), ("w", "<f8", 2), ("n", "<i2")]


def as_npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def as_image(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def as_interlaced_png(grey):
    def chunk(body):
        return (
            struct.pack(">I", len(body) - 4)
            + body
            + struct.pack(">I", zlib.crc32(body))
        )

    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4)]
    adam7 += [(2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    rows = [row for y, x, dy, dx in adam7 for row in grey[y::dy, x::dx] if row.size]
    header = struct.pack(">IIBBBBB", *grey.shape[::-1], 8, 0, 0, 0, 1)
    pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = [b"IHDR" + header, b"IDAT" + pixels, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def check_reading(forsyde, cases):
    """Reads many files in one run. A case is (type, shape, contents, expected)."""
    g, files = Graph(c_prelude=PRELUDE), {}
    for k, (name, (element, shape, contents, _)) in enumerate(cases.items()):
        g.output(name, g.input(f"x{k}", element, shape))
        files[f"x{k}"] = forsyde.write(name, contents)
    for name, y in forsyde.run(g, files).items():
        np.testing.assert_array_equal(y, cases[name][3], name)


def test_npy_orders_and_types(forsyde):
    a = make_noise((40, 30, 20), np.int32)
    swapped = a.astype(">i4")
    cases = {
        "plain.npy": ("int", "30 20", a, a),
        "big.npy": ("int", "30 20", swapped, a),
        "fortran.npy": ("int", "30 20", np.asfortranarray(swapped), a),
        "flat_port.npy": ("int", 600, np.asfortranarray(a), a.reshape(40, -1)),
        "flat_file.npy": ("int", "30 20", a.reshape(40, -1), a),
        "version2.npy": ("int", "30 20", as_npy(a, (2, 0)), a),
        "version3.NPY": ("int", "30 20", as_npy(a, (3, 0)), a),
        "bool.npy": ("bool", None, a[:, 0, 0] > 0, a[:, 0, 0] > 0),
    }
    for name, code in [("uint16_t", "u2"), ("int64_t", "i8"), ("long double", "g")]:
        values = make_noise(40, code)
        cases[f"{code}.npy"] = (name, None, values.astype(f">{code}"), values)
    check_reading(forsyde, cases)


def test_npy_of_one_token(forsyde):
    a = make_noise((3, 4))
    cases = {
        "matrix.npy": ("float", "3 4", np.asfortranarray(a), [a]),
        "row.npy": ("float", 4, a[0], a[:1]),
        "scalar.npy": ("float", None, a[0, 0], a[0, :1]),
    }
    check_reading(forsyde, cases)


def test_npy_records(forsyde):
    mixed = np.array([(1, (2, 3), [4, 5], 6), (7, (8, 9), [10, 11], 12)], MIXED)
    aligned = mixed.astype(np.dtype(MIXED, align=True))
    other = np.zeros(2, np.dtype(MIXED[::-1]).newbyteorder(">"))
    for name in mixed.dtype.names:
        other[name] = mixed[name]
    cases = {
        "aligned.npy": ("Mixed", None, aligned, aligned),
        "packed.npy": ("Mixed", None, mixed, aligned),
        "reordered.npy": ("Mixed", None, other, aligned),
        "axis.npy": ("Point", None, np.float32([[2, 3], [8, 9]]), mixed["at"]),
        "complex.npy": ("Point", None, np.complex64([2 + 3j, 8 + 9j]), mixed["at"]),
    }
    check_reading(forsyde, cases)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_npy_field_names(forsyde):
    """NumPy writes names in Latin-1 where it can, and a title beside a name."""
    g = Graph(c_prelude="typedef struct { int längd; short n; } Rod;")
    g.output("y", g.map("int f(Rod r) { return 10 * r.längd + r.n; }", g.input("x")))
    for name in "längd", ('the rod\'s "length"', "längd"), ("Δx", "längd"):
        rods = np.array([(1, 5)], [("n", "i2"), (name, "i4")])
        assert forsyde.run(g, {"x": rods})["y"].tolist() == [51]
    latin1 = forsyde.write("x.csv", "n,längd\n1,5\n".encode("latin-1"))
    assert forsyde.run(g, {"x": latin1})["y"].tolist() == [51]


def test_npy_field_of_another_shape(forsyde):
    g = wire("Matrix", c_prelude="typedef struct { int m[2][3]; } Matrix;")
    x = forsyde.write("x.npy", np.zeros(1, [("m", "i4", (3, 2))]))
    message = forsyde.refuse("run", forsyde.write("m.graphml", g), "-i", f"x={x}")
    assert "(2, 3)}, but the file holds {m: int32 (3, 2)}" in message


def test_npy_complex(forsyde):
    """Outputs have the dtype that NumPy would use, so they serve as inputs too."""
    z = np.array([1 + 2j, 3 - 4j])
    echo = np.dtype([("tag", "i1"), ("z", "c16", 2)], align=True)
    cases = {
        "float _Complex": z.astype(np.complex64),
        "double _Complex": z,
        "long double _Complex": z.astype(np.clongdouble),
        "Phasor": z.astype(np.complex64),
        "Echo": np.array([(5, z), (6, -z)], echo),
        "Whole": np.array([(1, 2), (3, 4)], [("re", "i4"), ("im", "i4")]),
        "Uneven": np.array([(1, 2), (3, 4)], [("re", "f4"), ("im", "i4")]),
        "Backwards": np.array([(1, 2), (3, 4)], [("im", "f4"), ("re", "f4")]),
    }
    g = Graph(
        c_prelude="""typedef struct { float re, im; } Phasor;
        typedef struct { char tag; double _Complex z[2]; } Echo;
        typedef struct { int re, im; } Whole;
        typedef struct { float re; int im; } Uneven;
        typedef struct { float im, re; } Backwards;"""
    )
    for k, element in enumerate(cases):
        g.output(f"y{k}", g.input(f"x{k}", element))
    outputs = forsyde.run(g, {f"x{k}": x for k, x in enumerate(cases.values())})
    for k, x in enumerate(cases.values()):
        np.testing.assert_array_equal(outputs[f"y{k}"], x, strict=True)


def test_file_of_a_constant_gives_its_type(forsyde):
    arrays = [np.arange(6).reshape(2, 3).astype(code) for code in "?bBhHiIlLfdg"]
    arrays += [(arrays[1] * (1 - 2j)).astype(code) for code in "FDG"]
    g = Graph()
    for k, array in enumerate(arrays):
        file = forsyde.write(f"{k}.npy", array)
        g.output(f"y{k}", g.node("constantSY", initial_value=f"@{file}"))
    outputs = forsyde.run(g)
    for k, array in enumerate(arrays):
        np.testing.assert_array_equal(outputs[f"y{k}"][0], array, strict=True)


def test_sizes_count_records_and_not_their_fields(forsyde):
    g = Graph(c_prelude=PRELUDE, sizes="A B C")
    g.output("array", g.input("a", "Point", "A"))
    g.output("table", g.input("b", "Point", "B"))
    port = {"type": "Point", "shape": "C"}
    g.output("parameter", g.node("Parameter", name="c", outs=[port]))
    points = np.arange(6, dtype=np.float32).reshape(3, 2)
    inputs = {"a": points, "b": forsyde.write("b.csv", "0,1,2,3,4,5")}
    for y in forsyde.run(g, inputs, c=points).values():
        assert y.tolist() == [[(0, 1), (2, 3), (4, 5)]]


def test_csv_spellings(forsyde):
    texts = {
        "plain": "1,-2\n30,4\n",
        "windows": "\ufeffa,b\r\n1,-2\r\n30,4",
        "mac": "1,-2\r30,4\r",
        "spaced": '\n 1 , -2,\n,\n"30",+4\n\n',
        "savetxt": "# a, b\n1.000000e+00,-2.000000e+00\n3.000000e+01,4.000000e+00\n",
        "semicolons": "sep=;\na, first;b\n1,0;-2\n;\n30;4,00;\n",
        "tabs": "a b\tc\n1\t-2\n30\t4.0\n",
        "padded": "1,\t-2\t\n30,\t4\n",
        "spaces": "  1  -2 \n 30   4\n",
        "titled": "Bench run of 3 May\n\na,b\n1,-2\n30,4\n",
        "sheet": "Rig v1.2;\nOperator: NN;\na;b\n1;-2\n30;4\n",
        "prose": "Run 7, bench 2, cold\n\na,b\n1,-2\n30,4\n",
        "wrapped": '"first\ncolumn","größe"\n1,-2\n30,4\n',
    }
    cases = {
        f"{name}.csv": ("int", 2, text.encode(), [[1, -2], [30, 4]])
        for name, text in texts.items()
    }
    fractions = [[1.125, -2000], [0.5, 4]]
    for name, contents in {
        "utf16": "größe\tb\r\n1,125\t-2e3\r\n0,5\t4\r\n".encode("utf-16"),
        "latin1": "größe;b\n1,125;-2000\n0,500;4\n".encode("latin-1"),
        "quoted": '"1,125",-2000\n"0,5",4\n',
        "points": "1.125;-2000\n0.500;4\n",
    }.items():
        cases[f"{name}.csv"] = ("float", 2, contents, fractions)
    points = np.array([(1, 2), (3, 4)], POINT)
    for name, contents in {
        "named": "y,x\n2,1\n4,3",
        "named_below_title": "Survey\nY,X\n2,1\n4,3",
        "named_by_savetxt": "# y x\n2 1\n4 3",
        "units": "x (m),y (m)\n1,2\n3,4",
        "other_names": "east,north\n1,2\n3,4",
    }.items():
        cases[f"{name}.csv"] = ("Point", None, contents, points)
    twice = "y,x,y,x\n2,1,4,3\n2,1,4,3"
    cases["named_twice.csv"] = ("Point", 2, twice, [points, points])
    cases["titled_column.csv"] = ("int", None, "Run of 3 May\n\nx\n1\n2", [1, 2])
    cases["edges.csv"] = ("int", 2, "0,1\n1,2", [[0, 1], [1, 2]])
    cases["counted.csv"] = ("float", 2, "0.0,1\n0.5,2", [[0, 1], [0.5, 2]])
    cases["odd.csv"] = ("float", 2, "nan,-inf\n1e-60,.5", [[np.nan, -np.inf], [0, 0.5]])
    cases["bool.csv"] = ("bool", 2, "TRUE,false\n0,1", [[1, 0], [0, 1]])
    check_reading(forsyde, cases)


@pytest.mark.parametrize(
    "text, position, problem",
    [
        ("y,east\n2,1", "1:1", "names the field 'y', but not 'x'"),
        ("x,x\n2,1", "1:1", "names the field 'x', but not 'y'"),
        ("y (m),x (m)\n2,1", "1:1", "'y (m)' would fill the field 'x', not 'y'"),
        ("y,x\nm,m\n2,1", "2:1", "'m' is not a number"),
        ("y,x\n\nm,m\n2,1", "3:1", "'m' is not a number"),
        ("Survey\n2,1", "1:1", "must start with '# '"),
        ("0,1\n2.0,1.0", "1:1", "save with header=False"),
        (",x,y\n0,2.0,1.0", "1:1", "save with index=False"),
        (";0;1\n0;2,0;1,0", "1:1", "save with index=False"),
        ("t,x,y\n0,2.0,1.0", "2:1", "if a column is an index"),
        ("2024 survey\n\nx,y\n2,1", "1:6", "start it with '# '"),
    ],
)
def test_csv_top_that_is_refused(forsyde, text, position, problem):
    model = forsyde.write("m.graphml", wire("Point", c_prelude=PRELUDE))
    message = forsyde.refuse("run", model, "-i", f"x={forsyde.write('x.csv', text)}")
    assert message.startswith(f"x.csv:{position}: error: ") and problem in message


def test_written_row_is_no_header(forsyde):
    x = np.float32([[0, 1, 2], [0.5, 1, 2]])
    g = wire("float", 3)
    forsyde.run(g, {"x": x}, [], "-o", "y=y.csv")
    np.testing.assert_array_equal(forsyde.run(g, {"x": "y.csv"})["y"], x)


def test_csv_loses_no_bits(forsyde, tmp_path):
    g, command = Graph(), []
    types = {"float": "f4", "double": "f8", "uint64_t": "u8", "int8_t": "i1"}
    for name, code in types.items():
        g.output(f"y{code}", g.input(code, name, 3))
        digits = "%.17g" if code[0] == "f" else "%d"
        np.savetxt(tmp_path / f"{code}.csv", make_noise((5000, 3), code), digits, ",")
        command += ["-i", f"{code}={code}.csv", "-o", f"y{code}=y{code}.csv"]
    forsyde("run", forsyde.write("m.graphml", g), "--target=cpu", *command)
    for code in types.values():
        written = np.loadtxt(tmp_path / f"y{code}.csv", code, delimiter=",")
        np.testing.assert_array_equal(written, make_noise((5000, 3), code))


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_any_image_suits_any_channels(forsyde, mode):
    rgba = Image.fromarray(make_noise((9, 11, 4), np.uint8))
    files = {
        f"{m}.png": as_image(rgba.convert(m)) for m in ["1", "L", "LA", "RGB", "RGBA"]
    }
    palette = rgba.convert("RGB").quantize(16)
    files["palette.png"] = as_image(palette, bits=4, transparency=3)
    files["interlaced.png"] = as_interlaced_png(np.asarray(rgba.convert("L")))
    for kind, name in [("1", "raw.pbm"), ("L", "raw.pgm"), ("RGB", "raw.ppm")]:
        files[name] = as_image(rgba.convert(kind), "PPM")
    files["plain.pgm"] = f"P2 11 9 #\n3\n{'0 1 3 ' * 33}".encode()

    def decode(contents):
        image = Image.open(io.BytesIO(contents)).convert("RGBA").convert(mode)
        return np.reshape(image, (1, 9, 11, -1))

    shape = f"9 11 {len(mode)}"
    cases = {
        name: ("uint8_t", shape, file, decode(file)) for name, file in files.items()
    }
    check_reading(forsyde, cases)


def test_image_depths_and_pixels(forsyde):
    deep, rgb = make_noise((5, 7, 3), np.uint16), make_noise((5, 7, 3), np.uint8)
    deep_png = cv2.imencode(".png", deep[..., ::-1])[1].tobytes()
    png = as_image(Image.fromarray(rgb))
    pixels = rgb.view([(channel, "u1") for channel in "rgb"]).reshape(1, 5, 7)
    cases = {
        "deep.png": ("uint16_t", "5 7 3", deep_png, [deep]),
        "narrowed.png": ("uint8_t", "5 7 3", deep_png, [np.round(deep / 257)]),
        "widened.png": ("uint16_t", "5 7 3", png, [rgb * 257.0]),
        "pixels.png": ("Pixel", "5 7", png, pixels),
        "flat.png": ("uint8_t", 105, png, [rgb.ravel()]),
    }
    check_reading(forsyde, cases)


def as_pam(samples, tuple_type, white=255):
    rows, columns, depth = samples.shape
    header = f"P7\n# a note\nHEIGHT {rows}\nWIDTH {columns}\nDEPTH {depth}\n"
    header += f"MAXVAL {white}\nTUPLTYPE {tuple_type}\nENDHDR\n"
    return header.encode() + samples.astype(">u2" if white > 255 else "u1").tobytes()


def test_pnm_spellings(forsyde):
    """The files are written as the formats' specifications say."""
    rgba = make_noise((2, 3, 4), np.uint16)
    bits = np.array([[0, 1, 1], [1, 0, 0]])
    spaces = [[[10, 32, 13], [9, 35, 255]]]
    cases = {
        "rgba.pam": ("uint16_t", "2 3 4", as_pam(rgba, "RGB_ALPHA", 65535), [rgba]),
        "cmyk.pam": ("uint16_t", 24, as_pam(rgba, "CMYK", 65535), [rgba.ravel()]),
    }
    for name, (contents, expected) in {
        "bits.pam": (as_pam(bits[..., None], "BLACKANDWHITE", 1), [255 * bits]),
        "plain.pbm": (b"P1\n# a note\n3 2\n100\n0 1 1\n", [255 * bits]),
        "padded.pbm": (b"P4 3 2\n\x9f\x7f", [255 * bits]),
        "spaces.pgm": (b"P5 3 2 255\n\n \r\t#\xff\n", spaces),
        "plain.pgm": (b"P2\r\n3 2\r\n255\r\n10 32 13\r\n9 35 255\r\n", spaces),
        "ten_bits.pgm": (
            b"P5 3 2 1020 " + (4 * np.array(spaces)).astype(">u2").tobytes(),
            spaces,
        ),
        "plain.ppm": (
            b"P3 3 2 1 " + b"0 0 0 " + b"1 1 1 " * 3 + b"0 0 0 " * 2,
            [255 * bits],
        ),
    }.items():
        cases[name] = ("uint8_t", "2 3", contents, expected)
    check_reading(forsyde, cases)


def test_writing_pam(forsyde, tmp_path):
    x = make_noise((2, 3, 2), np.uint16)
    forsyde.run(wire("uint16_t", "2 3 2"), {"x": x}, [], "-o", "y=y.pam")
    header = b"P7\nWIDTH 3\nHEIGHT 2\nDEPTH 2\nMAXVAL 65535\n"
    header += b"TUPLTYPE GRAYSCALE_ALPHA\nENDHDR\n"
    assert (tmp_path / "y.pam").read_bytes() == header + x.astype(">u2").tobytes()


def test_writing_images(forsyde, tmp_path):
    g, command, images = Graph(), [], {}
    cases = [("png", "u1", 1), ("png", "u1", 4), ("png", "u2", 3), ("ppm", "u1", 3)]
    for k, (extension, code, channels) in enumerate([*cases, ("pgm", "u2", 1)]):
        name = f"y{k}.{extension}"
        images[name] = image = make_noise((5, 7, channels), code)
        g.output(f"y{k}", g.input(f"x{k}", f"{image.dtype}_t", f"5 7 {channels}"))
        command += [
            "-i",
            f"x{k}={forsyde.write(f'x{k}.npy', image)}",
            "-o",
            f"y{k}={name}",
        ]
    forsyde("run", forsyde.write("m.graphml", g), "--target=cpu", *command)
    for name, image in images.items():
        order = {1: 0, 3: [2, 1, 0], 4: [2, 1, 0, 3]}[image.shape[2]]
        written = cv2.imread(str(tmp_path / name), cv2.IMREAD_UNCHANGED)
        np.testing.assert_array_equal(written, image[..., order], name)


def test_image_sequence(forsyde, tmp_path):
    frames = make_noise((11, 4, 6), np.uint8)
    for k, frame in enumerate(frames, start=1):
        Image.fromarray(frame).save(tmp_path / f"in{k:03}.png")
    model = forsyde.write("m.graphml", wire("uint8_t", "H W", sizes="H W"))
    forsyde("run", model, "--target=cpu", "-i", "x=in%03d.png", "-o", "y=out%d.pgm")
    written = [np.asarray(Image.open(tmp_path / f"out{k}.pgm")) for k in range(11)]
    np.testing.assert_array_equal(written, frames)

    message = forsyde.refuse("run", model, "-i", "x=in%03d.png", "-o", "y=one.png")
    assert "one.png: error: output 'y': an image holds one tick" in message
    Image.fromarray(frames[0].T).save(tmp_path / "in012.png")
    message = forsyde.refuse("run", model, "-i", "x=in%03d.png")
    assert "in012.png: error: input 'x': a token has shape (4, 6)" in message


def test_no_frame_is_dropped_or_added(forsyde, tmp_path):
    model = forsyde.write("m.graphml", wire("uint8_t", "1 1"))
    for name in "in1.pgm", "in2.pgm", "in05.pgm", "in5.pgm.old", "in10.pgm", "out0.pgm":
        forsyde.write(name, "P2 1 1 255 7")
    command = "run", model, "--target=cpu", "-i", "x=in%d.pgm"
    assert forsyde.refuse(*command).startswith(
        "in3.pgm: error: input 'x': this frame is missing, but in10.pgm follows"
    )
    (tmp_path / "in10.pgm").rename(tmp_path / "out2.pgm")
    assert forsyde(*command).stdout == "7\n7\n"
    assert forsyde.refuse(*command, "-o", f"y={tmp_path}/out%d.pgm").startswith(
        f"{tmp_path}/out2.pgm: error: output 'y': this older file would pass for"
    )
    (tmp_path / "out2.pgm").unlink()
    forsyde(*command, "-o", "y=out%d.pgm")
    assert forsyde("run", model, "-i", "x=out%d.pgm").stdout == "7\n7\n"


def test_output_through_links_to_no_file(forsyde, tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "y.csv").symlink_to("results/latest.csv")
    (tmp_path / "results/latest.csv").symlink_to("first.csv")
    forsyde.run(wire("int"), {"x": np.int32([4])}, [], "-o", "y=y.csv")
    assert (tmp_path / "results/first.csv").read_text() == "4\n"
    assert (tmp_path / "y.csv").is_symlink()
    assert (tmp_path / "results/latest.csv").is_symlink()

    for name, target in ("cycle.csv", "cycle.csv"), ("lost.csv", "nowhere/y.csv"):
        (link := tmp_path / "results" / name).symlink_to(target)
        flags = "-i", "x=x.in.npy", "-o", f"y={link}"
        assert "cannot write" in forsyde.refuse("run", "model.graphml", *flags)
        assert link.is_symlink()


def test_model_in_bytecode(forsyde):
    g = Graph()
    g.output("y", g.map("int f(int x) { return 3 * x; }", g.input("x")))
    forsyde("compile", forsyde.write("m.graphml", g), "--emit=mlir", "-o", "m.mlir")
    optimizer = forsyde.program.with_name("forsyde-opt")
    forsyde.execute(optimizer, "m.mlir", "--emit-bytecode", "-o", "m.mlirbc")
    y = forsyde.run("m.mlirbc", {"x": np.int32([1, 2])}, ["y"])["y"]
    assert y.tolist() == [3, 6]


GOOD = np.zeros((2, 3), np.uint8)
NOISE = as_image(Image.fromarray(make_noise((2, 3), np.uint8)))
FRAMES = {"save_all": True, "append_images": [Image.fromarray(GOOD + 1)]}
BAD_FILES = {
    "type.npy": (GOOD / 2, "", "holds float64; convert it with astype('uint8')"),
    "shape.npy": (GOOD.T, "", "shape (2, 3), but the file has shape (3, 2)"),
    "strings.npy": (np.array(["a"]), "", "'<U1' is not made of numbers"),
    "short.npy": (as_npy(GOOD)[:-1], "", "the file is truncated"),
    "shorter.npy": (as_npy(GOOD)[:30], "", "the file is truncated"),
    "twice.npy": (as_npy(GOOD) * 2, "", "the file is too long"),
    "header.npy": (as_npy(GOOD).replace(b"shape", b"shade"), "", "is damaged"),
    "text.npy": ("1,2,3", "", "this is not a .npy file"),
    "empty.npy": ("", "", "the file is empty"),
    "row.csv": ("1,2,3,4,5,6\r\n\r\n1,2", ":3:1", "has 6 values, but this row has 2"),
    "word.csv": ("1,2,3,4,5,6\n1,22,x,4,5,6", ":2:6", "'x' is not a number"),
    "hole.csv": ("1,,3,4,5,6", ":1:3", "a value is missing"),
    "gap.csv": ("x\r\n\r\n3\r\n", ":2:1", "an empty line is an empty cell"),
    "remark.csv": ("about 1.5\n2", ":1:1", "but this row has 2"),
    "range.csv": ("1,2,3,4,5,256", ":1:11", "'256' is out of range"),
    "fraction.csv": ("1.5,2,3,4,5,6", ":1:1", "'1.5' is not an integer"),
    "thousands.csv": ("1;2.000;3;4;5;6", ":1:3", "or a thousands separator"),
    "grouped.csv": ('1,"2,000",3,4,5,6', ":1:3", "or a thousands separator"),
    "marks.csv": ("1,0;2.000;3;4;5;6", ":1:5", "differ in their decimal mark"),
    "quote.csv": ('1,2,3,4,5,"6\n', ":1:11", "quotation mark is not closed"),
    "wide.csv": ("1,2,3,4,5,6".encode("utf-16-le"), "", "neither UTF-8 text nor"),
    "size.png": (as_image(Image.fromarray(GOOD.T)), "", "3 rows and 2 columns"),
    "short.png": (NOISE[:-20], "", "it is truncated"),
    "photo.png": (as_image(Image.fromarray(GOOD), "JPEG"), "", "Not a PNG file"),
    "short.pgm": (b"P5 3 2 255\nabc", "", "it is truncated"),
    "animated.png": (as_image(Image.fromarray(GOOD), **FRAMES), "", "several images"),
    "joined.png": (NOISE * 2, "", "several images"),
    "joined.pgm": (b"P5 3 2 255\nabcdef" * 2, "", "several images"),
    "plain.pgm": (b"P2 3 2 9 1 2 3 4 5 6\n" * 2, "", "several images"),
    "long.pgm": (b"P5 3 2 255\nabcdefg", "", "longer than its header says"),
    "windows.pgm": (b"P5 3 2 255\r\nabcde ", "", "changed to CR LF"),
    "spaced.pgm": (b"P5 3 2 255 \nabcde ", "", "extra white space before or after"),
    "bright.pgm": (b"P5 3 2 100\nabcdef", "", "above the value of white, 100"),
    "black.pgm": (b"P5 3 2 0\nabcdef", "", "white must be an integer from 1"),
    "cmyk.pam": (as_pam(np.zeros((2, 3, 4)), "CMYK"), "", "TUPLTYPE CMYK"),
    "planes.pam": (as_pam(np.zeros((2, 3, 4)), "RGB"), "", "RGB with DEPTH 4"),
    "sheet.xlsx": ("PK", "", "the name tells no format"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_file(forsyde, name):
    contents, position, problem = BAD_FILES[name]
    model = forsyde.write("m.graphml", wire("uint8_t", "2 3"))
    files = ["-i", f"x={forsyde.write(name, contents)}", "-o", "y=y.npy"]
    forsyde.write("y.npy", "an earlier result")
    message = forsyde.refuse("run", model, "--target=cpu", *files)
    assert message.startswith(f"{name}{position}: error: input 'x': ")
    assert problem in message


def test_unequal_tick_counts(forsyde):
    g = Graph()
    g.output("y", g.node("zipSY", g.input("a", "int"), g.input("b", "int")))
    forsyde.write("a.csv", "1\n2\n3\n")
    forsyde.write("b.npy", np.int32([1, 2]))
    command = ["run", forsyde.write("m.graphml", g), "-i", "a=a.csv"]
    assert forsyde.refuse(*command, "-i", "b=b.npy") == (
        "b.npy: error: input 'b' has 2 ticks, but input 'a' has 3 in a.csv\n"
    )
    assert forsyde.refuse(*command, "-i", "b=a.csv", "--ticks=4") == (
        "a.csv: error: input 'a' has 3 ticks, but --ticks asks for 4\n"
    )
