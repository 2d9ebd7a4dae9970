// Takes an integration point between its stored history and its law. Both back ends use this for every law.
#pragma once
#include "law/elasticity.cuh"

// A material as the host prepares it.
template <typename Law> struct Material {
    Traits traits;
    Law law;
};

// The committed history of consecutive points; see `History` in `src/model/history.rs`.
struct History {
    double *stress, *plastic, *internal;
    // The numbers that `internal` has for each point.
    Count internal_width;
};

// sqrt(2/3 e:e) of the deviator e of `strain`.
INLINE double equivalent_strain(const Voigt &strain) {
    double mean = (strain[0] + strain[1] + strain[2]) / 3.0, square = 0.0;
    EACH(i, 3) square += (strain[i] - mean) * (strain[i] - mean) + 0.5 * strain[i + 3] * strain[i + 3];
    return sqrt(square * (2.0 / 3.0));
}

// One point of a history, in a model whose tensors have WIDTH components.
template <typename Law, int WIDTH> struct MaterialPoint {
    using State = typename Law::State;
    static constexpr int STATE_SIZE = sizeof(State) / sizeof(double), PLASTIC_WIDTH = WIDTH + 3;

    const Material<Law> &material;
    double *stress, *plastic, *internal;
    Point<State> point = {};
    Voigt plastic_strain = {};

    INLINE MaterialPoint(const Material<Law> &material, const History &history, Count index, double height)
        : material(material), stress(history.stress + index * WIDTH), plastic(history.plastic + index * PLASTIC_WIDTH),
          internal(history.internal + index * history.internal_width) {
        EACH(k, WIDTH) point.stress[k] = stress[k];
        if (material.traits.hardens) point.equivalent_plastic_strain = plastic[WIDTH];
        if constexpr (STATE_SIZE > 0) memcpy(&point.state, internal, sizeof(State));
        point.height = height;
    }

    // Unless it `may_yield`, the point responds with its elasticity at the start of the step.
    // A failed return leaves a stress that is not a number, so the residual shows it at no further cost.
    INLINE Mode integrate(const Voigt &strain, bool may_yield, Stiffness *tangent = nullptr) {
        if (!may_yield) {
            point.stress = material.law.elasticity(point).trial(point.stress, strain);
            return ELASTIC;
        }
        Mode mode = material.law.integrate(point, strain, plastic_strain, tangent);
        if (mode == FAILED)
            EACH(k, 6) point.stress[k] = nan("");
        return mode;
    }

    // The consistent tangent. Where the point yields, the share `blend` of the elastic stiffness is mixed in.
    INLINE Stiffness tangent(const Voigt &strain, bool may_yield, double blend) {
        Elasticity elasticity = material.law.elasticity(point);
        Stiffness tangent = elasticity.stiffness();
        if (!may_yield || integrate(strain, true, &tangent) == ELASTIC) return tangent;
        Stiffness elastic = elasticity.stiffness();
        EACH(i, 6)
            EACH(j, 6) tangent[i][j] = (1.0 - blend) * tangent[i][j] + blend * elastic[i][j];
        return tangent;
    }

    // Makes the end of the increment history.
    INLINE Mode commit(const Voigt &strain) {
        Mode mode = integrate(strain, true);
        store();
        EACH(k, WIDTH) plastic[k] += plastic_strain[k];
        plastic[WIDTH] += plastic[WIDTH + 1] = equivalent_strain(plastic_strain);
        plastic[WIDTH + 2] = mode;
        return mode;
    }

    INLINE Mode initialize() {
        Mode mode = material.law.initialize(point);
        store();
        return mode;
    }

  private:
    INLINE void store() {
        EACH(k, WIDTH) stress[k] = point.stress[k];
        if constexpr (STATE_SIZE > 0) memcpy(internal, &point.state, sizeof(State));
    }
};
