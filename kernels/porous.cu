// Assembles the matrices of pore water by colours. Twin of `src/backend/cpu/porous.rs`.
#include "kinematics.cuh"
#include "rows.cuh"

// An entry below this share of a cell's largest diagonal entry is the rounding of a zero.
constexpr double ROUNDING = 1e-11;

using Matrix = BlockRows<1>;

struct CellPores {
    Vec3 conductivity;
    double compliance;
};

// The cells of one block. Arrays over cells start at its first.
struct Ground {
    const Element *element;
    const Index *connectivity;
    const double *coordinates;
    const Index *row_of_node;
    const CellPores *pores;
    // The weight of each point's value in the one that is fitted at each corner.
    const Array<double, POINTS> *fit;
    Matrix matrices[4];

    INLINE Placed place_at(Count cell, int q) const {
        return place(*element, q, connectivity + cell * NODES, coordinates, coordinates);
    }

    INLINE Index row(Count cell, int corner) const { return row_of_node[connectivity[cell * NODES + corner]]; }
};

// A ghost's row has no entries.
INLINE void add(const Matrix &matrix, Index row, Index column, double value) {
    Index entry = matrix.find(row, column);
    if (entry < matrix.offsets[row + 1]) matrix.values[entry][0][0] += value;
}

template <int COUNT> INLINE Vec3 gradient_of(const Table<COUNT> &table, const Placed &placed, int a, int q) {
    Vec3 sum = {};
    EACH(k, DIM) sum = add_scaled(sum, table.gradients[a][k][q], placed.inverse[k]);
    return sum;
}

// A thread for each cell of `order`, which must share no node. The matrix is H.
KERNEL add_conductance(Count count, const Index *order, const Ground ground) {
    if (thread_number() >= count) return;
    Count cell = order[thread_number()];
    CellPores pores = ground.pores[cell];
    if (pores.compliance == 0.0) return;
    const Table<CORNERS> &table = ground.element->corner_table;
    Vec3 means[CORNERS] = {}, fitted[CORNERS][CORNERS] = {};
    double volumes[CORNERS] = {}, volume = 0.0;
    ROLLED for (int q = 0; q < POINTS; q++) {
        Placed placed = ground.place_at(cell, q);
        volume += placed.weight;
        ROLLED for (int a = 0; a < CORNERS; a++) {
            Vec3 gradient = gradient_of(table, placed, a, q);
            means[a] = add_scaled(means[a], placed.weight, gradient), volumes[a] += placed.weight * table.values[a][q];
            EACH(v, CORNERS) fitted[a][v] = add_scaled(fitted[a][v], ground.fit[v][q], gradient);
        }
    }
    ROLLED for (int a = 0; a < CORNERS; a++) {
        means[a] = scaled(means[a], 1.0 / volume);
        EACH(v, CORNERS) fitted[a][v] = add_scaled(fitted[a][v], -1.0, means[a]);
    }
    auto entry = [&](int a, int b) {
        double sum = 0.0;
        EACH(i, DIM) {
            double part = volume * means[a][i] * means[b][i];
            EACH(v, CORNERS) part += volumes[v] * fitted[a][v][i] * fitted[b][v][i];
            sum += pores.conductivity[i] * part;
        }
        return sum;
    };
    double least = 0.0;
    ROLLED for (int a = 0; a < CORNERS; a++) least = fmax(least, ROUNDING * entry(a, a));
    ROLLED for (int a = 0; a < CORNERS; a++) {
        double diagonal = 0.0;
        ROLLED for (int b = 0; b < CORNERS; b++) {
            double value = entry(max(a, b), min(a, b));
            if (b == a || fabs(value) <= least) continue;
            add(ground.matrices[0], ground.row(cell, a), ground.row(cell, b), value);
            diagonal -= value;
        }
        add(ground.matrices[0], ground.row(cell, a), ground.row(cell, a), diagonal);
    }
}

// A thread for each corner of each cell of `order`, which must share no node.
// The matrices are M, its unseen part, Q and Qᵀ.
KERNEL add_coupling(Count count, const Index *order, const Ground ground) {
    if (thread_number() >= count * CORNERS) return;
    Count cell = order[thread_number() / CORNERS];
    int corner = thread_number() % CORNERS;
    double compliance = ground.pores[cell].compliance, masses[CORNERS] = {}, unseen[CORNERS] = {}, weights[POINTS];
    if (compliance == 0.0) return;
    const Element &element = *ground.element;
    ROLLED for (int q = 0; q < POINTS; q++) weights[q] = ground.place_at(cell, q).weight;
    Projection projection(element, weights);
    auto modes = projection.fit([&](int q) { return element.corner_table.values[corner][q]; });
    Vec3 forces[NODES] = {};
    ROLLED for (int q = 0; q < POINTS; q++) {
        Placed placed = ground.place_at(cell, q);
        double value = element.corner_table.values[corner][q];
        double seen = projection.apply(modes, q, {value, value, value})[0], weight = placed.weight * seen;
        EACH(b, CORNERS) {
            double mass = placed.weight * compliance * element.corner_table.values[b][q];
            masses[b] += mass * value, unseen[b] += mass * (value - seen);
        }
        ROLLED for (int a = 0; a < NODES; a++) {
            forces[a] = add_scaled(forces[a], weight, gradient_of(element.table, placed, a, q));
            forces[a][0] += weight * element.table.values[a][q] * placed.curvature;
        }
    }
    Index own = ground.row(cell, corner);
    ROLLED for (int b = 0; b < CORNERS; b++) {
        add(ground.matrices[0], own, ground.row(cell, b), masses[b]);
        add(ground.matrices[1], own, ground.row(cell, b), unseen[b]);
    }
    ROLLED for (int k = 0; k < NODES * DIM; k++) {
        Index unknown = ground.connectivity[cell * NODES + k / DIM] * DIM + k % DIM;
        add(ground.matrices[2], unknown, own, forces[k / DIM][k % DIM]);
        add(ground.matrices[3], own, unknown, forces[k / DIM][k % DIM]);
    }
}
