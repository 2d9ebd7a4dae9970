// Adds element tangents to the matrix by colours, whatever the law. Twin of `src/backend/cpu/tangent.rs`.
//
// The law needs many registers and few threads, and the sums need the opposite. So `point_tangents` of `stress.cu`
// leaves each point's tangent and geometry in scratch, and `add_tangents`, launched once for each colour, builds on
// that.
#include "cells.cuh"

// Marks the owned nodes of cells whose tangent has changed since the last assembly.
KERNEL mark_dirty(Count count, Count owned, const Index *connectivity, const unsigned char *varying,
                  unsigned char *stale, unsigned char *dirty) {
    Count cell = thread_number();
    if (cell >= count) return;
    if (stale[cell] || varying[cell])
        EACH(a, NODES) {
            Index node = connectivity[cell * NODES + a];
            if (node < owned) dirty[node] = 1;
        }
    stale[cell] = varying[cell];
}

// A thread for each column of a cell's matrix.
constexpr int COLUMNS = NODES * DIM;
// Shared memory holds one cell of many points.
constexpr int ADDED_CELLS = POINTS > 9 ? 1 : THREADS / COLUMNS;

struct Space {
    const Index *row_of_node, *offsets;
    const unsigned short *slots;
    double *values;
};

struct Assembly {
    const Element *element;
    const Index *connectivity;
    const Array<Vec3, 3> *frames;
    const Index *frame_of_node;
    const unsigned char *dirty;
    // The second has no values unless the corners are assembled too.
    Space spaces[2];
};

constexpr Index CLEAN = ~0u;

struct Workspace {
    PointData data;
    double gradients[POINTS][NODES][DIM + AXISYMMETRIC];
    // Two rows of blocks, used in turn.
    double rows[2][COLUMNS * DIM];
    Index frames[NODES];
    // The matrix entry of each pair of nodes, in each space; CLEAN where the row is left alone.
    Index entries[NODES * NODES + CORNERS * CORNERS];

    INLINE Gradient gradient(int q, int a) const {
        const double *g = gradients[q][a];
        return {{g[0], g[1], DIM == 3 ? g[DIM - 1] : 0.0}, g[DIM + AXISYMMETRIC - 1]};
    }
};

// Every thread of the block must call it.
template <int COUNT>
INLINE void add_cell(const Assembly &assembly, const Table<COUNT> &table, double *values, Workspace &own,
                     const Index *entries, bool live) {
    int column = threadIdx.x % COLUMNS, b = column / DIM;
    __syncthreads();
    for (int item = column; live && item < POINTS * COUNT; item += COLUMNS) {
        int q = item % POINTS, a = item / POINTS;
        EACH(i, DIM) {
            double sum = 0.0;
            EACH(k, DIM) sum += table.gradients[a][k][q] * own.data.inverse[k][i][q];
            own.gradients[q][a][i] = sum;
        }
        if (AXISYMMETRIC) own.gradients[q][a][DIM + AXISYMMETRIC - 1] = table.values[a][q] * own.data.curvatures[q];
    }
    __syncthreads();

    live = live && b < COUNT;
    double forces[COUNT][DIM] = {};
    if (live) {
        Vec3 direction = assembly.frames[own.frames[b]][column % DIM];
        Projection projection(*assembly.element, own.data.weights);
        auto strain_modes = projection.fit([&](int q) { return mean_normal(own.gradient(q, b).strain(direction)); });
        // The change of the cell's relief.
        Limiter::Values relief = {};
        auto stress_at = [&](int q) {
            Voigt strain = projection.apply(strain_modes, q, own.gradient(q, b).strain(direction)), stress = {};
            if (LIMITED) strain = dilated(strain, relief[q]);
            EACH(i, COMPONENTS)
                EACH(k, COMPONENTS) stress[i] += own.data.tangent[i][k][q] * strain[k];
            return stress;
        };
#if LIMITED
        if (own.data.relief.compliance > 0.0) {
            auto slope = [&](int q) { return bulk_slope([&](int i, int k) { return own.data.tangent[i][k][q]; }); };
            EACH(q, POINTS) relief[q] = mean_normal(stress_at(q));
            ReliefTangent(own.data.relief, own.data.weights, slope, own.data.blend).apply(relief);
        }
#endif
        auto stress_modes = projection.fit([&](int q) { return mean_normal(stress_at(q)); });
        ROLLED for (int q = 0; q < POINTS; q++) {
            Voigt stress = projection.apply(stress_modes, q, stress_at(q));
            EACH(k, COMPONENTS) stress[k] *= own.data.weights[q];
            EACH(a, COUNT) own.gradient(q, a).add_force(stress, forces[a]);
        }
    }

    // The values change hands, so that neighbouring threads add to neighbouring places.
    EACH(a, COUNT) {
        if (live)
            EACH(i, DIM) {
                double value = forces[a][i];
                if (own.frames[a] != 0) {
                    value = 0.0;
                    EACH(k, DIM) value += assembly.frames[own.frames[a]][i][k] * forces[a][k];
                }
                own.rows[a % 2][column * DIM + i] = value;
            }
        __syncthreads();
        if (live)
            EACH(i, DIM) {
                int place = column + i * COUNT * DIM;
                Index entry = entries[a * COUNT + place / (DIM * DIM)];
                // The colours leave nothing to race with. An atomic sum only spares the wait for the old value.
                if (entry != CLEAN)
                    atomicAdd(values + Count(entry) * DIM * DIM + place % (DIM * DIM), own.rows[a % 2][place]);
            }
    }
}

template <int COUNT>
INLINE void find_entries(const Assembly &assembly, const Space &space, Count cell, Index *entries) {
    EACH(pass, (COUNT * COUNT + COLUMNS - 1) / COLUMNS) {
        int pair = min(pass * COLUMNS + int(threadIdx.x % COLUMNS), COUNT * COUNT - 1);
        Index node = __ldg(assembly.connectivity + cell * NODES + pair / COUNT);
        Index entry =
            __ldg(space.offsets + __ldg(space.row_of_node + node)) + __ldg(space.slots + cell * COUNT * COUNT + pair);
        bool is_own = pair == pass * COLUMNS + threadIdx.x % COLUMNS, is_dirty = __ldg(assembly.dirty + node);
        if (is_own) entries[pair] = is_dirty ? entry : CLEAN;
    }
}

// The cells of `order` must share no node.
KERNEL __launch_bounds__(THREADS, NODES <= 10 ? 4 : 1)
    add_tangents(Count count, const Index *order, const unsigned char *needed, const PointData *scratch,
                 const Assembly assembly) {
    __shared__ Workspace workspaces[ADDED_CELLS];
    int local = threadIdx.x / COLUMNS, column = threadIdx.x % COLUMNS;
    Count place = Count(blockIdx.x) * ADDED_CELLS + local;
    bool live = local < ADDED_CELLS && place < count && needed[place];
    if (!__syncthreads_or(live)) return;
    Workspace &own = workspaces[live ? local : 0];
    Count cell = live ? order[place] : 0;
    bool has_corners = CORNERS < NODES && assembly.spaces[1].values;
    if (live) {
        constexpr int LENGTH = sizeof(PointData) / sizeof(double);
        const double *from = reinterpret_cast<const double *>(scratch + place);
#pragma unroll 8
        for (int k = column; k < LENGTH; k += COLUMNS) reinterpret_cast<double *>(&own.data)[k] = __ldg(from + k);
        if (column < NODES)
            own.frames[column] = __ldg(assembly.frame_of_node + __ldg(assembly.connectivity + cell * NODES + column));
        find_entries<NODES>(assembly, assembly.spaces[0], cell, own.entries);
        if (has_corners) find_entries<CORNERS>(assembly, assembly.spaces[1], cell, own.entries + NODES * NODES);
    }
    const Element &element = *assembly.element;
    add_cell<NODES>(assembly, element.table, assembly.spaces[0].values, own, own.entries, live);
    if (has_corners)
        add_cell<CORNERS>(assembly, element.corner_table, assembly.spaces[1].values, own, own.entries + NODES * NODES,
                          live);
}
