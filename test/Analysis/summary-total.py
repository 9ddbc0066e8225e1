# RUN: %python %s | FileCheck %s
"""Functions that any argument leaves safe, and ones that some argument does not."""

from summaries import in_c

TABLE = "static const float t[8] = {1, 2, 3, 4, 5, 6, 7, 9};"


def show(label, body):
    in_c(label, f"float f(int k) {{ {TABLE} {body} }}", prelude="#include <math.h>")


# CHECK-COUNT-10: safe: <{{.*}}> total
show("safe", "return 100 / k;")
show("safe", "return sinf(k) + expf(k);")
show("safe", "return t[k & 7];")
show("safe", "return t[(unsigned)k % 8];")
show("safe", "return k >= 0 && k < 8 ? t[k] : 0;")
show("safe", "return t[k < 0 ? 0 : k > 7 ? 7 : k];")
show("safe", "float s = 1; for (int i = 0; i < 999; ++i) s = s * s + k; return s;")
show("safe", "float s = k; for (int i = 0; i < 99 && s < 4; ++i) s *= s; return s;")
CASES = "case 0: return sinf(k); case 1: return cosf(k); case 2: return expf(k);"
show("safe", f"switch (k & 3) {{ {CASES} default: return logf(k); }}")
RETURN = "float d = s - k * i; if (d > 3) return d / 2; s *= 0.7f;"
show("safe", f"float s = k; for (int i = 0; i < 4; ++i) {{ {RETURN} }} return s;")

# CHECK-COUNT-9: unsafe: <{{.*}}> partial
show("unsafe", "return t[k];")
show("unsafe", "return t[k % 8];")
show("unsafe", "return t[k & 15];")
show("unsafe", "return k >= 0 && k <= 8 ? t[k] : 0;")
show("unsafe", "float s = k; while (s > 1) s -= 1; return s;")
show("unsafe", "float s = 1; for (int i = 0; i < k; ++i) s = s * s + 1; return s;")
show("unsafe", "if (k < 0) __builtin_trap(); return k;")
show("unsafe", "float local[4] = {0}; local[k] = 1; return local[1];")
show("unsafe", f"switch (k & 3) {{ {CASES} default: __builtin_unreachable(); }}")
