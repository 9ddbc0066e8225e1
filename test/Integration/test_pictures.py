"""JPEG and Y4M, against Pillow and ffmpeg."""

import numpy as np
import pytest
from graphs import wire
from harness import EXAMPLES
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from test_samples import convert, read, require

RGB, GREY = (wire("uint8_t", shape, sizes="H W") for shape in ("H W 3", "H W"))


def open_photo():
    return Image.open(EXAMPLES / "sample.png").convert("RGB").resize((37, 21))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_is_turned_upright(forsyde, orientation):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x10F], exif[0x112] = "camera", orientation
    path = forsyde.folder / "x.JPG"
    open_photo().save(path, exif=exif.tobytes(), progressive=orientation > 4)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    # Libraries may differ in how they enlarge the colours.
    assert_allclose(read(forsyde, RGB, path.name)[0], expected, atol=2)


def test_writing_jpeg(forsyde):
    x = np.asarray(open_photo().convert("L"))
    y = Image.open(convert(forsyde, GREY, forsyde.write("x.npy", x), "y.jpeg"))
    assert y.mode == "L"
    assert_allclose(np.int32(y), x, atol=8)


def test_bad_jpeg(forsyde):
    command = "run", forsyde.write("m.graphml", RGB), "-i", "x=x.jpg", "-o", "y=y.npy"
    path = forsyde.folder / "x.jpg"
    open_photo().save(path, quality=100)
    path.write_bytes(path.read_bytes()[:-200])
    assert "as JPEG: it is truncated" in forsyde.refuse(*command)
    open_photo().convert("CMYK").save(path)
    assert "CMYK" in forsyde.refuse(*command)


def make_video(forsyde, pixels):
    """Three frames of odd size."""
    source = "-f", "lavfi", "-i", "testsrc=size=37x21:rate=30000/1001", "-frames", 3
    forsyde.execute(
        require("ffmpeg"), *source, "-pix_fmt", pixels, "-strict", -1, "x.y4m"
    )
    return "x.y4m"


def decode(forsyde, name, pixels="rgb24"):
    exact = "-sws_flags", "neighbor+accurate_rnd+full_chroma_int"
    output = "-y", "-f", "rawvideo", "-pix_fmt", pixels, "frames"
    forsyde.execute("ffmpeg", "-i", name, *exact, *output)
    return np.fromfile(forsyde.folder / "frames", np.uint8).astype(int)


@pytest.mark.parametrize("pixels", ["yuv444p", "yuvj444p", "gray"])
def test_reading_video(forsyde, pixels):
    y = read(forsyde, RGB, make_video(forsyde, pixels))
    assert_allclose(y, decode(forsyde, "x.y4m").reshape(3, 21, 37, 3), atol=1)


@pytest.mark.parametrize(("pixels", "rows"), [("yuv420p", 2), ("yuv422p", 1)])
def test_chroma_covers_its_block(forsyde, pixels, rows):
    y = read(forsyde, RGB, make_video(forsyde, pixels))
    planes = np.uint8(decode(forsyde, "x.y4m", pixels)).reshape(3, -1)
    chroma = planes[:, 21 * 37 :].reshape(3, 2, -1, 19).repeat(rows, 2).repeat(2, 3)
    full = np.hstack([planes[:, : 21 * 37], chroma[..., :21, :37].reshape(3, -1)])
    frames = b"".join(b"FRAME Ip\n" + frame.tobytes() for frame in full)
    forsyde.write("full.y4m", b"YUV4MPEG2 W37 H21 F1:1 C444\n" + frames)
    assert_allclose(y.ravel(), decode(forsyde, "full.y4m"), atol=1)
    assert_array_equal(read(forsyde, RGB, "full.y4m"), y)


@pytest.mark.parametrize(("model", "pixels"), [(RGB, "rgb24"), (GREY, "gray")])
def test_writing_video(forsyde, model, pixels):
    x = read(forsyde, model, make_video(forsyde, "yuv444p"))
    path = convert(forsyde, model, "x.y4m", "y.y4m")
    assert b" F30000:1001 " in path.read_bytes()[:50]
    assert_allclose(decode(forsyde, "y.y4m", pixels), x.ravel(), atol=2)


def test_grey_is_the_luma_and_an_array_has_frames(forsyde):
    y = read(forsyde, GREY, make_video(forsyde, "yuv420p"))
    assert_allclose(y.ravel(), decode(forsyde, "x.y4m", "gray"), atol=1)
    path = convert(forsyde, GREY, forsyde.write("x.npy", y), "y.y4m", "--rate=x=25")
    assert b" F25:1 " in path.read_bytes()[:50]


def test_bad_video(forsyde):
    header = b"YUV4MPEG2 W2 H1 Cmono\n"
    source = forsyde.write("x.y4m", header + b"FRAME\nabFRAME\nc")
    assert read(forsyde, GREY, source).tolist() == [[[97, 98]]]
    assert "gave 1 token, but it ends within a frame" in forsyde.stderr
    forsyde.write(source, header + b"FRAME\nab" + header)
    assert read(forsyde, GREY, source).tolist() == [[[97, 98]]]
    assert "what follows does not start with FRAME" in forsyde.stderr
    for contents, problem in [
        (header.replace(b"mono", b"420p10"), "give ffmpeg -pix_fmt yuv420p"),
        (header.replace(b"W2", b"W-2"), "needs a width and a height"),
        (b"", "there is no data"),
    ]:
        forsyde.write(source, contents)
        assert problem in forsyde.refuse("run", "m.graphml", "-i", "x=x.y4m")
