// kmeans: one launch a round. A thread finds the centres of four points by dot
// products. It then sums one feature into bins of its own, without atomics.

#include "../suite/kernels.cuh"

constexpr int kCentres = 32, kFeatures = 8, kBatch = 4;
static_assert(kCentres * kFeatures == kThreads);

struct Total {
  float sums[kFeatures], count;
};

/// The feature of a centre that belongs to this thread.
__device__ inline float getMean(const Total *totals) {
  const Total &total = totals[threadIdx.x / kFeatures];
  return total.sums[threadIdx.x % kFeatures] / fmaxf(total.count, 1);
}

KERNEL assign(int round, const float *start, const float *__restrict__ points,
              Total *totals) {
  __shared__ __align__(16) float centres[kCentres * kFeatures];
  __shared__ float biases[kCentres], bins[kCentres][kThreads];
  __shared__ int labels[kBatch * kThreads], counts[kCentres];
  int thread = threadIdx.x;
  centres[thread] =
      round == 0 ? start[thread] : getMean(totals + (round - 1) * kCentres);
  for (int k = 0; k < kCentres; ++k)
    bins[k][thread] = 0;
  __syncthreads();
  if (thread < kCentres) {
    float norm = 0;
    for (int d = 0; d < kFeatures; ++d)
      norm += centres[thread * kFeatures + d] * centres[thread * kFeatures + d];
    biases[thread] = -0.5f * norm;
    counts[thread] = 0;
  }

  for (int first = blockIdx.x * kBatch * kThreads; first < POINTS;
       first += gridDim.x * kBatch * kThreads) {
    const float *batch = points + first * kFeatures;
    __align__(16) float own[kBatch][kFeatures], centre[kFeatures];
    float scores[kBatch];
    int best[kBatch] = {};
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      copy4(own[i], batch + (i * kThreads + thread) * kFeatures);
      copy4(own[i] + 4, batch + (i * kThreads + thread) * kFeatures + 4);
      scores[i] = -INFINITY;
    }
    __syncthreads();
#pragma unroll 8
    for (int k = 0; k < kCentres; ++k) {
      copy4(centre, centres + k * kFeatures);
      copy4(centre + 4, centres + k * kFeatures + 4);
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        float score = biases[k];
#pragma unroll
        for (int d = 0; d < kFeatures; ++d)
          score += own[i][d] * centre[d];
        best[i] = score > scores[i] ? k : best[i];
        scores[i] = fmaxf(score, scores[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      labels[i * kThreads + thread] = best[i];
      atomicAdd(counts + best[i], 1);
    }
    __syncthreads();
#pragma unroll 16
    for (int i = thread; i < kBatch * kThreads * kFeatures; i += kThreads)
      bins[labels[i / kFeatures]][thread] += batch[i];
  }
  __syncthreads();

  int k = thread / kFeatures, d = thread % kFeatures;
  float sum = 0;
  // Each centre starts at another bank.
  for (int i = 0; i < kThreads; i += kFeatures)
    sum += bins[k][(i + k * kFeatures) % kThreads + d];
  Total &total = totals[round * kCentres + k];
  atomicAdd(total.sums + d, sum);
  if (d == 0)
    atomicAdd(&total.count, float(counts[k]));
}

KERNEL average(const Total *totals, float *centres) {
  centres[threadIdx.x] = getMean(totals);
}
