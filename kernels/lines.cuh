// Banded solves along lines of nodes, with a thread for each line. Part of `matrix.cu`; twin of
// `src/backend/cpu/lines.rs`.

// Each node has five factors: the two blocks of L to its left, the inverse of its pivot, and the two blocks of U to its
// right.
struct Lines {
    Count count, places;
    const Index *offsets, *nodes;
    float *factors, *solution;

    // Each of the five is laid out as a matrix in single precision is, from a multiple of four floats.
    INLINE float *band(int k) const { return factors + k * ((places * DIM * DIM + 3) / 4 * 4); }
};

struct Banded {
    Lines lines;
    Matrix matrix;
};

INLINE Block<DIM> less(Block<DIM> start, const Block<DIM> &left, const Block<DIM> &right) {
    multiply_add<DIM>(start, -1.0, left, right);
    return start;
}

KERNEL factor_lines(double scale, const Banded banded) {
    const Lines &lines = banded.lines;
    const Matrix &matrix = banded.matrix;
    Count line = thread_number();
    if (line >= lines.count) return;
    Count first = lines.offsets[line], end = lines.offsets[line + 1];
    // The pivot's inverse and the blocks of U, two nodes back and one node back.
    Array<Block<DIM>, 3> far = {}, near = {};
    for (Count place = first; place < end; place++) {
        Index row = lines.nodes[place];
        Block<DIM> entries[5] = {}, from_far = {}, from_near = {};
        EACH(band, 5) {
            Count other = place + band - 2;
            Index entry =
                other >= first && other < end ? matrix.find(row, lines.nodes[other]) : matrix.offsets[row + 1];
            if (entry < matrix.offsets[row + 1])
                EACH(j, DIM)
                    EACH(i, DIM) entries[band][j][i] = matrix.values[entry][j][i] / scale;
        }
        multiply_add<DIM>(from_far, 1.0, entries[0], far[0]);
        multiply_add<DIM>(from_near, 1.0, less(entries[1], from_far, far[1]), near[0]);
        Block<DIM> pivot = less(less(entries[2], from_far, far[2]), from_near, near[1]);
        far = near;
        near = {inverse<DIM>(pivot), less(entries[3], from_near, far[2]), entries[4]};
        store_block(lines.band(0), lines.places, place, from_far, 1.0);
        store_block(lines.band(1), lines.places, place, from_near, 1.0);
        EACH(k, 3) store_block(lines.band(2 + k), lines.places, place, near[k], 1.0);
    }
}

INLINE Part add(Part start, float sign, const Rounded &block, const Part &x) {
    EACH(j, DIM)
        EACH(i, DIM) start[i] += sign * block[j * DIM + i] * x[j];
    return start;
}

// Each sweep loads a few nodes' factors before it uses any, since one thread has nothing else to hide the wait.
KERNEL solve_lines(const Part *__restrict__ residual, const Lines lines) {
    constexpr int AHEAD = 4;
    Count line = thread_number();
    if (line >= lines.count) return;
    int first = lines.offsets[line], last = lines.offsets[line + 1] - 1;
    Part *solution = reinterpret_cast<Part *>(lines.solution), far = {}, near = {}, values[AHEAD];
    Rounded bands[AHEAD][3];
    for (int start = first; start <= last; start += AHEAD) {
        EACH(u, AHEAD) {
            int place = min(start + u, last);
            values[u] = residual[lines.nodes[place]];
            EACH(k, 2) bands[u][k] = load_block(lines.band(k), lines.places, place);
        }
        EACH(u, AHEAD)
            if (start + u <= last) {
                Part value = add(add(values[u], -1.0f, bands[u][0], far), -1.0f, bands[u][1], near);
                far = near, solution[lines.nodes[start + u]] = near = value;
            }
    }
    far = near = {};
    for (int start = last; start >= first; start -= AHEAD) {
        EACH(u, AHEAD) {
            int place = max(start - u, first);
            values[u] = solution[lines.nodes[place]];
            EACH(k, 3) bands[u][k] = load_block(lines.band(2 + k), lines.places, place);
        }
        EACH(u, AHEAD)
            if (start - u >= first) {
                Part value =
                    add({}, 1.0f, bands[u][0], add(add(values[u], -1.0f, bands[u][2], far), -1.0f, bands[u][1], near));
                far = near, solution[lines.nodes[start - u]] = near = value;
            }
    }
}

// `previous = x + momentum (x - previous) + weight solution`, where `x` may be null.
KERNEL relax_lines(Count len, double momentum, double weight, Count from_zero, const float *solution, const float *x,
                   float *previous) {
    Count i = thread_number();
    if (i >= len) return;
    float own = x ? x[i] : 0.0f, before = from_zero ? 0.0f : previous[i];
    previous[i] = own + float(momentum) * (own - before) + float(weight) * solution[i];
}
