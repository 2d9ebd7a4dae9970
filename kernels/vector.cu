// Vector updates and sums. Each block leaves one partial sum.
// The host adds those in order, or `add_parts` does for NCCL.
#include "threads.cuh"

constexpr int THREADS = 256;
constexpr int MAX_TERMS = 32;

struct Terms {
    struct {
        double factor;
        const double *x;
    } term[MAX_TERMS];
};

INLINE void store_block_sum(double value, double *sum) {
    __shared__ double of_warp[THREADS / 32];
    value = sum_over_lanes(value, 32);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
        EACH(warp, THREADS / 32 - 1) value += of_warp[warp + 1];
        *sum = value;
    }
}

KERNEL axpby(Count len, double *y, double beta, Count count, const __grid_constant__ Terms terms) {
    Count i = thread_number();
    if (i >= len) return;
    double sum = beta == 0.0 ? 0.0 : beta * y[i];
#pragma unroll 4
    for (int k = 0; k < count; k++) sum += terms.term[k].factor * terms.term[k].x[i];
    y[i] = sum;
}

// `less` may be null.
KERNEL weigh(Count len, double *y, double beta, const double *weights, const double *x, const double *less) {
    Count i = thread_number();
    if (i < len) y[i] = (beta == 0.0 ? 0.0 : beta * y[i]) + weights[i] * (x[i] - (less ? less[i] : 0.0));
}

// The blocks of one term are `parts` in a row.
KERNEL dots(Count len, const double *right, Count parts, double *sums, const __grid_constant__ Terms terms) {
    const double *left = terms.term[blockIdx.x / int(parts)].x;
    double sum = 0.0;
#pragma unroll 8
    for (Count i = blockIdx.x % int(parts) * THREADS + threadIdx.x; i < len; i += parts * THREADS)
        sum += left[i] * right[i];
    store_block_sum(sum, &sums[blockIdx.x]);
}

KERNEL cg_update(Count len, double *__restrict__ x, double *__restrict__ r, double alpha, const double *__restrict__ p,
                 const double *__restrict__ q, double *sums) {
    double sum = 0.0;
#pragma unroll 4
    for (Count i = thread_number(); i < len; i += gridDim.x * THREADS) {
        double residual = r[i] - alpha * q[i];
        x[i] += alpha * p[i];
        r[i] = residual;
        sum += residual * residual;
    }
    store_block_sum(sum, &sums[blockIdx.x]);
}

constexpr int MAX_PRODUCTS = 8;

// Each has no `weights`, or both factors are multiplied by them.
struct Products {
    struct {
        const double *x, *y, *weights;
    } product[MAX_PRODUCTS];
};

// The blocks of one product are `parts` in a row.
KERNEL weighted_dots(Count len, Count parts, double *sums, const __grid_constant__ Products products) {
    auto [x, y, weights] = products.product[blockIdx.x / int(parts)];
    double sum = 0.0;
#pragma unroll 4
    for (Count i = blockIdx.x % int(parts) * THREADS + threadIdx.x; i < len; i += parts * THREADS) {
        double weight = weights ? weights[i] : 1.0;
        sum += (weight * x[i]) * (weight * y[i]);
    }
    store_block_sum(sum, &sums[blockIdx.x]);
}

// Finds the largest sum of squares that the columns from `first` to `end` have in any row of `size` entries.
KERNEL largest_square(Count nodes, Count size, Count first, Count end, const double *x, double *squares) {
    __shared__ double of_thread[THREADS];
    double largest = 0.0;
    for (Count node = thread_number(); node < nodes; node += gridDim.x * THREADS) {
        double square = 0.0;
        for (Count i = node * size + first; i < node * size + end; i++) square += x[i] * x[i];
        largest = fmax(largest, square);
    }
    of_thread[threadIdx.x] = largest;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int other = 1; other < THREADS; other++) largest = fmax(largest, of_thread[other]);
        squares[blockIdx.x] = largest;
    }
}

KERNEL gather(Count len, const double *x, const Index *indices, double *y) {
    Count i = thread_number();
    if (i < len) y[i] = x[indices[i]];
}

// Adds `x` to some `rows` of `y`, which have `width` entries each.
KERNEL scatter(Count len, Count width, const double *x, const Index *rows, double *y) {
    Count i = thread_number();
    if (i < len) y[rows[i / width] * width + i % width] += x[i];
}

// Copies the `rows` of `x` that other ranks need. Each has `width` words.
KERNEL pack_rows(Count len, Count width, const Index *rows, const unsigned *x, unsigned *packed) {
    Count i = thread_number();
    if (i < len) packed[i] = x[rows[i / width] * width + i % width];
}

// Adds the partial sums on the device, for NCCL to add over the ranks. A block has the `parts` of one sum.
KERNEL add_parts(Count parts, const double *partial, double *sums) {
    double sum = 0.0;
    for (Count i = threadIdx.x; i < parts; i += THREADS) sum += partial[blockIdx.x * parts + i];
    store_block_sum(sum, &sums[blockIdx.x]);
}

KERNEL narrow(Count len, const double *x, double scale, float *y) {
    Count i = thread_number();
    if (i < len) y[i] = float(x[i] * scale);
}

KERNEL widen(Count len, const float *x, double scale, double *y) {
    Count i = thread_number();
    if (i < len) y[i] = x[i] * scale;
}
