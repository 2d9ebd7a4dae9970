// The matrices of the multigrid cycle. Part of `matrix.cu`; twin of `src/backend/cpu/single.rs`.
//
// The values lie in planes of up to 16 bytes an entry, and for 3 by 3 blocks a last plane of one number,
// so that a thread reads a whole block in wide loads and a warp reads runs of memory.

struct Matrix32 {
    Count rows, entries;
    // The rows that this launch works on, and the threads for each.
    Count first, end, lanes;
    const Index *offsets, *columns;
    float *values;
    // If there are units, the values are `Packed`.
    float *units;
};

using Rounded = Array<float, DIM * DIM>;
using Part = Array<float, DIM>;

INLINE Rounded load_block(const float *values, Count entries, Index entry) {
    Rounded block;
    EACH(plane, DIM * DIM / 4) {
        float4 four = __ldg(reinterpret_cast<const float4 *>(values) + plane * entries + entry);
        block[4 * plane] = four.x, block[4 * plane + 1] = four.y, block[4 * plane + 2] = four.z,
                  block[4 * plane + 3] = four.w;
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

// A block in 16-bit multiples of its row's unit.
struct Packed {
    static constexpr int PAIRS = DIM * DIM / 2;
    struct alignas(4 * PAIRS) Pairs {
        int of[PAIRS];
    };
    Pairs pairs;
    short ninth;

    static INLINE short *ninths(const Matrix32 &matrix) {
        return reinterpret_cast<short *>(matrix.values + PAIRS * matrix.entries);
    }

    static INLINE Packed load(const Matrix32 &matrix, Index entry) {
        return {reinterpret_cast<const Pairs *>(matrix.values)[entry], DIM == 3 ? ninths(matrix)[entry] : short(0)};
    }

    static INLINE void store(const Matrix32 &matrix, Index entry, const Array<int, DIM * DIM> &block) {
        Pairs pairs;
        EACH(p, PAIRS) pairs.of[p] = (block[2 * p] & 0xffff) | unsigned(block[2 * p + 1]) << 16;
        reinterpret_cast<Pairs *>(matrix.values)[entry] = pairs;
        if (DIM == 3) ninths(matrix)[entry] = block[DIM * DIM - 1];
    }

    INLINE float operator[](int k) const {
        return k == 8 ? ninth : k % 2 == 0 ? short(pairs.of[k / 2 % PAIRS]) : pairs.of[k / 2 % PAIRS] >> 16;
    }
};

// The units in the largest entry of a row. The rest of the 16 bits is room for what the diagonal takes up.
constexpr double UNITS = 32000.0;

KERNEL pack_blocks(const Array<double, DIM * DIM> *__restrict__ blocks, double scale, const Matrix32 matrix) {
    Group group(matrix.lanes, matrix.first);
    bool live = group.item < matrix.end;
    Index first = live ? matrix.offsets[group.item] + group.lane : 0, end = live ? matrix.offsets[group.item + 1] : 0;
    double largest = 0.0;
    for (Index entry = first; entry < end; entry += matrix.lanes) {
        EACH(k, DIM * DIM) largest = fmax(largest, fabs(blocks[entry][k]));
    }
    largest = max_over_lanes(largest, matrix.lanes);
    if (live && group.lane == 0) matrix.units[group.item] = scale * largest / UNITS;

    double per_unit = largest > 0.0 ? UNITS / largest : 0.0;
    Rounded lost = {};
    Array<int, DIM * DIM> block, diagonal = {};
    Index diagonal_entry = end;
    for (Index entry = first; entry < end; entry += matrix.lanes) {
        EACH(k, DIM * DIM) {
            float value = blocks[entry][k] * per_unit, whole = rintf(value);
            block[k] = whole, lost[k] += value - whole;
        }
        if (matrix.columns[entry] == group.item) diagonal = block, diagonal_entry = entry;
        else Packed::store(matrix, entry, block);
    }
    EACH(k, DIM * DIM) {
        diagonal[k] = max(-32768, min(32767, diagonal[k] + int(rintf(sum_over_lanes(lost[k], matrix.lanes)))));
    }
    if (diagonal_entry < end) Packed::store(matrix, diagonal_entry, diagonal);
}

KERNEL invert_diagonal(double scale, float *values, const Matrix matrix) {
    Count row = thread_number();
    if (row >= matrix.rows) return;
    Index entry = matrix.find(row, row);
    Block<DIM> diagonal = entry < matrix.offsets[row + 1] ? matrix.values[entry] : Block<DIM>{};
    store_block(values, matrix.rows, row, inverse<DIM>(diagonal), scale);
}

// This thread's share of its group's row times `x`.
template <typename Load>
INLINE Part lane_product(const Matrix32 &matrix, const Group &group, const float *__restrict__ x, Load load) {
    // The loads that each thread has in flight.
    constexpr int DEPTH = 2;
    using Stored = decltype(load(0));
    Part sum = {};
    Index end = matrix.offsets[group.item + 1], lanes = matrix.lanes;
    for (Index start = matrix.offsets[group.item] + group.lane; start < end; start += DEPTH * lanes) {
        Index columns[DEPTH];
        Stored blocks[DEPTH];
        EACH(u, DEPTH) {
            Index entry = start + u * lanes;
            columns[u] = entry < end ? __ldg(matrix.columns + entry) : 0;
            blocks[u] = entry < end ? load(entry) : Stored{};
        }
        EACH(u, DEPTH)
            EACH(j, DIM) {
                float factor = x[columns[u] * DIM + j];
                EACH(i, DIM) sum[i] += blocks[u][j * DIM + i] * factor;
            }
    }
    return sum;
}

// The group's row times `x`, in all its threads.
INLINE Part row_product(const Matrix32 &matrix, const Group &group, const float *__restrict__ x) {
    Part sum = {};
    if (group.item < matrix.end && matrix.units) {
        float unit = matrix.units[group.item];
        sum = lane_product(matrix, group, x, [&](Index entry) { return Packed::load(matrix, entry); });
        EACH(i, DIM) sum[i] *= unit;
    } else if (group.item < matrix.end) {
        auto load = [&](Index entry) { return load_block(matrix.values, matrix.entries, entry); };
        sum = lane_product(matrix, group, x, load);
    }
    EACH(i, DIM) sum[i] = sum_over_lanes(sum[i], matrix.lanes);
    return sum;
}

// `y = onto + factor M x`, where `onto` may be null or `y` itself.
KERNEL spmv32(double factor, const float *x, const float *onto, float *y, const Matrix32 matrix) {
    Group group(matrix.lanes, matrix.first);
    bool writes = group.item < matrix.end && group.lane == 0;
    Part base = {};
    if (writes && onto)
        EACH(i, DIM) base[i] = onto[group.item * DIM + i];
    Part product = row_product(matrix, group, x);
    if (writes)
        EACH(i, DIM) y[group.item * DIM + i] = base[i] + float(factor) * product[i];
}

// `previous = x + momentum (x - previous) + weight D⁻¹ (b - A x)`.
KERNEL relax(double momentum, double weight, Count from_zero, const float *__restrict__ inverses,
             const float *__restrict__ b, const float *__restrict__ x, float *__restrict__ previous,
             const Matrix32 matrix) {
    Group group(matrix.lanes, matrix.first);
    Part product = row_product(matrix, group, x);
    if (group.item >= matrix.end || group.lane > 0) return;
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
