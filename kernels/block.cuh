// Arithmetic on the small blocks of a matrix. Twin of `src/sparse/block.rs`.
#pragma once
#include "tensor.cuh"

// `block[column][row]`.
template <int N> using Block = Array<Array<double, N>, N>;

constexpr double SINGULAR = 1e-12;

// `sum += factor * left * right`.
template <int N> INLINE void multiply_add(Block<N> &sum, double factor, const Block<N> &left, const Block<N> &right) {
    EACH(j, N)
        EACH(k, N)
            EACH(i, N) sum[j][i] += factor * left[k][i] * right[j][k];
}

// An unknown without a positive pivot is left out: its row and column of the result are zero.
template <int N> INLINE Block<N> inverse(const Block<N> &block) {
    Block<N> a = block;
    EACH(k, N) {
        double scale = a[k][k] > SINGULAR * fabs(block[k][k]) ? 1.0 / a[k][k] : 0.0;
        Array<double, N> column = a[k];
        EACH(i, N) a[k][i] = i == k;
        EACH(j, N) {
            double factor = a[j][k] * scale;
            EACH(i, N) a[j][i] = i == k ? factor : a[j][i] - column[i] * factor;
        }
    }
    return a;
}
