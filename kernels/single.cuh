// Block matrices in single precision, for the multigrid cycle. Part of `matrix.cu`.
//
// The values lie in planes of four floats an entry, and for 3 by 3 blocks a last plane of one,
// so that a thread reads a whole block in wide loads and a warp reads runs of memory.

struct Single {
    Count rows, entries, lanes;
    const Index *offsets, *columns;
    float *values;
};

using Rounded = Array<float, DIM * DIM>;
using Part = Array<float, DIM>;

INLINE Rounded load_block(const float *values, Count entries, Index entry) {
    Rounded block;
    EACH(plane, DIM * DIM / 4) {
        float4 four = __ldg(reinterpret_cast<const float4 *>(values) + plane * entries + entry);
        block[4 * plane] = four.x, block[4 * plane + 1] = four.y, block[4 * plane + 2] = four.z, block[4 * plane + 3] = four.w;
    }
    if (DIM == 3) block[DIM * DIM - 1] = __ldg(values + 8 * entries + entry);
    return block;
}

INLINE void store_block(float *values, Count entries, Count entry, const Block<DIM> &block, double scale) {
    auto at = [&](int k) { return float(scale * block[k / DIM][k % DIM]); };
    EACH(plane, DIM * DIM / 4) {
        float4 four = {at(4 * plane), at(4 * plane + 1), at(4 * plane + 2), at(4 * plane + 3)};
        reinterpret_cast<float4 *>(values)[plane * entries + entry] = four;
    }
    if (DIM == 3) values[8 * entries + entry] = at(DIM * DIM - 1);
}

KERNEL round_blocks(Count entries, const Block<DIM> *__restrict__ blocks, double scale, float *__restrict__ values) {
    Count entry = thread_number();
    if (entry < entries) store_block(values, entries, entry, Block<DIM>(blocks[entry]), scale);
}

KERNEL invert_diagonal(double scale, float *values, const Matrix matrix) {
    Count row = thread_number();
    if (row >= matrix.rows) return;
    Index entry = matrix.find(row, row);
    Block<DIM> diagonal = entry < matrix.offsets[row + 1] ? matrix.values[entry] : Block<DIM>{};
    store_block(values, matrix.rows, row, inverse<DIM>(diagonal), scale);
}

// The group's row times `x`, in all its threads.
INLINE Part row_product(const Single &matrix, const Group &group, const float *__restrict__ x) {
    constexpr int DEPTH = 2;
    Part sum = {};
    if (group.item < matrix.rows) {
        Index end = matrix.offsets[group.item + 1], lanes = matrix.lanes;
        for (Index start = matrix.offsets[group.item] + group.lane; start < end; start += DEPTH * lanes) {
            Index columns[DEPTH];
            Rounded blocks[DEPTH];
            EACH(u, DEPTH) {
                Index entry = start + u * lanes;
                columns[u] = entry < end ? __ldg(matrix.columns + entry) : 0;
                blocks[u] = entry < end ? load_block(matrix.values, matrix.entries, entry) : Rounded{};
            }
            EACH(u, DEPTH) EACH(j, DIM) {
                float factor = x[columns[u] * DIM + j];
                EACH(i, DIM) sum[i] += blocks[u][j * DIM + i] * factor;
            }
        }
    }
    EACH(i, DIM) sum[i] = sum_over_lanes(sum[i], matrix.lanes);
    return sum;
}

// `y = onto + factor M x`, where `onto` may be null or `y` itself.
KERNEL apply(double factor, const float *x, const float *onto, float *y, const Single matrix) {
    Group group(matrix.lanes);
    bool writes = group.item < matrix.rows && group.lane == 0;
    Part base = {};
    if (writes && onto) EACH(i, DIM) base[i] = onto[group.item * DIM + i];
    Part product = row_product(matrix, group, x);
    if (writes) EACH(i, DIM) y[group.item * DIM + i] = base[i] + float(factor) * product[i];
}

// `previous = x + momentum (x - previous) + weight D⁻¹ (b - A x)`.
KERNEL relax(double momentum, double weight, Count from_zero, const float *__restrict__ inverses,
             const float *__restrict__ b, const float *__restrict__ x, float *__restrict__ previous, const Single matrix) {
    Group group(matrix.lanes);
    Part product = row_product(matrix, group, x);
    if (group.item >= matrix.rows || group.lane > 0) return;
    Rounded inverse = load_block(inverses, matrix.rows, group.item);
    Count first = group.item * DIM;
    Part next;
    EACH(i, DIM) {
        float correction = 0.0f, before = from_zero ? 0.0f : previous[first + i];
        EACH(j, DIM) correction += inverse[j * DIM + i] * (b[first + j] - product[j]);
        next[i] = x[first + i] + float(momentum) * (x[first + i] - before) + float(weight) * correction;
    }
    EACH(i, DIM) previous[first + i] = next[i];
}
