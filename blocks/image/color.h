/* Conversions of the three channels of one pixel. */

#include "image.h"

#define WHITE (IS_INTEGER(T) ? (Real)HIGHEST(T) : 1)
/* A whole turn of the hue. Half of it stands for a chroma of zero. */
#define RANGE (IS_INTEGER(T) ? WHITE + 1 : 1)

/* ITU-R BT.601 */
#define RED ((Real)0.299)
#define GREEN ((Real)0.587)
#define BLUE ((Real)0.114)

INLINE Real get_luma(Real r, Real g, Real b) {
  return mad(RED, r, mad(GREEN, g, BLUE * b));
}

INLINE void store(Real a, Real b, Real c, U y[3]) {
  y[0] = to_pixel(a), y[1] = to_pixel(b), y[2] = to_pixel(c);
}

void rgb_to_ycbcr(const T x[3], U y[3]) {
  Real luma = get_luma(x[0], x[1], x[2]);
  store(luma, mad(x[2] - luma, 1 / (2 - 2 * BLUE), RANGE / 2),
        mad(x[0] - luma, 1 / (2 - 2 * RED), RANGE / 2), y);
}

void ycbcr_to_rgb(const T x[3], U y[3]) {
  Real blue = (x[1] - RANGE / 2) * (2 - 2 * BLUE);
  Real red = (x[2] - RANGE / 2) * (2 - 2 * RED);
  Real green = mad(-RED / GREEN, red, -BLUE / GREEN * blue);
  store(x[0] + red, x[0] + green, x[0] + blue, y);
}

void rgb_to_hsv(const T x[3], U y[3]) {
  Real r = x[0], g = x[1], b = x[2];
  Real value = larger(larger(x[0], x[1]), x[2]);
  Real chroma = value - smaller(smaller(x[0], x[1]), x[2]);
  Real sixths = value == r   ? g - b + (g < b ? 6 * chroma : 0)
                : value == g ? b - r + 2 * chroma
                             : r - g + 4 * chroma;
  Real hue = chroma > 0 ? sixths / (6 * chroma) * RANGE : 0;
  /* What would round to a whole turn is red again. */
  store(hue < RANGE - (Real)IS_INTEGER(T) / 2 ? hue : 0,
        value > 0 ? chroma / value * WHITE : 0, value, y);
}

/* A channel is full within a sixth of a turn from its own hue, and has lost the
   whole chroma from a third of a turn on. */
INLINE Real get_channel(int own, Real sixths, Real value, Real chroma) {
  Real distance = MATH(fabs, sixths - own);
  Real loss = (distance < 3 ? distance : 6 - distance) - 1;
  return mad(loss < 0 ? 0 : loss > 1 ? 1 : loss, -chroma, value);
}

void hsv_to_rgb(const T x[3], U y[3]) {
  Real turns = x[0] / RANGE, sixths = 6 * (turns - MATH(floor, turns));
  Real value = x[2], chroma = value * x[1] / WHITE;
  store(get_channel(0, sixths, value, chroma),
        get_channel(2, sixths, value, chroma),
        get_channel(4, sixths, value, chroma), y);
}
