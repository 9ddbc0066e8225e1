// One row of mandelbrot.c. Points that have escaped go on stepping, so that
// only their count needs a mask.

export void escapeRow(uniform int row, uniform int result[]) {
  uniform float im = -1.5f + 3.0f * row / N;
  foreach (column = 0 ... N) {
    float re = -2.0f + 3.0f * column / N;
    float x = 0, y = 0;
    int steps = 0;
    bool isBounded = true;
    for (uniform int step = 0; step < 1000; ++step) {
      isBounded &= x * x + y * y <= 4.0f;
      if (!any(isBounded))
        break;
      float next = x * x - y * y + re;
      y = 2.0f * x * y + im;
      x = next;
      steps += isBounded ? 1 : 0;
    }
    result[column] = steps;
  }
}
