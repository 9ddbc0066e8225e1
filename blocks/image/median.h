/* Medians of windows, whose pixels lie row by row. */

#include "image.h"

/* Sorting networks, after Batcher. They have no loops, so that the compiler
   sees how short they are. `merge8(v, s)` sorts v[0], v[s], ... v[7 * s], given
   that each half of those is sorted. */
INLINE void order(T *v, int s) {
  T a = v[0], b = v[s];
  v[0] = smaller(a, b), v[s] = larger(a, b);
}
INLINE void merge4(T *v, int s) {
  order(v, 2 * s), order(v + s, 2 * s);
  order(v + s, s);
}
INLINE void merge8(T *v, int s) {
  merge4(v, 2 * s), merge4(v + s, 2 * s);
  order(v + s, s), order(v + 3 * s, s), order(v + 5 * s, s);
}
INLINE void merge16(T *v) {
  merge8(v, 2), merge8(v + 1, 2);
  order(v + 1, 1), order(v + 3, 1), order(v + 5, 1), order(v + 7, 1);
  order(v + 9, 1), order(v + 11, 1), order(v + 13, 1);
}
/* Sorts p[0], p[s], p[2 * s] and p[3 * s] into v. */
INLINE void sort4(const T *p, int s, T *v) {
  v[0] = p[0], v[1] = p[s], v[2] = p[2 * s], v[3] = p[3 * s];
  order(v, 1), order(v + 2, 1), merge4(v, 1);
}

INLINE T middle(T a, T b, T c) {
  return larger(smaller(a, b), smaller(larger(a, b), c));
}

INLINE T median3x3(const T *p) {
  T v[9] = {p[0], p[3], p[6], p[1], p[4], p[7], p[2], p[5], p[8]};
  /* Neighbouring pixels sort the same columns. */
  order(v, 1), order(v + 1, 1), order(v, 1);
  order(v + 3, 1), order(v + 4, 1), order(v + 3, 1);
  order(v + 6, 1), order(v + 7, 1), order(v + 6, 1);
  return middle(larger(larger(v[0], v[3]), v[6]), middle(v[1], v[4], v[7]),
                smaller(smaller(v[2], v[5]), v[8]));
}

/* What would stand at a[4] after merging a sorted `a` with four sorted `b`. */
INLINE T pick(const T *a, const T *b) {
  T x = smaller(smaller(a[4], larger(a[3], b[0])), larger(a[2], b[1]));
  return smaller(smaller(x, larger(a[1], b[2])), larger(a[0], b[3]));
}
/* The same for every other element of both. */
INLINE T pick_even(const T *a, const T *b) {
  return smaller(smaller(a[4], larger(a[2], b[0])), larger(a[0], b[2]));
}

/* Of five pixels in a line, moves to the end the one that the window of an even
   place does not share with that of the next odd place. */
INLINE void set_aside(T *v, int s, bool is_odd) {
  T a = v[0], b = v[2 * s], c = v[4 * s];
  v[0] = is_odd ? a : b, v[2 * s] = is_odd ? b : c, v[4 * s] = is_odd ? c : a;
}

/* The windows of 2 x 2 pixels have 4 x 4 in common, and each pixel starts by
   sorting those in the same way. A GPU's thread that takes all four then does
   that only once. */
INLINE T median5x5(const T *p, int y, int x) {
#define FIVE(step) step(0), step(1), step(2), step(3), step(4)
#define ROW(i) p[5 * i], p[5 * i + 1], p[5 * i + 2], p[5 * i + 3], p[5 * i + 4]
#define SET_ROW_ASIDE(j) set_aside(w + j, 5, y & 1)
#define SET_COLUMN_ASIDE(i) set_aside(w + 5 * i, 1, x & 1)
#define SORT_COLUMN(j) sort4(w + j, 5, core + 4 * j)
  T w[25] = {FIVE(ROW)}, core[20], *column = core + 16, row[4];
  FIVE(SET_ROW_ASIDE), FIVE(SET_COLUMN_ASIDE), FIVE(SORT_COLUMN);
  sort4(w + 20, 1, row);
  merge8(core, 1), merge8(core + 8, 1), merge16(core);
  /* With the column there are 20 pixels, and the middle six are candidates. */
  T six[6] = {pick_even(core + 3, column + 1), pick_even(core + 4, column),
              pick_even(core + 5, column + 1), pick_even(core + 6, column),
              pick_even(core + 7, column + 1), pick_even(core + 8, column)};
  order(six, 1), order(six + 2, 1), order(six + 4, 1);
  /* The row leaves two, and the corner decides. */
  return larger(pick(six, row), smaller(w[24], pick(six + 1, row)));
}

/* Any other window is searched bit by bit, through unsigned keys that are in
   the order of their pixels. */
typedef __typeof__(*_Generic((char (*)[sizeof(T)])0,
                       char (*)[1]: (uint8_t *)0,
                       char (*)[2]: (uint16_t *)0,
                       char (*)[4]: (uint32_t *)0,
                       default: (uint64_t *)0)) Key;
#define TOP ((Key)1 << (8 * sizeof(Key) - 1))

/* The bits in which a pixel and its key differ. */
INLINE Key get_flips(bool is_negative) {
  return !IS_SIGNED(T) ? 0 : !IS_INTEGER(T) && is_negative ? ~(Key)0 : TOP;
}
INLINE Key to_key(T pixel) {
  Key bits;
  __builtin_memcpy(&bits, &pixel, sizeof bits);
  return bits ^ get_flips(bits & TOP);
}
INLINE T from_key(Key key) {
  T pixel;
  key ^= get_flips(!(key & TOP));
  __builtin_memcpy(&pixel, &key, sizeof pixel);
  return pixel;
}

/* The greatest key that has no more than half of the `count` below it. */
INLINE T search_median(const T *p, int count) {
  Key key = 0;
  for (int bit = 0; bit < 8 * (int)sizeof(Key); bit++) {
    Key guess = key | TOP >> bit;
    int below = 0;
    for (int k = 0; k < count; k++)
      below += to_key(p[k]) < guess;
    key = below <= count / 2 ? guess : key;
  }
  return from_key(key);
}
