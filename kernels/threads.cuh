// Indexing and sums across threads. Every kernel argument is eight bytes wide, as the host passes them.
#pragma once
#include "tensor.cuh"

using Index = unsigned;

#define KERNEL extern "C" __global__ void

INLINE Count thread_number() { return Count(blockIdx.x) * blockDim.x + threadIdx.x; }

// The sum over each group of `lanes` neighbouring threads, in all of them. The whole warp must call it.
template <typename T> INLINE T sum_over_lanes(T value, int lanes) {
    for (int offset = lanes / 2; offset > 0; offset /= 2) value += __shfl_xor_sync(~0u, value, offset);
    return value;
}

INLINE double max_over_lanes(double value, int lanes) {
    for (int offset = lanes / 2; offset > 0; offset /= 2) value = fmax(value, __shfl_xor_sync(~0u, value, offset));
    return value;
}

// Splits the threads into groups of `lanes`, a power of two up to 32, with one item for each group,
// from the `first` on.
struct Group {
    Count item;
    int lane;
    INLINE Group(int lanes, Count first = 0)
        : item(first + (thread_number() >> (__ffs(lanes) - 1))), lane(threadIdx.x & (lanes - 1)) {}
};
