// Block CSR matrices in double precision, with blocks of DIM rows.
#include "rows.cuh"

using Matrix = BlockRows<DIM>;

// A group of threads for each row, and a thread for each column of a block, so that a warp reads one run of memory.
KERNEL spmv(Count first_row, Count end_row, Count lanes, const double *__restrict__ x, double *__restrict__ y,
            const Matrix matrix) {
    // The loads that each thread has in flight.
    constexpr int DEPTH = 4;
    Group group(lanes, first_row);
    double sum[DIM] = {};
    if (group.item < end_row) {
        Index first = matrix.offsets[group.item];
        int count = (matrix.offsets[group.item + 1] - first) * DIM;
        const double *values = &matrix.values[first][0][0];
        const Index *columns = matrix.columns + first;
        for (int start = group.lane; start < count; start += DEPTH * int(lanes)) {
            Index places[DEPTH];
            double loaded[DEPTH][DIM];
            EACH(u, DEPTH) {
                int k = start + u * int(lanes);
                places[u] = k < count ? __ldg(columns + k / DIM) * DIM + k % DIM : 0;
                EACH(i, DIM) loaded[u][i] = k < count ? __ldg(values + k * DIM + i) : 0.0;
            }
            EACH(u, DEPTH) {
                double factor = x[places[u]];
                EACH(i, DIM) sum[i] += loaded[u][i] * factor;
            }
        }
    }
    EACH(i, DIM) sum[i] = sum_over_lanes(sum[i], lanes);
    if (group.item < end_row && group.lane == 0)
        EACH(i, DIM) y[group.item * DIM + i] = sum[i];
}

struct Factors {
    Matrix left, right, product;
};

// A group of threads for each entry of the product.
KERNEL spgemm(Count entries, Count lanes, const Factors factors) {
    const Matrix &left = factors.left, &right = factors.right, &product = factors.product;
    Group group(lanes);
    Block<DIM> sum = {};
    if (group.item < entries) {
        Index row = product.row_of(group.item), column = product.columns[group.item];
        for (Index entry = left.offsets[row] + group.lane; entry < left.offsets[row + 1]; entry += lanes) {
            Index middle = left.columns[entry], found = right.find(middle, column);
            if (found < right.offsets[middle + 1]) multiply_add<DIM>(sum, 1.0, left.values[entry], right.values[found]);
        }
    }
    EACH(j, DIM)
        EACH(i, DIM) sum[j][i] = sum_over_lanes(sum[j][i], lanes);
    if (group.item < entries && group.lane == 0) product.values[group.item] = sum;
}

// A group of eight threads for each row.
KERNEL mask(const double *keep, Block<DIM> *masked, const Matrix matrix) {
    Group group(8);
    if (group.item >= matrix.rows) return;
    for (Index entry = matrix.offsets[group.item] + group.lane; entry < matrix.offsets[group.item + 1]; entry += 8)
        EACH(j, DIM)
            EACH(i, DIM) {
                double factor = keep[group.item * DIM + i] * keep[Count(matrix.columns[entry]) * DIM + j];
                masked[entry][j][i] = factor * matrix.values[entry][j][i];
            }
}

// The scalar CSR form that cuSPARSE takes. A warp for each row.
KERNEL expand(int *offsets, int *columns, double *values, const Matrix matrix) {
    Group group(32);
    if (group.item >= matrix.rows) return;
    Index first = matrix.offsets[group.item], width = (matrix.offsets[group.item + 1] - first) * DIM;
    EACH(i, DIM) {
        Index start = first * DIM * DIM + i * width;
        if (group.lane == 0) offsets[group.item * DIM + i + 1] = start + width;
        for (Index k = group.lane; k < width; k += 32) {
            columns[start + k] = matrix.columns[first + k / DIM] * DIM + k % DIM;
            values[start + k] = matrix.values[first + k / DIM][k % DIM][i];
        }
    }
}

// A thread for each block of the dense matrix, which is stored by rows.
KERNEL densify(double scale, Block<DIM> *dense, const Matrix matrix) {
    Count place = thread_number();
    if (place >= matrix.rows * matrix.rows) return;
    Index row = place / matrix.rows, entry = matrix.find(row, place % matrix.rows);
    bool is_there = entry < matrix.offsets[row + 1];
    EACH(j, DIM)
        EACH(i, DIM) dense[place][j][i] = is_there ? scale * matrix.values[entry][j][i] : 0.0;
}

// One step of Gauss-Jordan inversion by blocks.
KERNEL eliminate(Count rows, Count pivot, const Block<DIM> *__restrict__ before, Block<DIM> *__restrict__ after) {
    int place = thread_number(), size = rows, row = place / size, column = place % size;
    if (row >= size) return;
    Block<DIM> inverted = inverse<DIM>(before[pivot * size + pivot]), factor = {};
    if (column == pivot) factor = inverted;
    else multiply_add<DIM>(factor, 1.0, inverted, before[pivot * size + column]);
    Block<DIM> result = column == pivot ? Block<DIM>{} : before[place];
    multiply_add<DIM>(result, -1.0, before[row * size + pivot], factor);
    after[place] = row == pivot ? factor : result;
}

// A warp for each row.
KERNEL gemv(Count rows, const double *__restrict__ dense, const float *__restrict__ x, float *__restrict__ y) {
    Group group(32);
    if (group.item >= rows) return;
    const double *values = dense + group.item * rows * DIM * DIM;
    double sum[DIM] = {};
#pragma unroll 4
    for (int k = group.lane; k < rows * DIM; k += 32)
        EACH(i, DIM) sum[i] += values[k * DIM + i] * x[k];
    EACH(i, DIM) sum[i] = sum_over_lanes(sum[i], 32);
    if (group.lane == 0)
        EACH(i, DIM) y[group.item * DIM + i] = sum[i];
}

#if DIM == 1
#include "flow.cuh"
#else
#include "single.cuh"
#include "lines.cuh"
#endif
