"""Emitted C++ gives what the library gives, or refuses."""

from Dataflow.dataflow import Export

DIVISIONS = """
#include <forsyde.hpp>
#define SHARE(a, b) ((a) / (b))
#define REST(a, b) ((a) % (b))
struct Pair { int a, b; };
struct Half { int n; };
Half operator/(const Half &a, int b) { return {a.n / 2 + b}; }
template <class T, class U> T divide(T a, U b) { return a / b; }
template <int N> std::array<int, 8 / N> make() { return {8 / N}; }
void divide_func(std::array<int, 10> &y, const Pair &x) {
  struct { unsigned four : 4; } bits = {12};
  int quotient = x.a, rest = x.a;
  quotient /= x.b + 0;
  rest %= x.b ? x.b : 0;
  y = {1 + x.a / x.b * 1, x.a%x.b, quotient, rest, SHARE(x.a, x.b),
       divide(x.a, x.b), divide(Half{8}, x.b).n, bits.four / x.b,
       int(SHARE(1.0, 2) * divide(3.0, 2) * 4), make<2>()[0]};
}
"""
MAIN = r"""
int main() {
  m_model *model;
  m_Pair x[] = {{7, 2}, {7, 0}, {INT32_MIN, -1}};
  int32_t y[30], z[3];
  if (m_create(&model, nullptr) || m_run(model, 3, x, x, y, z))
    return 1;
  for (int value : y) printf("%d ", value);
  for (int value : z) printf("%d ", value);
  return m_reset(model);
}
"""


def run(forsyde, model, header, main, *flags):
    forsyde.write("m.hpp", header)
    forsyde.write("m.xml", model)
    forsyde("compile", "m.xml", "--emit=c", "-o", "m.cpp", *flags)
    forsyde.write("m.cpp", (forsyde.folder / "m.cpp").read_text() + main)
    forsyde.execute("c++", "-std=gnu++17", "m.cpp", "-pthread", "-o", "program")
    return forsyde.execute("./program").stdout


def test_integer_division(forsyde):
    row = "std::array<int, 10>"
    m = Export(moc="sy").leaf("divide1", "scomb", ["Pair"], [row], _func="divide_func")
    m.leaf("bound1", "scomb", ["Pair"], 1, _func="bound_func")
    m.expose("a", "divide1.in0", "Pair").expose("b", "bound1.in0", "Pair")
    m.expose("y", "divide1.out0", row).expose("z", "bound1.out0")
    bound = "--bind=bound1=[](int &y, const Pair &x) { y = REST(x.a, x.b) + 9 / x.b; }"
    least = -(2**31)
    assert list(map(int, run(forsyde, m, DIVISIONS, MAIN, bound).split())) == [
        *(4, 1, 3, 1, 3, 3, 6, 6, 3, 4),
        *(1, 0, 0, 0, 0, 0, 4, 0, 3, 4),
        *(least + 1, 0, least, 0, least, least, 3, -12, 3, 4),
        *(5, 0, -9),
    ]


TWO_STREAMS = r"""
int main() {
  m_model *first, *second, *third;
  int32_t x = 5, y = 0;
  char state[4096];
  if (m_create(&first, nullptr) || m_create(&second, nullptr) || m_reset(first) ||
      m_run(first, 1, &x, &y))
    return 1;
  auto *instance = (forsyde_instance *)first;
  int64_t bytes = m_table()->state_bytes(instance);
  printf("%d", m_run(second, 1, &x, &y) == FORSYDE_UNAVAILABLE);
  printf("%d", m_create(&third, nullptr) == FORSYDE_UNAVAILABLE);
  printf("%d", m_table()->save(instance, state, bytes) == FORSYDE_INVALID_ARGUMENT);
  printf("%d", m_reset(first) == FORSYDE_UNAVAILABLE);
  printf(" %s;", m_error(first));
  m_run(first, 1, &x, &y);
  printf("%d", y);
}
"""


def test_variables_serve_one_stream(forsyde):
    m = Export(moc="sy").leaf("sum1", "scomb", 1, 1, _func="sum_func")
    m.expose("x", "sum1.in0").expose("y", "sum1.out0")
    header = "void sum_func(int &y, const int &x) { static int sum; y = sum += x; }"
    printed = run(forsyde, m, header, TWO_STREAMS)
    assert printed.startswith("1111 ")
    assert printed.endswith("compile the model as a library;10")
