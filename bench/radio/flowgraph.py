"""usage: flowgraph.py FRONT ITEMS IN.cu8 OUT.raw

Runs the receiver of examples/radio in GNU Radio, with one of the FRONTS as its mixer
and channel filter, and with buffers of so many items. Prints the seconds of the
flowgraph alone: on the clock, and of all its threads.
"""

import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/radio"
FRONTS = [
    "rotator, FIR filter",
    "rotator, FFT filter",
    "translating FIR filter",
    "translating FFT filter",
]
RATE, CARRIER = 1920e3, 250e3


def make_front(name: str, blocks: Any, filters: Any) -> list[Any]:
    taps, step = np.load(EXAMPLE / "channel.npy"), 2 * np.pi * CARRIER / RATE
    shifted = taps * np.exp(1j * step * np.arange(taps.size))
    fronts = [
        [blocks.rotator_cc(-step), filters.fir_filter_ccf(8, taps)],
        [blocks.rotator_cc(-step), filters.fft_filter_ccf(8, taps)],
        [filters.freq_xlating_fir_filter_ccf(8, taps, CARRIER, RATE)],
        [filters.fft_filter_ccc(8, shifted), blocks.rotator_cc(-8 * step)],
    ]
    return fronts[FRONTS.index(name)]


def main() -> None:
    front, items, source, sink = sys.argv[1:]
    names = "gr", "analog", "blocks", "filter"
    gr, analog, blocks, filters = (import_module(f"gnuradio.{n}") for n in names)
    chain = [
        blocks.file_source(1, source),
        # Signed bytes have a vectorised conversion, which unsigned ones lack.
        blocks.add_const_bb(128),
        blocks.interleaved_char_to_complex(False, 128),
        *make_front(front, blocks, filters),
        analog.quadrature_demod_cf(240 / (2 * np.pi * 75)),
        filters.single_pole_iir_filter_ff(0.054),
        filters.fir_filter_fff(5, np.load(EXAMPLE / "audio.npy")),
    ]
    for block in chain:
        block.set_min_output_buffer(int(items))
    graph = gr.top_block()
    graph.connect(*chain, blocks.file_sink(4, sink))
    clock, busy = time.perf_counter(), time.process_time()
    graph.run()
    print(time.perf_counter() - clock, time.process_time() - busy)


if __name__ == "__main__":
    main()
