"""usage: seeds.py FOLDER

Fills data, graphml and systemc in FOLDER with files for the fuzzers to start from.
"""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import wavfile

root = Path(__file__).resolve().parents[2]
data, graphml = (Path(sys.argv[1], name) for name in ("data", "graphml"))
data.mkdir(parents=True, exist_ok=True)
graphml.mkdir(exist_ok=True)

grid = np.arange(24).reshape(2, 4, 3)
point = [("x", "<f4"), ("y", "u1", 2)]
for k, dtype in enumerate(["?", "u1", ">u2", "<i8", "<f4", ">c8", point]):
    np.save(data / f"{k}.npy", grid.astype(dtype))
    np.save(data / f"{k}f.npy", np.asfortranarray(grid.astype(dtype)))
image = Image.fromarray(grid.astype(np.uint8))
for mode in ("1", "L", "P", "LA", "RGB", "RGBA"):
    image.convert(mode).save(data / f"{mode}.png")
for mode in ("1", "L", "RGB"):
    image.convert(mode).save(data / f"{mode}.ppm")
exif = Image.Exif()
exif[0x112] = 6
image.save(data / "turned.jpg", exif=exif)
wavfile.write(data / "stereo.wav", 8000, grid.astype("i2").reshape(-1, 2))
for k, colors in enumerate(["mono", "420jpeg", "444 XCOLORRANGE=FULL"]):
    frames = "FRAME\n" + "x" * [6, 10, 18][k]
    (data / f"{k}.y4m").write_text(f"YUV4MPEG2 W3 H2 F25:1 C{colors}\n" + 2 * frames)
(data / "iq.sigmf-meta").write_text(
    '{"global": {"core:datatype": "ci16_be", "core:num_channels": 2,'
    ' "core:sample_rate": 1e6}, "captures": [{"core:header_bytes": 0}]}'
)
(data / "P1.pnm").write_text("P1 3 1 # note\n01 1")
(data / "P2.pnm").write_text("P2 2 1 300 7 300")
(data / "P7.pnm").write_text(
    "P7\nWIDTH 2\nHEIGHT 1\nDEPTH 3\nMAXVAL 255\nTUPLTYPE RGB\nENDHDR\nabcdef"
)
tables = ["1\n2\n", 'x,y[0],y[1]\r\n"1.5",2,3\r\n\r\n# note\n', "1,5;-2e3\n", "true\t0"]
for k, table in enumerate(tables):
    (data / f"{k}.csv").write_text(table, "utf-8")
    (data / f"{k}w.csv").write_text(table, "utf-16")

# Some tests hold many models. Sizes get defaults, as nothing else binds them.
for k, path in enumerate(
    [*root.glob("examples/**/*.graphml"), *root.glob("test/**/*.graphml")]
):
    text = path.read_text(errors="replace")
    for j, model in enumerate(re.findall("<graphml.*?</graphml>", text, re.DOTALL)):
        sized = re.sub(
            r'(?<="sizes">)[\w ]+(?=<)',
            lambda m: m[0].replace(" ", "=3 ") + "=4",
            model,
        )
        (graphml / f"{k}-{j}.graphml").write_text(sized)

systemc = Path(sys.argv[1], "systemc")
systemc.mkdir(exist_ok=True)
for path in root.glob("examples/*/*.xml"):
    shutil.copy(path, systemc)
sys.path += [str(root / "test/Integration" / folder) for folder in ("", "Dataflow")]
from dataflow import Export  # noqa: E402
from test_random_sdf import export, grow  # noqa: E402

for seed in range(20):
    network = Export()
    export(grow(seed, tightness=2), 3, network)
    (systemc / f"{seed}.xml").write_text(str(network))
