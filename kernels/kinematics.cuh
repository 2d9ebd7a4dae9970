// Strains from displacements, and forces from stresses. Twin of `src/element/kinematics.rs`.
//
// The host defines the element: DIM, NODES, CORNERS, POINTS, MODES, LIMITED and AXISYMMETRIC.
#pragma once
#include "block.cuh"

constexpr int COMPONENTS = 2 * DIM;
// Plane strain keeps its zz strain at zero.
constexpr int NORMALS = DIM == 2 && !AXISYMMETRIC ? 2 : 3;

// Shape functions at the integration points. The point comes last, so that neighbouring threads read neighbours.
template <int COUNT> struct Table {
    double values[COUNT][POINTS];
    double gradients[COUNT][DIM][POINTS];
};

struct Element {
    double weights[POINTS];
    // 1, ξ, η, ζ.
    double modes[4][POINTS];
    Table<NODES> table;
    Table<CORNERS> corner_table;
};

// A shape function at an integration point.
struct Gradient {
    Vec3 spatial;
    double hoop;

    INLINE Voigt strain(Vec3 u) const {
        Vec3 g = spatial;
        if (DIM == 2) return {g[0] * u[0], g[1] * u[1], AXISYMMETRIC ? hoop * u[0] : 0.0, g[1] * u[0] + g[0] * u[1]};
        return {g[0] * u[0],
                g[1] * u[1],
                g[2] * u[2],
                g[1] * u[0] + g[0] * u[1],
                g[2] * u[1] + g[1] * u[2],
                g[2] * u[0] + g[0] * u[2]};
    }

    // Adds the transpose of `strain` to `force`.
    INLINE void add_force(const Voigt &stress, double (&force)[DIM]) const {
        constexpr int component[3][3] = {{0, 3, 5}, {3, 1, 4}, {5, 4, 2}};
        EACH(i, DIM)
            EACH(k, DIM) force[i] += spatial[k] * stress[component[i][k]];
        if (AXISYMMETRIC) force[0] += hoop * stress[2];
    }
};

// An integration point placed in a cell.
struct Placed {
    // The gradients of the reference coordinates.
    Array<Vec3, 3> inverse;
    Vec3 position;
    double weight;
    // One over the radius, if the model is axisymmetric.
    double curvature;
    Voigt strain;
};

INLINE Placed place(const Element &element, int q, const unsigned *nodes, const double *coordinates,
                    const double *displacements) {
    Array<Vec3, 3> tangents = {}, moves = {};
    Placed placed = {};
    double outward = 0.0;
#pragma unroll 10
    for (int a = 0; a < NODES; a++) {
        EACH(i, DIM) {
            double x = coordinates[nodes[a] * DIM + i], u = displacements[nodes[a] * DIM + i];
            EACH(k, DIM) {
                tangents[k][i] += element.table.gradients[a][k][q] * x;
                moves[k][i] += element.table.gradients[a][k][q] * u;
            }
            placed.position[i] += element.table.values[a][q] * x;
            if (i == 0) outward += element.table.values[a][q] * u;
        }
    }
    if (DIM == 2) tangents[2] = {0, 0, 1};
    double determinant = dot(tangents[0], cross(tangents[1], tangents[2])), scale = 1.0 / determinant;
    placed.weight = element.weights[q] * determinant * (AXISYMMETRIC ? 6.283185307179586 * placed.position[0] : 1.0);
    placed.curvature = AXISYMMETRIC ? 1.0 / placed.position[0] : 0.0;
    EACH(k, DIM) {
        placed.inverse[k] = scaled(cross(tangents[(k + 1) % 3], tangents[(k + 2) % 3]), scale);
        Voigt part = Gradient{placed.inverse[k], 0.0}.strain(moves[k]);
        EACH(c, COMPONENTS) placed.strain[c] += part[c];
    }
    placed.strain[2] += placed.curvature * outward;
    return placed;
}

INLINE double mean_normal(const Voigt &tensor) {
    return (tensor[0] + tensor[1] + (NORMALS == 3 ? tensor[2] : 0.0)) / NORMALS;
}

// B-bar: the projection of a mean normal component on the modes, in one cell.
struct Projection {
    static constexpr int SIZE = MODES > 0 ? MODES : 1;
    using Modal = Array<double, SIZE>;
    const Element &element;
    // The volume of each of the cell's points.
    const double *weights;
    Block<SIZE> gram_inverse;

    INLINE Projection(const Element &element, const double *weights) : element(element), weights(weights) {
        Block<SIZE> gram = {};
        for (int q = 0; q < POINTS; q++)
            EACH(m, MODES)
                EACH(n, MODES) gram[m][n] += weights[q] * element.modes[m][q] * element.modes[n][q];
        gram_inverse = inverse<SIZE>(gram);
    }

    // `mean_at` gives the mean normal component at each point.
    template <typename F> INLINE Modal fit(F mean_at) const {
        Modal moments = {}, coefficients = {};
        for (int q = 0; q < POINTS && MODES > 0; q++) {
            double amount = weights[q] * mean_at(q);
            EACH(m, MODES) moments[m] += element.modes[m][q] * amount;
        }
        EACH(m, MODES)
            EACH(n, MODES) coefficients[m] += gram_inverse[m][n] * moments[n];
        return coefficients;
    }

    INLINE Voigt apply(const Modal &coefficients, int q, Voigt tensor) const {
        if (MODES == 0) return tensor;
        double change = -mean_normal(tensor);
        EACH(m, MODES) change += coefficients[m] * element.modes[m][q];
        EACH(k, NORMALS) tensor[k] += change;
        return tensor;
    }
};
