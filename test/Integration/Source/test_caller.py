"""Emitted source takes its caller's data, thread and GPU as it finds them."""

import emitted
import numpy as np
import pytest
from graphs import Graph

pytestmark = pytest.mark.unwatched


def test_any_byte_but_zero_is_true(forsyde, target):
    g = Graph(
        c_prelude="typedef struct { uint8_t n; bool on[2]; } Pin;"
        "typedef struct { bool all; Pin pins[2]; uint8_t last; } Port;"
    )
    flag = g.node(
        "Parameter",
        name="flag",
        initial_value=0,
        outs=[{"type": "bool", "shape": "64"}],
    )
    count = """int f(bool x, const Port *p, bool flag) {
      return x + 2 * !x + 4 * p->all + 8 * p->pins[1].on[1] + 16 * flag +
             32 * (p->pins[1].n + p->last);
    }"""
    x, ports = g.input("a", "bool", "64"), g.input("b", "Port", "64")
    g.output("y", g.lanes("64", count, x, ports, flag))
    instance = emitted.Instance(emitted.load(forsyde, g, target))

    random = np.random.default_rng(0)
    a = random.choice(np.uint8([0, 1, 2, 255]), (3, 64))
    b = random.choice(np.uint8([0, 1, 2, 255]), (3, 64, 8))
    given, y = (a.copy(), b.copy()), np.zeros((3, 64), np.int32)
    assert instance.call("set_flag", np.full(64, 254, np.uint8)) == 0
    assert instance.call("run", 3, *given, y) == 0, instance.error
    expected = np.where(a, 1, 2) + 4 * (b[..., 0] != 0) + 8 * (b[..., 6] != 0) + 16
    assert (y == expected + 32 * (np.int32(b[..., 4]) + b[..., 7])).all()
    assert (given[0] == a).all() and (given[1] == b).all()


def run_program(forsyde, graph, language, main):
    """Builds the emitted file with `main` after it. Returns what that prints."""
    text, command = emitted.emit(forsyde, graph, language)
    file = "model.c" if language == "c" else "model.cu"
    forsyde.write(file, text + main)
    command.remove("-c")
    emitted.build(forsyde, *command, "-o", "program", "-lm")
    return forsyde.execute("./program").stdout


ON_A_SMALL_STACK = r"""
static void *work(void *m) {
  int x = 3000000, y = 0;
  int status = model_run((model_model *)m, 1, &x, &y);
  printf("%d %d", status, y);
  return NULL;
}

int main(void) {
  model_model *m;
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  if (model_create(&m, NULL) || pthread_create(&thread, &small, work, m))
    return 1;
  pthread_join(thread, NULL);
  model_destroy(m);
}
"""


@pytest.mark.parametrize("length", ["3000000", "n"])
def test_large_local_arrays(forsyde, target, length):
    g = Graph()
    function = f"""int f(int n) {{
      volatile int t[{length}];
      for (int i = 0; i < n; i++) t[i] = i;
      return t[n / 3] + t[n - 1];
    }}"""
    g.output("y", g.map(function, g.input("x")))
    language = "c" if target == "cpu" else "cuda"
    assert run_program(forsyde, g, language, ON_A_SMALL_STACK) == "0 3999999"


ROUNDING_DOWN = r"""
#include <fenv.h>
int main(void) {
  model_model *m;
  float x = 1, y = 0;
  if (model_create(&m, NULL) || fesetround(FE_DOWNWARD) ||
      model_run(m, 1, &x, &y))
    return 1;
  printf("%a %d", y, fegetround() == FE_DOWNWARD);
  model_destroy(m);
}
"""


def test_the_callers_rounding_is_its_own(forsyde):
    g = Graph()
    g.output("y", g.map("float f(float x) { return x / 3; }", g.input("x")))
    third, is_kept = run_program(forsyde, g, "c", ROUNDING_DOWN).split()
    assert float.fromhex(third) == np.float32(1) / np.float32(3) and is_kept == "1"


CUDA_CALLER = r"""
#define EXPECT(holds) \
  if (!(holds)) return printf("line %d: %s", __LINE__, #holds), 0

static int x[4096], y[4096];

static bool has_context() {
  void *context = NULL, *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  ((int (*)(void **))dlsym(driver, "cuCtxGetCurrent"))(&context);
  return context != NULL;
}

int main() {
  for (int &each : x) each = 1;
  int devices;
  EXPECT(cudaGetDeviceCount(&devices) == cudaSuccess);
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.device = devices - 1;
  model_model *m;
  EXPECT(model_create(&m, &options) == FORSYDE_OK);
  EXPECT(model_run(m, 1, x, y) == FORSYDE_OK && y[0] == 1);
  model_destroy(m);
  EXPECT(!has_context());

  cudaStream_t stream;
  EXPECT(cudaStreamCreate(&stream) == cudaSuccess);
  options.device = 0;
  options.stream = stream;
  EXPECT(model_create(&m, &options) == FORSYDE_OK);
  void *memory;
  EXPECT(cudaMalloc(&memory, (size_t)1 << 50) == cudaErrorMemoryAllocation);
  EXPECT(model_run(m, 1, x, y) == FORSYDE_OK && y[0] == 1);
  EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);

  cudaGraph_t graph;
  size_t nodes;
  model_model *other;
  EXPECT(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT(model_run(m, 1, x, y) == FORSYDE_INVALID_ARGUMENT);
  EXPECT(strstr(model_error(m), "CUDA graph"));
  EXPECT(model_reset(m) == FORSYDE_INVALID_ARGUMENT);
  EXPECT(model_create(&other, &options) == FORSYDE_INVALID_ARGUMENT);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  EXPECT(!cudaGraphGetNodes(graph, NULL, &nodes) && nodes == 0);
  EXPECT(model_run(m, 1, x, y) == FORSYDE_OK && y[0] == 2);
  printf("done");
}
"""

FULL_CARD = r"""
int main() {
  size_t left, all;
  void *memory;
  if (cudaMemGetInfo(&left, &all) || cudaMalloc(&memory, left - (256 << 20)))
    return 1;
  model_model *m;
  int refused = model_create(&m, NULL) == FORSYDE_OUT_OF_MEMORY;
  cudaFree(memory);
  printf("%d %d", refused, model_create(&m, NULL) == FORSYDE_OK);
}
"""


def make_totals():
    g = Graph()
    add = "int f(int x, int total) { return total + x; }"
    x = g.input("x", "int", "4096")
    g.output("y", g.lanes("4096", add, x, g.later("total"), name="sum"))
    g.node("delaySY", g.later("sum"), name="total", initial_value=0)
    return g


@pytest.mark.gpu
def test_cuda_leaves_the_callers_errors_contexts_and_graphs(forsyde):
    assert run_program(forsyde, make_totals(), "cuda", CUDA_CALLER) == "done"


@pytest.mark.gpu
@pytest.mark.large
def test_cuda_runs_out_of_local_memory(forsyde):
    g = Graph()
    function = """int f(int x) {
      int t[7000];
      for (int i = 0; i < 7000; i++) t[i] = i ^ x;
      return t[(unsigned)t[x & 1023] % 7000];
    }"""
    g.output("y", g.lanes("4096", function, g.input("x", "int", "4096")))
    assert run_program(forsyde, g, "cuda", FULL_CARD) == "1 1"
