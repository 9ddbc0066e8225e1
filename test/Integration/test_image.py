"""forsyde.image against OpenCV and SciPy, with equal bits on both targets."""

import re
from functools import partial

import cv2
import numpy as np
import pytest
from forsyde import ModelError, Network, image
from harness import ROOT, make_noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

MODES = {"clamp": "nearest", "mirror": "mirror", "wrap": "grid-wrap"}
INTERPOLATIONS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
}
BYTES = make_noise((2, 23, 37), np.uint8)
COLORS = make_noise((2, 11, 13, 3), np.uint8)
FLOATS = make_noise((2, 19, 21))


class Model:
    """Many blocks in one network, each with the function that it should equal."""

    def __init__(self, forsyde, target):
        self.forsyde, self.target = forsyde, target
        self.net, self.inputs, self.frames, self.cases = Network(), {}, {}, {}

    def input(self, frames):
        name = f"x{len(self.inputs)}"
        signal = self.net.input(name, frames.dtype, frames.shape[1:])
        self.inputs[name] = self.frames[signal] = frames
        return signal

    def expect(self, y, x, reference, dtype=None, error=0):
        """`reference` gets a frame of x. Where it is fractional, y may be rounded."""
        name, frames = f"y{len(self.cases)}", self.frames[x]
        self.net.output(name, y)
        expected = np.stack([reference(frame) for frame in frames])
        self.cases[name] = expected, np.dtype(dtype or frames.dtype), error

    def check(self):
        self.net.save(self.forsyde.folder / "model.graphml")
        arguments = "model.graphml", self.inputs, self.cases
        outputs = self.forsyde.run(*arguments, target=self.target)
        assert "runs on the CPU" not in self.forsyde.stderr
        assert "warning" not in self.forsyde.stderr
        for name, (expected, dtype, error) in self.cases.items():
            y = outputs[name]
            assert (y.dtype, y.shape) == (dtype, expected.shape), name
            if dtype.kind in "iu" and expected.dtype.kind == "f":
                limits = np.iinfo(dtype)
                expected, error = expected.clip(limits.min, limits.max), error + 0.501
            if error:
                assert_allclose(y.astype(float), expected, 0, error, err_msg=name)
            else:
                assert_array_equal(y, expected, name)
        if self.target == "gpu":
            for name, y in self.forsyde.run(*arguments, target="cpu").items():
                assert y.tobytes() == outputs[name].tobytes(), name


@pytest.fixture
def model(forsyde, target):
    return Model(forsyde, target)


def in_scipy(function, *arguments, border="mirror", exact=False, **keys):
    """The function of SciPy's for each channel, in double unless `exact`."""
    keys |= {"mode": MODES[border]} if border in MODES else {"mode": "constant"}
    keys["cval"] = 0 if isinstance(border, str) else border

    def reference(x):
        if x.ndim == 3:
            return np.dstack([reference(plane) for plane in np.moveaxis(x, 2, 0)])
        return function(x if exact else x.astype(float), *arguments, **keys)

    return reference


def in_opencv(function, *arguments, **keys):
    """In float, since OpenCV's arithmetic on bytes is coarse."""
    return lambda x: function(x.astype(np.float32), *arguments, **keys)


def test_linear_filters(model):
    b, c, f = map(model.input, [BYTES, COLORS, FLOATS])
    odd, even, large = make_noise((3, 5)), make_noise((4, 2)), make_noise((7, 9))
    for name, x, weights, border in [
        ("correlate", b, odd, "mirror"),
        ("correlate", c, even, 7),
        ("convolve", f, even, "wrap"),
        ("convolve", f, large, "zero"),
    ]:
        y = getattr(image, name)(x, weights, border=border)
        reference = in_scipy(getattr(ndimage, name), weights, border=border)
        model.expect(y, x, reference, error=1e-5)

    hrow, hcol = [1, -2, 4, 3], [0.5, 0.25, -1]
    y = image.sepfir2d(c, hrow, hcol, border="clamp", dtype=np.int16)
    reference = in_scipy(ndimage.convolve, np.outer(hcol, hrow), border="clamp")
    model.expect(y, c, reference, np.int16)

    # The second reaches beyond the whole image.
    for x, sigma in (b, 1.3), (c, (3.5, 0)):
        reference = in_scipy(ndimage.gaussian_filter, sigma)
        model.expect(image.gaussian_filter(x, sigma), x, reference)
    y = image.gaussian_filter(f, model.net.parameter("sigma", 2, "float"), radius=3)
    model.expect(y, f, in_opencv(cv2.GaussianBlur, (7, 7), 2), error=1e-6)

    model.expect(image.sobel(b, 0), b, in_scipy(ndimage.sobel, 0), np.float32)
    y = image.scharr(c, 1, dtype=np.int16)
    model.expect(y, c, lambda x: cv2.Scharr(x, cv2.CV_16S, 1, 0), np.int16)
    model.expect(image.prewitt(f, 1), f, in_scipy(ndimage.prewitt, 1), error=1e-5)
    model.check()


def test_results_are_rounded_and_clipped(model):
    values = [np.nan, -np.inf, -1e19, -3e9, -0.5, 0.5, 1.5, 254.5, 3e9, 2**63, np.inf]
    x = model.input(np.float32([[values]]))
    for dtype in np.uint8, np.int8, np.int32, np.uint64:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        row = [
            0,
            *(round(min(max(float(np.float32(v)), low), high)) for v in values[1:]),
        ]
        y = image.correlate(x, [[1]], dtype=dtype)
        model.expect(
            y, x, lambda _, row=row, dtype=dtype: np.array([row], dtype), dtype
        )
    wide = model.input(make_noise((1, 3, 5), np.int32))
    for y in image.correlate(wide, [[1]]), image.resize(wide, (3, 5), "cubic"):
        model.expect(y, wide, lambda x: x)
    model.check()


def test_medians(model):
    b, c, f = map(model.input, [BYTES, COLORS, FLOATS])
    signed = model.input(make_noise((2, 9, 7), np.int16))
    for x, size in (b, 3), (c, 5), (f, 5), (b, 7):
        y = image.median_filter(x, size)
        model.expect(y, x, lambda x, size=size: cv2.medianBlur(x, size))
    for x, size, border in (f, (2, 3), "mirror"), (signed, (1, 5), -9):
        reference = in_scipy(ndimage.median_filter, size, border=border, exact=True)
        model.expect(image.median_filter(x, size, border=border), x, reference)
    model.check()


@pytest.mark.parametrize("shape", [(1080, 1920), (1081, 1923)])
def test_median_of_a_large_image(model, shape):
    """Here a GPU's thread takes several rows."""
    x = model.input(make_noise((1, *shape), np.uint8))
    model.expect(image.median_filter(x, 5), x, lambda x: cv2.medianBlur(x, 5))
    model.check()


def test_neighbouring_medians_share_their_sorting(forsyde, compiler, tmp_path):
    net = Network()
    net.output("y", image.median_filter(net.input("x", np.uint8, (1080, 1920)), 5))
    assert "each takes 32 neighbouring lanes" in net.explain()
    net.save(tmp_path / "median.graphml")
    blocks = forsyde("compile", "median.graphml", "--emit=ptx").stdout.split("\n$L")
    # A pixel by itself needs about 190 of these.
    assert 190 < max(len(re.findall(r"\t(min|max)\.", b)) for b in blocks) < 32 * 60


def test_erosion_and_dilation(model):
    b, c, f, mask = map(model.input, [BYTES, COLORS, FLOATS, BYTES > 40])
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 5))
    skew = np.array([[1, 1, 0, 0], [0, 1, 0, 1]], bool)
    for name, in_cv in ("grey_erosion", cv2.erode), ("grey_dilation", cv2.dilate):
        ours, theirs = getattr(image, name), getattr(ndimage, name)
        model.expect(ours(c, (4, 3)), c, in_scipy(theirs, (4, 3), border="clamp"))
        for x in b, f:
            model.expect(ours(x, footprint=disc), x, in_opencv(in_cv, disc))
        reference = in_scipy(theirs, footprint=skew, border="zero", exact=True)
        model.expect(ours(mask, footprint=skew, border="zero"), mask, reference)
    model.check()


def test_resizing_and_pyramids(model):
    b, c, f = map(model.input, [BYTES, COLORS, FLOATS])
    for x, (rows, columns), name, flag in [
        (b, (31, 17), "nearest", cv2.INTER_NEAREST_EXACT),
        (c, (7, 29), "linear", cv2.INTER_LINEAR),
        (f, (41, 13), "cubic", cv2.INTER_CUBIC),
        (b, (5, 16), "area", cv2.INTER_AREA),
    ]:
        reference = in_opencv(cv2.resize, (columns, rows), interpolation=flag)
        model.expect(image.resize(x, (rows, columns), name), x, reference, error=1e-4)
    model.expect(image.pyr_down(c), c, in_opencv(cv2.pyrDown))
    y = image.gaussian_pyramid(f, 2)[2]
    model.expect(y, f, lambda x: cv2.pyrDown(cv2.pyrDown(x)), error=1e-6)
    model.expect(image.pyr_up(c), c, in_opencv(cv2.pyrUp))
    y = image.pyr_up(f, (37, 41))
    model.expect(y, f, lambda x: cv2.pyrUp(x)[:37, :41], error=1e-6)
    model.check()


def test_warps(model):
    c, f = map(model.input, [COLORS, FLOATS])
    # OpenCV rounds a place to 1/32 of a pixel.
    places = np.round(make_noise((2, 9, 15)) * 45 * 32) / 32
    for x, name, border, keys in [
        (c, "nearest", "wrap", {"borderMode": cv2.BORDER_WRAP}),
        (c, "linear", "mirror", {"borderMode": cv2.BORDER_REFLECT_101}),
        (f, "cubic", "clamp", {"borderMode": cv2.BORDER_REPLICATE}),
        (f, "cubic", 0.5, {"borderValue": 0.5}),
    ]:
        maps = places if border != 0.5 else np.round(places * 8 + 300) / 32
        reference = in_opencv(cv2.remap, *maps, INTERPOLATIONS[name], **keys)
        model.expect(
            image.remap(x, *maps, name, border=border), x, reference, error=1e-4
        )
    far = np.float32([[np.nan, np.inf, -np.inf, 3e38, -3e9]])
    y = image.remap(f, far, far[:, ::-1], border=3)
    model.expect(y, f, lambda _: np.full(far.shape, 3), error=1e-6)

    def project(inverse, shape):
        rows, columns = np.indices(shape)
        x, y, w = np.tensordot(inverse, [columns, rows, np.ones(shape)], 1)
        return in_scipy(
            ndimage.map_coordinates, [y / w, x / w], order=1, border="clamp"
        )

    turn = cv2.getRotationMatrix2D((6, 5), 33, 1.2)
    inverse = np.vstack([cv2.invertAffineTransform(turn), [0, 0, 1]])
    y = image.warp(c, turn, border="clamp")
    model.expect(y, c, project(inverse, (11, 13)), error=1e-3)
    tilt = np.array([[1.1, 0.2, -3], [-0.1, 0.9, 2], [0.01, -0.02, 1]])
    y = image.warp(f, model.net.parameter("tilt", tilt), (17, 25), border="clamp")
    model.expect(y, f, project(np.linalg.inv(tilt), (17, 25)), error=1e-4)
    shift = np.array([[0.5, 0.25, -2], [-0.125, 1, 3]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    reference = in_opencv(cv2.warpAffine, shift, (21, 19), flags=flags)
    model.expect(image.warp(f, shift, inverse=True), f, reference, error=1e-6)
    model.check()


def test_colors(model):
    pixels = COLORS.copy()
    # Black, white, grey, pure colours, and a red whose hue is almost a whole turn.
    pixels[0, 0, :4] = [[0, 0, 0], [255, 255, 255], [9, 9, 9], [255, 0, 1]]
    pixels[0, 1, :6] = 255 * np.vstack([np.eye(3), 1 - np.eye(3)])
    c, f = map(model.input, [pixels, np.float32(pixels / 255)])
    model.expect(image.rgb_to_grey(c), c, in_opencv(cv2.cvtColor, cv2.COLOR_RGB2GRAY))

    # OpenCV has Cr before Cb, and three digits of their factors.
    def to_ycbcr(x):
        return cv2.cvtColor(x, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]]

    def from_ycbcr(x):
        return cv2.cvtColor(x[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)

    for x, error in (c, 1), (f, 1e-3):
        model.expect(image.rgb_to_ycbcr(x), x, to_ycbcr, error=error)
        model.expect(image.ycbcr_to_rgb(x), x, from_ycbcr, error=error)

    def to_hsv(x, ranges):
        hsv = cv2.cvtColor(x.astype(np.float32), cv2.COLOR_RGB2HSV) * ranges
        return np.where(hsv > [255.5, 256, 256], 0, hsv)

    def from_hsv(x, ranges):
        return cv2.cvtColor(np.float32(x / ranges), cv2.COLOR_HSV2RGB)

    for x, ranges in (c, [256 / 360, 255, 1]), (f, [1 / 360, 1, 1]):
        model.expect(image.rgb_to_hsv(x), x, partial(to_hsv, ranges=ranges), error=1e-5)
        model.expect(
            image.hsv_to_rgb(x), x, partial(from_hsv, ranges=ranges), error=1e-5
        )
    model.check()


def test_histograms_and_integrals(model):
    b, c, f = map(model.input, [BYTES, COLORS, FLOATS])
    odd = model.input(np.float32([[np.nan, -np.inf, -1, 0, 1, 1.5, np.inf]] * 2))
    for x, low, high, bins in (c, 0, 256, 256), (b, 10, 199, 7), (odd, -1, 1, 4):
        keys = {"bins": bins, "range": (low, high)}
        y = image.histogram(x, low, high, bins)
        model.expect(y, x, lambda x, keys=keys: np.histogram(x, **keys)[0], np.int32)
    model.expect(image.integral(b), b, cv2.integral, np.int64)
    model.expect(image.integral(c, dtype=np.int32), c, cv2.integral, np.int32)
    model.expect(image.integral(f), f, cv2.integral, np.float64, error=1e-12)
    model.check()


def test_a_block_in_graphml(run, forsyde):
    """The model of the manual, whose image settles the sizes."""
    page = (ROOT / "docs/image.md").read_text()
    forsyde.write("m.graphml", re.search(r"```xml\n(.*?)```", page, re.DOTALL)[1])
    (y,) = run("m.graphml", {"x": BYTES[0]}, ["y"])["y"]
    assert_array_equal(y, ndimage.median_filter(BYTES[0], 5, mode="mirror"))


@pytest.mark.parametrize(
    ("add", "error", "message"),
    [
        (lambda x: image.sobel(BYTES, 0), TypeError, "must be a signal, not ndarray"),
        (lambda x: image.sobel(x, -1), ValueError, "axis must be 0 or 1"),
        (lambda x: image.correlate(x, [1, 2]), ValueError, "must be 2-dimensional"),
        (lambda x: image.correlate(x, [[1j]]), ModelError, "must be real numbers"),
        (lambda x: image.gaussian_filter(x, -1), ValueError, "at least 0"),
        (lambda x: image.gaussian_filter(x, x), TypeError, "needs a radius"),
        (lambda x: image.grey_erosion(x), TypeError, "a size or a footprint"),
        (lambda x: image.median_filter(x, (3, 3, 1)), ValueError, "one size, or"),
        (lambda x: image.median_filter(x, 0), ModelError, "at least one pixel"),
        (lambda x: image.median_filter(x[0], 3), ModelError, "needs axis 1"),
        (lambda x: image.resize(x, 4, "best"), ValueError, "must be one of"),
        (lambda x: image.pyr_up(x, (9, 16)), ModelError, "twice as long"),
        (lambda x: image.warp(x, np.eye(2)), ValueError, "2 x 3 or 3 x 3"),
        (
            lambda x: image.remap(x, x, np.ones((8, 6), "u1")),
            ModelError,
            "shape mismatch",
        ),
        (lambda x: image.rgb_to_hsv(x), ModelError, "three channels"),
        (lambda x: image.histogram(x, 1, 1), ValueError, "must be finite and rise"),
    ],
)
def test_mistakes(compiler, add, error, message):
    net = Network()
    with pytest.raises(error, match=message):
        net.output("y", add(net.input("x", np.uint8, (6, 8))))
        net.compile(target="cpu")
