// Takes an integration point between its stored history and its law. Both back ends use this for every law.
#pragma once
#include "law/elasticity.cuh"
#include "law/limiter.cuh"
#include "law/pores.cuh"

// A material as the host prepares it.
template <typename Law> struct Material {
    Traits traits;
    Setting setting;
    Law law;
};

// The committed history of consecutive points; see `History` in `src/model/history.rs`.
struct History {
    double *stress, *plastic, *internal;
    // The numbers that `internal` has for each point. In undrained ground the last is the point's own pressure.
    Count internal_width;
};

// sqrt(2/3 e:e) of the deviator e of `strain`.
INLINE double equivalent_strain(const Voigt &strain) {
    double mean = (strain[0] + strain[1] + strain[2]) / 3.0, square = 0.0;
    EACH(i, 3) square += (strain[i] - mean) * (strain[i] - mean) + 0.5 * strain[i + 3] * strain[i + 3];
    return sqrt(square * (2.0 / 3.0));
}

// One point of a history, in a model whose tensors have WIDTH components. The history has the effective stress.
// Here the point's own pressure is added to that, except while the law has it.
template <typename Law, int WIDTH> struct MaterialPoint {
    using State = typename Law::State;
    static constexpr int STATE_SIZE = sizeof(State) / sizeof(double), PLASTIC_WIDTH = WIDTH + 3, LAST_WIDTH = WIDTH + 1;

    const Material<Law> &material;
    double *stress, *plastic, *internal;
    Point<State> point = {};
    Voigt plastic_strain = {};
    double pressure = 0.0;
    Count pressure_place;

    INLINE MaterialPoint(const Material<Law> &material, const History &history, Count index, double height)
        : material(material), stress(history.stress + index * WIDTH), plastic(history.plastic + index * PLASTIC_WIDTH),
          internal(history.internal + index * history.internal_width), pressure_place(history.internal_width - 1) {
        EACH(k, WIDTH) point.stress[k] = stress[k];
        if (material.traits.hardens) point.equivalent_plastic_strain = plastic[WIDTH];
        if constexpr (STATE_SIZE > 0) memcpy(&point.state, internal, sizeof(State));
        point.height = height;
        if (material.setting.pores == DRAINED) return;
        seal().press(point.stress, internal[pressure_place]);
        if (material.setting.pores == SEALED) pressure = internal[pressure_place];
    }

    INLINE Seal seal() const { return {material.law.elasticity(point), material.setting}; }

    // Unless it `may_yield`, the point responds with its elasticity at the start of the step.
    // A failed return leaves a stress that is not a number, so the residual shows it at no further cost.
    INLINE Mode integrate(Voigt strain, bool may_yield, Stiffness *tangent = nullptr) {
        if (!may_yield) {
            point.stress = material.law.elasticity(point).trial(point.stress, strain);
            return ELASTIC;
        }
        bool is_sealed = material.setting.pores == SEALED;
        Seal own;
        if (is_sealed) {
            own = seal();
            own.press(point.stress, -pressure);
            pressure -= own.modulus * own.split(strain);
        }
        Mode mode = material.law.integrate(point, strain, plastic_strain, tangent);
        if (is_sealed) {
            own.press(point.stress, pressure);
            if (tangent) own.wrap(*tangent, material.traits.has_symmetric_tangent);
        }
        if (mode == FAILED)
            EACH(k, 6) point.stress[k] = nan("");
        return mode;
    }

    // The consistent tangent. Where the point yields, the share `blend` of the elastic stiffness is mixed in.
    INLINE Stiffness tangent(const Voigt &strain, bool may_yield, double blend) {
        Elasticity elasticity = material.law.elasticity(point);
        Stiffness tangent = elasticity.stiffness();
        if (!may_yield || integrate(strain, true, &tangent) == ELASTIC) return tangent;
        return elasticity.mix(tangent, blend);
    }

    // The same, with more of the elastic stiffness where the last iterate foretold this one's stress badly.
    // `last` has that iterate's strain, then its further share, which is zero unless it yielded. Both are renewed.
    INLINE Stiffness damped_tangent(const Voigt &strain, bool may_yield, double blend, double *last) {
        const Point<State> start = point;
        const double start_pressure = pressure;
        Elasticity elasticity = material.law.elasticity(point);
        Stiffness tangent = elasticity.stiffness();
        Voigt before = {}, foretold = elasticity.trial(start.stress, strain), excess = foretold;
        double damping = last[WIDTH];
        EACH(k, WIDTH) before[k] = last[k], last[k] = may_yield ? strain[k] : 0.0;
        last[WIDTH] = 0.0;
        if (!may_yield) return tangent;
        // One call serves both iterates, so that a kernel holds the law once.
        ROLLED for (int is_last = damping > 0.0; is_last >= 0; is_last--) {
            point = start, pressure = start_pressure, tangent = elasticity.stiffness();
            Mode mode = integrate(is_last ? before : strain, true, &tangent);
            if (mode == ELASTIC && !is_last) return tangent;
            // Short of its strength a point has stiffness in every direction, and cannot overshoot far.
            if (mode == HARDENING && !is_last) return elasticity.mix(tangent, blend);
            if (!is_last) break;
            tangent = elasticity.mix(tangent, fmin(blend + damping, 1.0));
            foretold = point.stress;
            EACH(i, WIDTH)
                EACH(k, WIDTH) foretold[i] += tangent[i][k] * (strain[k] - before[k]);
        }
        Voigt flow = elasticity.plastic_strain(excess, point.stress);
        double gap = 0.0, energy = 0.0;
        EACH(k, WIDTH) {
            gap += (point.stress[k] - foretold[k]) * flow[k];
            energy += (excess[k] - point.stress[k]) * flow[k];
        }
        // A share that fell at once would let the point overshoot again.
        last[WIDTH] = fmin(fmax(energy > 0.0 ? gap / energy : 0.0, fmax(0.5 * damping, 1e-300)), 1.0);
        return elasticity.mix(tangent, fmin(blend + last[WIDTH], 1.0));
    }

    // Makes the end of the increment history. If it `is_sequel`, the record of the last step counts both as one.
    INLINE Mode commit(const Voigt &strain, bool is_sequel) {
        Mode mode = integrate(strain, true);
        store();
        double gain = equivalent_strain(plastic_strain);
        EACH(k, WIDTH) plastic[k] += plastic_strain[k];
        plastic[WIDTH] += gain;
        plastic[WIDTH + 1] = is_sequel ? plastic[WIDTH + 1] + gain : gain;
        if (is_sequel && mode == ELASTIC) mode = Mode(int(plastic[WIDTH + 2]));
        plastic[WIDTH + 2] = mode;
        return mode == HARDENING ? ELASTIC : mode;
    }

    // Measures the work of friction in the increment that was integrated: sin φ ‖σ‖ times the equivalent plastic
    // strain.
    INLINE double frictional_work() const {
        return material.traits.envelope.sin_friction * size_of(point.stress) * equivalent_strain(plastic_strain);
    }

    INLINE Mode initialize() {
        Mode mode = material.law.initialize(point);
        store();
        return mode;
    }

  private:
    INLINE void store() {
        if (material.setting.pores != DRAINED) {
            seal().press(point.stress, -pressure);
            internal[pressure_place] = pressure;
        }
        EACH(k, WIDTH) stress[k] = point.stress[k];
        if constexpr (STATE_SIZE > 0) memcpy(internal, &point.state, sizeof(State));
    }
};

// Finds the relief of a cell that has a limiter, and turns the strains of its points into their stresses under it.
// Returns how many points yield. A return that fails leaves NaN, which fails the iteration.
template <typename Law>
INLINE int relieve_cell(const Material<Law> &material, const History &history, Count first_point, const double *volumes,
                        const double *heights, Voigt *tensors, Relief &relief) {
    bool yields[LIMITED_POINTS];
    Voigt strains[LIMITED_POINTS];
    double largest = 0.0;
    EACH(q, LIMITED_POINTS) {
        strains[q] = tensors[q];
        EACH(k, 6) largest = fmax(largest, fabs(strains[q][k]));
    }
    auto point = [&](int q) { return MaterialPoint<Law, 6>(material, history, first_point + q, heights[q]); };
    auto pressure = [&](int q, double volumetric) {
        auto own = point(q);
        Mode mode = own.integrate(dilated(strains[q], volumetric), true);
        yields[q] = mode != ELASTIC, tensors[q] = own.point.stress;
        return Pressure{third_of_trace(tensors[q]), (mode == APEX || mode == CUTOFF) &&
                                                        material.setting.pores != SEALED && is_isotropic(tensors[q])};
    };
    double bulk = material.law.elasticity(point(0).point).bulk();
    Envelope envelope = material.traits.envelope;
    if (material.setting.pores == SEALED) {
        // The strength is that of the effective stress, which a change of volume leaves as it is.
        double mean = 0.0;
        EACH(q, LIMITED_POINTS)
            EACH(k, 3) mean += history.stress[(first_point + q) * 6 + k] / (3 * LIMITED_POINTS);
        envelope = {envelope.strength - envelope.sin_friction * fmin(mean, 0.0), envelope.gradient};
    }
    Limiter limiter(envelope, material.setting, volumes, heights);
    // At the apex the surface shrinks to a point, which only an infinite compliance would reach.
    limiter.radius += 1e-10 * bulk * largest;
    // A law that never yields carries any pressure.
    if (!material.traits.yields) limiter.radius = 1e300;
    bool has_failed = !limiter.relieve(pressure, bulk, bulk * largest, relief);
    if (has_failed) relief.compliance = 1.0;
    int yielded = 0;
    EACH(q, LIMITED_POINTS) {
        yielded += yields[q];
        if (has_failed) tensors[q][0] = relief.strains[q] = nan("");
    }
    return yielded;
}
