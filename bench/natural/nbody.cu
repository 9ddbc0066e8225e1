// A thread takes one body, and the others pass through shared memory. The
// grid's y shares them out, so that there are enough threads.

#include "../suite/kernels.cuh"

KERNEL pull(const float4 *__restrict__ bodies, float *accelerations) {
  __shared__ float4 others[kThreads];
  int i = blockIdx.x * kThreads + threadIdx.x;
  float4 me = bodies[i];
  float ax = 0, ay = 0, az = 0;
  for (int first = blockIdx.y * kThreads; first < N;
       first += gridDim.y * kThreads) {
    __syncthreads();
    others[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (int j = 0; j < kThreads; ++j) {
      float4 other = others[j];
      float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
      float square = 0.01f + dx * dx + dy * dy + dz * dz;
      float r = IS_EXACT ? 1 / sqrtf(square) : rsqrtf(square);
      float scale = other.w * r * r * r;
      ax += scale * dx;
      ay += scale * dy;
      az += scale * dz;
    }
  }
  atomicAdd(accelerations + 3 * i, ax);
  atomicAdd(accelerations + 3 * i + 1, ay);
  atomicAdd(accelerations + 3 * i + 2, az);
}
