// A thread keeps the statistics of four pixels through all frames. The mask's
// bytes are 0 or 255, so erosion and dilation are operations on whole words.

#include "../suite/kernels.cuh"

KERNEL learn(const unsigned *__restrict__ film, unsigned *__restrict__ masks) {
  float means[4] = {}, variances[4] = {20, 20, 20, 20};
#pragma unroll 8
  for (int frame = 0; frame < FRAMES; ++frame) {
    int i = frame * (H * W / 4) + blockIdx.x * kThreads + threadIdx.x;
    unsigned pixels = film[i], mask = 0;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      float d = (pixels >> 8 * j & 255) - means[j];
      if (d * d > 4 * variances[j])
        mask |= 255u << 8 * j;
      means[j] += 0.05f * d;
      variances[j] += 0.05f * (d * d - variances[j]);
    }
    masks[i] = mask;
  }
}

/// A thread takes four rows of 16 pixels, in workgroups of 128. The grid's y is
/// the frame.
template <typename Combine>
__device__ inline void filter(const unsigned char *__restrict__ in,
                              unsigned char *__restrict__ out,
                              Combine combine) {
  int patch = blockIdx.x * 128 + threadIdx.x;
  int x = patch % (W / 16) * 16, y = patch / (W / 16) * 4;
  if (y >= H)
    return;
  unsigned across[6][4];
#pragma unroll
  for (int r = 0; r < 6; ++r) {
    const unsigned char *row =
        in + (blockIdx.y * H + clampTo(H, y + r - 1)) * W;
    uint4 own = *reinterpret_cast<const uint4 *>(row + x);
    unsigned before = row[max(x - 1, 0)], after = row[min(x + 16, W - 1)];
    unsigned words[6] = {before << 24, own.x, own.y, own.z, own.w, after};
#pragma unroll
    for (int j = 0; j < 4; ++j)
      across[r][j] = combine(words[j + 1] << 8 | words[j] >> 24, words[j + 1],
                             words[j + 1] >> 8 | words[j + 2] << 24);
  }
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    unsigned words[4];
#pragma unroll
    for (int j = 0; j < 4; ++j)
      words[j] = combine(across[r][j], across[r + 1][j], across[r + 2][j]);
    *reinterpret_cast<uint4 *>(out + (blockIdx.y * H + y + r) * W + x) =
        make_uint4(words[0], words[1], words[2], words[3]);
  }
}

KERNEL erode(const unsigned char *__restrict__ in,
             unsigned char *__restrict__ out) {
  filter(in, out, [](unsigned a, unsigned b, unsigned c) { return a & b & c; });
}

KERNEL dilate(const unsigned char *__restrict__ in,
              unsigned char *__restrict__ out) {
  filter(in, out, [](unsigned a, unsigned b, unsigned c) { return a | b | c; });
}
