// Stress update, internal force and commit, with a thread for each integration point.
// Twin of `src/backend/cpu/body.rs`.
#include "kinematics.cuh"
#include "material.cuh"
#include "threads.cuh"

constexpr int THREADS = 128;
constexpr int CELLS = THREADS / POINTS;
constexpr int PLASTIC_WIDTH = COMPONENTS + 3;

// The cells of one shape. Arrays over cells and points start at its first cell.
struct Cells {
    Count up;
    const Element *element;
    const Index *connectivity;
    const double *coordinates, *increment;
    const Material *materials;
    const Index *cell_materials;
    const unsigned char *active;
    unsigned char *yielding;
    double *stress, *plastic;
};

// A thread's integration point. Every thread of the block must make one, `live` or not.
struct Site {
    int q, first_thread;
    Count point;
    Placed placed;

    INLINE Site(const Cells &cells, Count cell, bool live)
        : q(threadIdx.x % POINTS), first_thread(min(threadIdx.x / POINTS, CELLS - 1) * POINTS),
          point(cell * POINTS + q), placed() {
        if (live)
            placed = place(*cells.element, q, cells.connectivity + cell * NODES, cells.coordinates, cells.increment);
        placed.strain = project(cells, placed.strain);
    }

    // Every thread of the block must call it.
    INLINE Voigt project(const Cells &cells, const Voigt &tensor) const {
        if (MODES == 0) return tensor;
        __shared__ double weights[THREADS], means[THREADS];
        __syncthreads();
        weights[threadIdx.x] = placed.weight, means[threadIdx.x] = mean_normal(tensor);
        __syncthreads();
        Projection projection(*cells.element, weights + first_thread);
        return projection.apply(projection.fit([&](int other) { return means[first_thread + other]; }), q, tensor);
    }

    INLINE Update update(const Cells &cells, Count cell, bool may_yield) const {
        const Material &material = cells.materials[cells.cell_materials[cell]];
        Point old = {};
        EACH(k, COMPONENTS) old.stress[k] = cells.stress[point * COMPONENTS + k];
        if (material.hardening.count > 0)
            old.equivalent_plastic_strain = cells.plastic[point * PLASTIC_WIDTH + COMPONENTS];
        old.height = cells.up == 0 ? placed.position[0] : cells.up == 1 ? placed.position[1] : placed.position[2];
        return material.update(old, placed.strain, may_yield);
    }
};

// The place of this thread's cell among `count`, or -1.
INLINE Count cell_of_thread(Count count) {
    Count cell = Count(blockIdx.x) * CELLS + threadIdx.x / POINTS;
    return threadIdx.x < CELLS * POINTS && cell < count ? cell : -1;
}

KERNEL __launch_bounds__(THREADS, 4) cell_forces(Count count, Count may_yield, double *forces, const Cells cells) {
    // The force across each reference direction, and around the ring.
    __shared__ double fluxes[DIM][DIM][THREADS + 1], hoops[THREADS];
    __shared__ bool yields[THREADS];
    Count cell = cell_of_thread(count);
    bool live = cell >= 0 && cells.active[cell];
    Site site(cells, cell, live);
    Voigt stress = {};
    yields[threadIdx.x] = false;
    if (live) {
        Update update = site.update(cells, cell, may_yield);
        stress = update.stress, yields[threadIdx.x] = update.yields;
    }
    stress = site.project(cells, stress);
    EACH(k, DIM) {
        double flux[DIM] = {};
        Gradient{site.placed.inverse[k], 0.0}.add_force(stress, flux);
        EACH(i, DIM) fluxes[k][i][threadIdx.x] = site.placed.weight * flux[i];
    }
    hoops[threadIdx.x] = site.placed.weight * site.placed.curvature * stress[2];
    __syncthreads();

    if (cell >= 0 && site.q == 0) {
        bool any = false;
        for (int q = 0; q < POINTS; q++) any |= yields[threadIdx.x + q];
        cells.yielding[cell] = any;
    }
    Count first_cell = Count(blockIdx.x) * CELLS;
    const Table<NODES> &table = cells.element->table;
    for (int item = threadIdx.x; item < min(Count(CELLS), count - first_cell) * NODES * DIM; item += THREADS) {
        int first = item / (NODES * DIM) * POINTS, a = item / DIM % NODES, i = item % DIM;
        double sum = 0.0;
        for (int q = 0; q < POINTS; q++) {
            EACH(k, DIM) sum += fluxes[k][i][first + q] * table.gradients[a][k][q];
            if (AXISYMMETRIC && i == 0) sum += hoops[first + q] * table.values[a][q];
        }
        forces[first_cell * NODES * DIM + item] = sum;
    }
}

KERNEL __launch_bounds__(THREADS) commit(Count count, unsigned long long *yielded, const Cells cells) {
    Count cell = cell_of_thread(count);
    bool live = cell >= 0 && cells.active[cell], yields = false;
    Site site(cells, cell, live);
    double *stress = cells.stress + site.point * COMPONENTS, *plastic = cells.plastic + site.point * PLASTIC_WIDTH;
    if (live) {
        Update update = site.update(cells, cell, true);
        Voigt flow = update.plastic_strain();
        EACH(k, COMPONENTS) stress[k] = update.stress[k], plastic[k] += flow[k];
        plastic[COMPONENTS] += plastic[COMPONENTS + 1] = equivalent_strain(flow);
        plastic[COMPONENTS + 2] = update.mode();
        yields = update.yields;
    } else if (cell >= 0) {
        EACH(k, COMPONENTS) stress[k] = 0.0;
        EACH(k, PLASTIC_WIDTH) plastic[k] = 0.0;
    }
    int total = __syncthreads_count(yields);
    if (threadIdx.x == 0 && total > 0) atomicAdd(yielded, (unsigned long long)total);
}

#include "tangent.cuh"
