// Stress update, internal force, tangent and commit for the cells of one law, with a thread for each integration point.
// The host includes the law before this, and compiles each PART by itself so that all are ready sooner.
// Twin of `src/backend/cpu/body.rs`.
#include "cells.cuh"
#include "law/point.cuh"

constexpr int CELLS = THREADS / POINTS;
// The least blocks on a multiprocessor, which cap the registers of the forces and of the tangents. Zero sets no cap.
#ifdef HAS_SUBSTEPS
constexpr int FORCE_BLOCKS = 2, TANGENT_BLOCKS = 3;
#else
constexpr int FORCE_BLOCKS = 4, TANGENT_BLOCKS = 0;
#endif

// The cells of one block. Arrays over cells and points start at its first cell.
struct BlockArrays {
    Count up, law;
    const Element *element;
    const Index *connectivity;
    const double *coordinates, *increment;
    // Each material takes `material_words` of them.
    const Count *materials;
    Count material_words;
    const Index *cell_materials;
    // For each cell, twice the number of its law, and one more if it is there.
    const unsigned char *roles;
    // Whether each cell's tangent is anything but its constant elastic one.
    unsigned char *varying;
    // What `relieve` last left of each cell.
    Relief *reliefs;
    History history;

    // The kernels of another law see to the cells that are not this one's own.
    INLINE bool is_own(Count cell) const { return cell >= 0 && roles[cell] / 2 == law; }
    INLINE bool is_live(Count cell) const { return cell >= 0 && roles[cell] == 2 * law + 1; }

    INLINE bool is_relieved(Count cell) const { return LIMITED && reliefs[cell].compliance > 0.0; }

    INLINE const Material<Law> &material(Count cell) const {
        return *reinterpret_cast<const Material<Law> *>(materials + cell_materials[cell] * material_words);
    }

    INLINE double height(Vec3 position) const { return up == 0 ? position[0] : up == 1 ? position[1] : position[2]; }
};

// A thread's integration point. Every thread of the block must make one, `live` or not.
struct Site {
    int q, first_thread;
    Count point;
    Placed placed;

    INLINE Site(const BlockArrays &cells, Count cell, bool live, bool may_yield)
        : q(threadIdx.x % POINTS), first_thread(min(threadIdx.x / POINTS, CELLS - 1) * POINTS),
          point(cell * POINTS + q), placed() {
        if (live)
            placed = place(*cells.element, q, cells.connectivity + cell * NODES, cells.coordinates, cells.increment);
        placed.strain = project(cells, placed.strain);
        if (live && may_yield && cells.is_relieved(cell))
            placed.strain = dilated(placed.strain, cells.reliefs[cell].strains[q]);
    }

    // Every thread of the block must call it.
    INLINE Voigt project(const BlockArrays &cells, const Voigt &tensor) const {
        if (MODES == 0) return tensor;
        __shared__ double weights[THREADS], means[THREADS];
        __syncthreads();
        weights[threadIdx.x] = placed.weight, means[threadIdx.x] = mean_normal(tensor);
        __syncthreads();
        Projection projection(*cells.element, weights + first_thread);
        return projection.apply(projection.fit([&](int other) { return means[first_thread + other]; }), q, tensor);
    }

    INLINE MaterialPoint<Law, COMPONENTS> load(const BlockArrays &cells, Count cell) const {
        return {cells.material(cell), cells.history, point, cells.height(placed.position)};
    }
};

// The place of this thread's cell among `count`, or -1.
INLINE Count cell_of_thread(Count count) {
    Count cell = Count(blockIdx.x) * CELLS + threadIdx.x / POINTS;
    return threadIdx.x < CELLS * POINTS && cell < count ? cell : -1;
}

#if PART == 4
// The limiter, with a thread for each cell. The kernels below add its relief to the strain where points may yield.
KERNEL __launch_bounds__(THREADS) relieve(Count count, const BlockArrays cells) {
    Count cell = thread_number();
    if (cell >= count || !cells.is_live(cell)) return;
    Voigt strains[POINTS];
    double volumes[POINTS], heights[POINTS];
    ROLLED for (int q = 0; q < POINTS; q++) {
        Placed placed = place(*cells.element, q, cells.connectivity + cell * NODES, cells.coordinates, cells.increment);
        strains[q] = placed.strain, volumes[q] = placed.weight, heights[q] = cells.height(placed.position);
    }
    relieve_cell(cells.material(cell), cells.history, cell * POINTS, volumes, heights, strains, cells.reliefs[cell]);
}
#endif

#if PART == 0
KERNEL __launch_bounds__(THREADS, FORCE_BLOCKS)
    cell_forces(Count count, Count may_yield, double *forces, const BlockArrays cells) {
    // The force across each reference direction, and around the ring.
    __shared__ double fluxes[DIM][DIM][THREADS + 1], hoops[THREADS];
    __shared__ bool varies[THREADS], is_own[THREADS];
    Count cell = cell_of_thread(count);
    bool live = cells.is_live(cell);
    varies[threadIdx.x] = false, is_own[threadIdx.x] = cells.is_own(cell);
    Site site(cells, cell, live, may_yield);
    Voigt stress = {};
    if (live) {
        auto own = site.load(cells, cell);
        Mode mode = own.integrate(site.placed.strain, may_yield);
        stress = own.point.stress;
        varies[threadIdx.x] = mode != ELASTIC || own.material.traits.stiffness_depends_on_stress ||
                              (may_yield && cells.is_relieved(cell));
    }
    stress = site.project(cells, stress);
    EACH(k, DIM) {
        double flux[DIM] = {};
        Gradient{site.placed.inverse[k], 0.0}.add_force(stress, flux);
        EACH(i, DIM) fluxes[k][i][threadIdx.x] = site.placed.weight * flux[i];
    }
    hoops[threadIdx.x] = site.placed.weight * site.placed.curvature * stress[2];
    __syncthreads();

    if (is_own[threadIdx.x] && site.q == 0) {
        bool any = false;
        for (int q = 0; q < POINTS; q++) any |= varies[threadIdx.x + q];
        cells.varying[cell] = any;
    }
    Count first_cell = Count(blockIdx.x) * CELLS;
    const Table<NODES> &table = cells.element->table;
    for (int item = threadIdx.x; item < min(Count(CELLS), count - first_cell) * NODES * DIM; item += THREADS) {
        int first = item / (NODES * DIM) * POINTS, a = item / DIM % NODES, i = item % DIM;
        if (!is_own[first]) continue;
        double sum = 0.0;
        for (int q = 0; q < POINTS; q++) {
            EACH(k, DIM) sum += fluxes[k][i][first + q] * table.gradients[a][k][q];
            if (AXISYMMETRIC && i == 0) sum += hoops[first + q] * table.values[a][q];
        }
        forces[first_cell * NODES * DIM + item] = sum;
    }
}
#endif

// `order` lists the cells. `needed` learns which of them add to a dirty row.
template <bool IS_DAMPED>
INLINE void tangents(Count count, const Index *order, bool may_yield, double blend, const unsigned char *dirty,
                     unsigned char *needed, PointData *scratch, double *last, const BlockArrays &cells) {
    Count place = cell_of_thread(count), cell = place >= 0 ? Count(order[place]) : -1;
    bool live = false;
    if (cells.is_live(cell))
        EACH(a, NODES) live |= dirty[cells.connectivity[cell * NODES + a]];
    Site site(cells, cell, live, may_yield);
    int q = site.q;
    if (cells.is_own(cell) && q == 0) needed[place] = live;
    if (!live) return;
    PointData &data = scratch[place];
    EACH(k, DIM)
        EACH(i, DIM) data.inverse[k][i][q] = site.placed.inverse[k][i];
    data.weights[q] = site.placed.weight, data.curvatures[q] = site.placed.curvature;
#if LIMITED
    if (q == 0) data.relief = may_yield ? cells.reliefs[cell] : Relief{}, data.blend = blend;
#endif
    auto own = site.load(cells, cell);
    may_yield = may_yield && cells.varying[cell];
    Stiffness tangent =
        IS_DAMPED ? own.damped_tangent(site.placed.strain, may_yield, blend, last + site.point * own.LAST_WIDTH)
                  : own.tangent(site.placed.strain, may_yield, blend);
    EACH(i, COMPONENTS)
        EACH(j, COMPONENTS) data.tangent[i][j][q] = tangent[i][j];
}

#if PART == 1
KERNEL __launch_bounds__(THREADS, TANGENT_BLOCKS)
    point_tangents(Count count, const Index *order, Count may_yield, double blend, const unsigned char *dirty,
                   unsigned char *needed, PointData *scratch, const BlockArrays cells) {
    tangents<false>(count, order, may_yield, blend, dirty, needed, scratch, nullptr, cells);
}
#endif

#if PART == 3
KERNEL __launch_bounds__(THREADS, TANGENT_BLOCKS)
    damped_tangents(Count count, const Index *order, Count may_yield, double blend, const unsigned char *dirty,
                    unsigned char *needed, PointData *scratch, double *last, const BlockArrays cells) {
    tangents<true>(count, order, may_yield, blend, dirty, needed, scratch, last, cells);
}
#endif

#if PART == 2
// `roots` gets the root of each point's frictional work, so that their norm sums it in a fixed order.
// A cell counts only if its first node is among the `owned` ones.
KERNEL __launch_bounds__(THREADS) commit(Count count, Count owned, Count is_sequel, unsigned long long *yielded,
                                         double *roots, const BlockArrays cells) {
    Count cell = cell_of_thread(count);
    bool live = cells.is_live(cell), yields = false;
    Site site(cells, cell, live, true);
    if (live) {
        auto own = site.load(cells, cell);
        bool counts = cells.connectivity[cell * NODES] < owned;
        yields = own.commit(site.placed.strain, is_sequel) != ELASTIC && counts;
        // The relief is plastic strain too. At the apex only its sum with the law's own is well defined.
        if (cells.is_relieved(cell))
            EACH(k, 3) own.plastic[k] -= cells.reliefs[cell].strains[site.q] / 3.0;
        roots[site.point] = counts ? sqrt(site.placed.weight * own.frictional_work()) : 0.0;
    } else if (cells.is_own(cell)) {
        roots[site.point] = 0.0;
        const History &history = cells.history;
        constexpr int PLASTIC_WIDTH = MaterialPoint<Law, COMPONENTS>::PLASTIC_WIDTH;
        EACH(k, COMPONENTS) history.stress[site.point * COMPONENTS + k] = 0.0;
        EACH(k, PLASTIC_WIDTH) history.plastic[site.point * PLASTIC_WIDTH + k] = 0.0;
        for (int k = 0; k < history.internal_width; k++)
            history.internal[site.point * history.internal_width + k] = 0.0;
    }
    int total = __syncthreads_count(yields);
    if (threadIdx.x == 0 && total > 0) atomicAdd(yielded, (unsigned long long)total);
}
#endif
