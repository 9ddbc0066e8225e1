/* A transform of R points with exp(SIGN 2 pi i k n / R), for R up to 64. All
   its indices and factors are constants, so it becomes straight code on
   registers. */

#include "dsp.h"

/* z * exp(SIGN 2 pi i k / n) */
INLINE Complex rotate(Complex z, int k, int n) {
  k = (n + SIGN * k) % n;
  return 4 * k % n == 0 ? turn_quarters(z, 4 * k / n) : multiply(z, root(k, n));
}

/* The transform of v[0], v[step], ... in place, of 2, 4 or an odd number of
   points. */
INLINE void butterfly(Complex *v, int step, int n) {
  Complex first = v[0];
  if (n == 2) {
    v[0] = first + v[step];
    v[step] = first - v[step];
    return;
  }
  if (n == 4) {
    Complex a = first + v[2 * step], b = first - v[2 * step];
    Complex c = v[step] + v[3 * step], d = rotate(v[step] - v[3 * step], 1, 4);
    v[0] = a + c, v[step] = b + d, v[2 * step] = a - c, v[3 * step] = b - d;
    return;
  }
  /* The points j and n - j have conjugate factors. */
  Complex sums[R / 2 + 1], differences[R / 2 + 1];
  UNROLL for (int j = 1; j <= n / 2; j++) {
    sums[j] = v[j * step] + v[(n - j) * step];
    differences[j] = rotate(v[j * step] - v[(n - j) * step], 1, 4);
    v[0] += sums[j];
  }
  UNROLL for (int k = 1; k <= n / 2; k++) {
    Complex even = first, odd = 0;
    UNROLL for (int j = 1; j <= n / 2; j++) {
      Complex w = root(j * k % n, n);
      even = pack(mad(re(w), re(sums[j]), re(even)),
                  mad(re(w), im(sums[j]), im(even)));
      odd = pack(mad(im(w), re(differences[j]), re(odd)),
                 mad(im(w), im(differences[j]), im(odd)));
    }
    v[k * step] = even + odd;
    v[(n - k) * step] = even - odd;
  }
}

/* A stage as in fft_stage.graphml, of radix n after stages whose radices make
   `done`. */
INLINE void pass(Complex v[R], int done, int n) {
  if (n == 1)
    return;
  Complex next[R];
  UNROLL for (int j = 0; j < R / n; j++) {
    butterfly(&v[j], R / n, n);
    int m = j / done;
    UNROLL for (int k = 0; k < n; k++) {
      Complex z = rotate(v[j + R / n * k], m * k, R / done);
      next[(m * n + k) * done + j % done] = z;
    }
  }
  UNROLL for (int k = 0; k < R; k++) v[k] = next[k];
}

#define TRY(n, p, otherwise) (n % p == 0 ? p : otherwise)
#define FACTOR(n) TRY(n, 4, TRY(n, 2, TRY(n, 3, TRY(n, 5, TRY(n, 7, n)))))

INLINE void dft(Complex v[R]) {
  enum { a = FACTOR(R), b = FACTOR(R / a), c = FACTOR(R / a / b) };
  pass(v, 1, a);
  pass(v, a, b);
  pass(v, a * b, c);
  pass(v, a * b * c, R / a / b / c);
}
