// Drucker and Prager's cone, matched to Mohr-Coulomb in plane strain. With p the mean stress and q = √J2, it yields at
//
//     α q + p sin φ = c cos φ        α = (1 + sin φ sin ψ / 3) / √(1 + sin²ψ / 3)
//
// and flows along the gradient of q + β p, where β = sin ψ / √(1 + sin²ψ / 3). Steady flow with no strain out of the
// plane then has Coulomb's strength and the dilation ψ, whatever ψ is.
#pragma once
#include "law/dual.cuh"
#include "law/elasticity.cuh"
#include "law/friction.cuh"

struct DruckerPrager {
    static constexpr const char *NAME = "drucker-prager";

    struct Parameters {
        GradedElasticity::Parameters elasticity;
        Friction::Parameters coulomb;

        template <typename Keys> void declare(Keys &key) { elasticity.declare(key), coulomb.declare(key); }
        Complaint check() const { return coulomb.check(false); }
    };

    struct State {
        // The work that flow has dissipated, for each unit of volume.
        double plastic_work;

        template <typename Variables> void declare(Variables &variable) { variable(plastic_work, "plastic_work"); }
    };

    GradedElasticity graded;
    Friction friction;
    double alpha, beta;

    DruckerPrager(const Parameters &given, const Setting &setting)
        : graded(given.elasticity, setting), friction(given.coulomb, setting) {
        double length = sqrt(1.0 + friction.sin_matched * friction.sin_matched / 3.0);
        alpha = (1.0 + friction.sin_friction * friction.sin_matched / 3.0) / length;
        beta = setting.is_normal ? friction.sin_friction / alpha : friction.sin_matched / length;
    }

    Traits traits() const { return friction.traits(graded.traits()); }

    template <typename Value> void derive(Value) const {}

    INLINE Elasticity elasticity(const Point<State> &point) const { return graded.at(point.height); }

    INLINE Mode initialize(Point<State> &point) const { return project(elasticity(point), point.stress); }

    INLINE Mode integrate(Point<State> &point, const Voigt &strain, Voigt &plastic_strain, Stiffness *tangent) const {
        Elasticity local = elasticity(point);
        Voigt trial = point.stress = local.trial(point.stress, strain);
        Mode mode = differentiate(point.stress, tangent, [&](auto &stress) { return project(local, stress); });
        if (mode == ELASTIC) return mode;
        plastic_strain = local.plastic_strain(trial, point.stress);
        EACH(k, 6) point.state.plastic_work += point.stress[k] * plastic_strain[k];
        return mode;
    }

    // The return is in closed form. It keeps the direction of the deviator, and goes to the apex if it uses that up.
    template <typename T> INLINE Mode project(const Elasticity &local, Array<T, 6> &stress) const {
        double sin = friction.sin_friction, limit = friction.cohesion * friction.cos_friction;
        T mean = (stress[0] + stress[1] + stress[2]) / 3.0, j2 = 0.0;
        EACH(i, 3) j2 = j2 + 0.5 * (stress[i] - mean) * (stress[i] - mean) + stress[i + 3] * stress[i + 3];
        T q = sqrt(j2), excess = alpha * q + sin * mean - limit;
        // A stress that was returned in the last step lies on the cone only to within rounding.
        if (!(value_of(excess) > 1e-12 * (value_of(q) + fabs(value_of(mean))))) return ELASTIC;
        T multiplier = excess / (alpha * local.shear + sin * beta * local.bulk());
        if (sin > 0.0 && value_of(q) <= local.shear * value_of(multiplier)) {
            EACH(i, 6) stress[i] = i < 3 ? limit / sin : 0.0;
            return APEX;
        }
        T kept = 1.0 - local.shear * multiplier / q, returned_mean = mean - beta * local.bulk() * multiplier;
        EACH(i, 6) stress[i] = i < 3 ? returned_mean + kept * (stress[i] - mean) : kept * stress[i];
        return FACE;
    }
};

using Law = DruckerPrager;
