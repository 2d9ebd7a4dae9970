// The material law, as a pure function of strain and old state. Twin of `src/material/mod.rs`.
#pragma once
#include "hardening.cuh"
#include "spectral.cuh"

struct Point {
    Voigt stress;
    double equivalent_plastic_strain, height;
};

// The state at the end of a strain increment.
struct Update {
    Voigt stress;
    Elasticity elasticity;
    Voigt trial;
    bool yields;
    Spectrum spectrum;
    Return returned;

    INLINE Mode mode() const { return yields ? returned.mode : ELASTIC; }

    INLINE Voigt plastic_strain() const {
        Voigt relaxed;
        EACH(i, 6) relaxed[i] = trial[i] - stress[i];
        return elasticity.strain(relaxed);
    }

    // The consistent tangent, with the share `blend` of the elastic stiffness mixed in.
    INLINE Stiffness tangent(double blend) const {
        Stiffness tangent = elasticity.stiffness();
        if (!yields) return tangent;
        EACH(i, 6)
            EACH(j, 6) tangent[i][j] *= blend;
        Vec3 values = spectrum.values;
        EACH(p, 3) {
            int q = (p + 1) % 3;
            Voigt normal = spectrum.dyad(p, p), shear = spectrum.dyad(p, q);
            Voigt normal_by_strain = spectrum.compose(elasticity.normal_stress(returned.by_trial[p]));
            double gap = values[p] - values[q];
            double survives = fabs(gap) > SLACK * (fabs(values[0]) + fabs(values[2]))
                                  ? fmin(fmax((returned.stress[p] - returned.stress[q]) / gap, 0.0), 1.0)
                                  : returned.by_trial[p][p] - returned.by_trial[p][q];
            double modulus = 4.0 * elasticity.shear * survives;
            EACH(i, 6)
                EACH(j, 6) {
                    tangent[i][j] += (1.0 - blend) * (normal[i] * normal_by_strain[j] + modulus * shear[i] * shear[j]);
                }
        }
        return tangent;
    }
};

struct Material {
    Elasticity elasticity;
    Strength strength;
    double datum, stiffness_gradient, cohesion_gradient;
    Hardening hardening;

    INLINE Update update(const Point &point, const Voigt &strain, bool may_yield) const {
        double depth = fmax(datum - point.height, 0.0), stiffening = 1.0 + stiffness_gradient * depth;
        Strength local = strength;
        local.cohesion += cohesion_gradient * depth;
        Update update;
        update.elasticity = {elasticity.lame * stiffening, elasticity.shear * stiffening};
        update.stress = update.trial = update.elasticity.trial(point.stress, strain);
        update.yields = false;
        if (may_yield && !local.surely_elastic(update.trial)) {
            update.spectrum = Spectrum::of(update.trial);
            update.yields = hardening.project(local, update.elasticity, update.spectrum.values,
                                              point.equivalent_plastic_strain, update.returned);
            if (update.yields) update.stress = update.spectrum.compose(update.returned.stress);
        }
        return update;
    }
};

// sqrt(2/3 e:e) of the deviator e of `strain`.
INLINE double equivalent_strain(const Voigt &strain) {
    double mean = (strain[0] + strain[1] + strain[2]) / 3.0, square = 0.0;
    EACH(i, 3) square += (strain[i] - mean) * (strain[i] - mean) + 0.5 * strain[i + 3] * strain[i + 3];
    return sqrt(square * (2.0 / 3.0));
}
