"""Kernels written by hand. Where there is a GPU, it confirms the right ones."""

import sys
from pathlib import Path

import numpy as np
import pytest
from emulation import FAULT_STATUS
from numpy.testing import assert_array_equal

# %t and %b number the thread and the block, and `[%mine]` is the thread's word.
KERNEL = """.version 7.3
.target sm_75
.address_size 64
.visible .entry kernel(.param .u64 data) {{
  .reg .pred %p<2>; .reg .b32 %t, %b, %r<3>; .reg .b64 %data, %mine, %d<3>;
  .shared .align 4 .b8 tile[256];
  .local .align 4 .b8 stack[8];
  mov.u32 %t, %tid.x;
  mov.u32 %b, %ctaid.x;
  ld.param.u64 %data, [data];
  mad.wide.u32 %mine, %t, 4, %data;
  {}
  ret;
}}
"""
# The results follow NVIDIA's "Parallel Thread Execution ISA".
RESULTS = {
    # (1 + 2^-23)(1 - 2^-23) - 1 is -2^-46, but 0 if the product is rounded.
    "fma.rn.f32 %r0, 0f3F800001, 0f3F7FFFFE, 0fBF800000": 0xA8800000,
    "div.rn.f32 %r0, 0f3F800000, 0f40400000": 0x3EAAAAAB,
    "sqrt.rn.f32 %r0, 0f40000000": 0x3FB504F3,
    "add.rn.f32 %r0, 0f00000001, 0f00000001": 2,
    "min.f32 %r0, 0f00000000, 0f80000000": 0x80000000,
    "max.f32 %r0, 0f80000000, 0f00000000": 0,
    "max.f32 %r0, 0f7FC00000, 0fBF800000": 0xBF800000,
    "copysign.f32 %r0, 0f80000000, 0f3F800000": 0xBF800000,
    "cvt.rni.s32.f32 %r0, 0f40200000": 2,
    "cvt.rzi.s32.f32 %r0, 0f7F000000": 0x7FFFFFFF,
    "cvt.rzi.s32.f32 %r0, 0fFF000000": 0x80000000,
    "cvt.rzi.u32.f32 %r0, 0fC0000000": 0,
    "cvt.rzi.s32.f32 %r0, 0f7FC00000": 0,
    # 2^63 + 2^39 + 1 would round down if it went through a double.
    "cvt.rn.f32.u64 %r0, 0x8000008000000001": 0x5F000001,
    "mul.hi.s32 %r0, -2, 3": 0xFFFFFFFF,
    "mul.hi.u32 %r0, -2, 3": 2,
    "rem.s32 %r0, -7, 2": 0xFFFFFFFF,
    "shl.b32 %r0, 1, 32": 0,
    "shr.s32 %r0, -8, 100": 0xFFFFFFFF,
    "shf.l.wrap.b32 %r0, 0x80000000, 1, 33": 3,
    "shf.r.clamp.b32 %r0, 5, 7, 40": 7,
    "bfe.s32 %r0, 0xA0, 4, 4": 0xFFFFFFFA,
    "bfi.b32 %r0, 0xFF, 0x1001, 4, 4": 0x10F1,
    "prmt.b32 %r0, 0x33221180, 0x77665544, 0x8740": 0xFF774480,
    "clz.b32 %r0, 0x10000": 15,
    "brev.b32 %r0, 6": 0x60000000,
    "add.cc.u32 %r0, -1, 1; addc.u32 %r0, 4, 0": 5,
    "sub.cc.u32 %r0, 0, 1; subc.u32 %r0, 4, 0": 3,
}
FAULTS = {
    "ld.global.u32 %r0, [%mine+4];": "at offset 256 of 256 bytes of global",
    "st.global.u32 [%mine+-4], 0;": "at offset -4 of 256 bytes of global",
    "ld.shared.u32 %r0, [tile+256];": "at offset 256 of 256 bytes of shared",
    "st.local.u32 [stack+8], 0;": "at offset 8 of 8 bytes of local",
    "ld.global.v2.u32 {%r0, %r1}, [%data+4];": "misaligned access of 8 bytes",
    "ld.shared.u32 %r0, [%mine];": "another state space",
    "st.shared.u32 [tile], %t;": "race in shared memory",
    # A warp's barrier does not hold back the other warp.
    """setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [tile], 1;
    bar.warp.sync -1; ld.shared.u32 %r0, [tile];""": "race in shared memory",
    "setp.eq.u32 %p0, %t, 0; @%p0 bar.sync 0; bar.warp.sync -1;": "deadlock",
    "setp.eq.u32 %p0, %t, 0; @%p0 bar.sync 0; @!%p0 bar.sync 0;": "different barriers",
    "bar.warp.sync 1;": "not in its own mask",
    "add.rz.f32 %r0, %r1, %r2;": "unknown instruction in line 12",
    "mov.u32 %r0, %clock;": "unknown name in line 12",
}


@pytest.fixture
def launch(forsyde):
    def launch(body, words, blocks=1, threads=64, **options):
        """Returns the words, which start as zeros, and the error output."""
        forsyde.write("kernel.ptx", KERNEL.format(body))
        forsyde.write("data.npy", np.zeros(words, np.uint32))
        script = Path(__file__).with_name("launch.py")
        result = forsyde.execute(sys.executable, script, blocks, threads, **options)
        return np.load(forsyde.folder / "data.npy"), result.stderr

    return launch


@pytest.mark.gpu
@pytest.mark.unwatched
def test_arithmetic(launch):
    body = "\n".join(
        f"{text}; st.global.u32 [%data+{4 * k}], %r0;" for k, text in enumerate(RESULTS)
    )
    words, _ = launch(body, len(RESULTS), threads=1)
    assert dict(zip(RESULTS, words.tolist(), strict=True)) == RESULTS


@pytest.mark.gpu
@pytest.mark.unwatched
def test_shuffles_and_votes(launch):
    t = np.arange(64)
    expected = {
        "shfl.sync.up.b32 %r0, %t, 3, 0, -1": np.where(t % 32 < 3, t, t - 3),
        "shfl.sync.down.b32 %r0, %t, 1, 0x181F, -1": np.where(t % 8 == 7, t, t + 1),
        "shfl.sync.bfly.b32 %r0, %t, 5, 31, -1": t ^ 5,
        "shfl.sync.idx.b32 %r0, %t, 2, 0x101F, -1": t // 16 * 16 + 2,
        "setp.lt.u32 %p0, %t, 35; vote.sync.ballot.b32 %r0, %p0, -1": np.where(
            t < 32, 0xFFFFFFFF, 7
        ),
        "vote.sync.all.pred %p1, %p0, -1; selp.u32 %r0, 1, 0, %p1": t < 32,
    }
    body = "\n".join(
        f"{text}; st.global.u32 [%mine+{256 * k}], %r0;"
        for k, text in enumerate(expected)
    )
    words, _ = launch(body, (len(expected), 64))
    assert_array_equal(words, list(expected.values()))


@pytest.mark.gpu
@pytest.mark.unwatched
def test_blocks_wait_for_earlier_blocks(launch):
    """Word b counts the threads of the blocks before b, once it is complete."""
    body = """mad.wide.u32 %d0, %b, 4, %data;
    mul.lo.u32 %r1, %b, 64;
    wait: ld.relaxed.gpu.global.u32 %r0, [%d0];
    setp.ne.u32 %p0, %r0, %r1;
    @%p0 bra wait;
    add.u32 %r0, %b, 1;
    atom.global.add.u32 %r0, [%d0+4], %r0;"""
    words, _ = launch(body, 101, blocks=100)
    assert_array_equal(words, 64 * np.arange(101))


@pytest.mark.usefixtures("emulator")
def test_the_seed_decides_the_order_of_threads(launch):
    body = "atom.global.add.u32 %r0, [%data+256], 1; st.global.u32 [%mine], %r0;"
    first, again, other = (
        launch(body, 65, env={"FORSYDE_EMULATOR_SEED": seed})[0].tolist()
        for seed in "112"
    )
    assert first == again != other
    assert first != sorted(first) == list(range(65))


@pytest.mark.usefixtures("emulator")
@pytest.mark.parametrize("body", FAULTS, ids=FAULTS.values())
def test_faults(launch, body):
    assert FAULTS[body] in launch(body, 64, status=FAULT_STATUS)[1]
