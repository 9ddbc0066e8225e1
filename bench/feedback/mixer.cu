// The front of the FM receiver. A workgroup mixes 1,152 samples into shared
// memory, sorted by their phase of the decimation, and each of its 128 threads
// then filters one output.

extern "C" __global__ void mix(const float2 *__restrict__ x,
                               const float *__restrict__ weights,
                               float2 *__restrict__ y, int samples) {
  constexpr int kTaps = 128, kThreads = 128, kDown = 8;
  constexpr int kSpan = kThreads * kDown + kTaps;
  __shared__ float2 phases[kDown][kSpan / kDown + 1];
  __shared__ float h[kTaps];
  int thread = threadIdx.x, first = blockIdx.x * kThreads * kDown - kTaps;
  h[thread] = weights[thread];
  for (int i = thread; i < kSpan; i += kThreads) {
    int at = first + i;
    float2 v = at >= 0 && at < samples ? x[at] : float2{};
    float c, s;
    sincosf(int(at * STEP) * RADIANS, &s, &c);
    phases[i % kDown][i / kDown] = {v.x * c - v.y * s, v.x * s + v.y * c};
  }
  __syncthreads();
  float2 sum = {};
#pragma unroll
  for (int k = 0; k < kTaps; ++k) {
    float2 v = phases[(kTaps - k) % kDown][thread + (kTaps - k) / kDown];
    sum.x += h[k] * v.x;
    sum.y += h[k] * v.y;
  }
  if (int output = blockIdx.x * kThreads + thread; output < samples / kDown)
    y[output] = sum;
}
