// Mohr-Coulomb with a tension cut-off, and a cohesion that grows with depth and with equivalent plastic strain.
#pragma once
#include "law/friction.cuh"
#include "law/spectral.cuh"
#include "laws/mohr_coulomb_return.cuh"

// The gain in cohesion against equivalent plastic strain: linear from zero to the first row, and level after the last.
struct Hardening {
    Count count = 0;
    double rows[16][2] = {};

    Hardening(const Curve &cohesions, double start, double divisor) {
        for (int k = 0; k < cohesions.count; k++) {
            const double *row = cohesions.rows[k];
            if (row[0] > 0.0) rows[count][0] = row[0], rows[count++][1] = (row[1] - start) / divisor;
        }
    }

    INLINE double gain(double strain, double &slope) const {
        double from_strain = 0.0, from_gain = 0.0;
        ROLLED for (int k = 0; k < count; k++) {
            if (strain < rows[k][0]) {
                slope = (rows[k][1] - from_gain) / (rows[k][0] - from_strain);
                return from_gain + slope * (strain - from_strain);
            }
            from_strain = rows[k][0], from_gain = rows[k][1];
        }
        slope = 0.0;
        return from_gain;
    }

    // Finds the return whose cohesion is that of the plastic strain it ends with, by bracketed Newton steps.
    INLINE Mode project(Strength strength, const Elasticity &elasticity, Vec3 trial, double old_strain,
                        Return &result) const {
        if (count == 0) return strength.project(elasticity, trial, result) ? result.mode : ELASTIC;
        double slope, low = gain(old_strain, slope), high = rows[count - 1][1];
        double cohesion = strength.cohesion, tried = low;
        double tolerance = 1e-14 * (cohesion + high + fabs(trial[0]) + fabs(trial[2]));
        bool found = false;
        ROLLED for (int iteration = 0; iteration < 100; iteration++) {
            strength.cohesion = cohesion + tried;
            if (!strength.project(elasticity, trial, result)) {
                if (!found) return ELASTIC;
                high = tried;
                tried = 0.5 * (low + high);
                continue;
            }
            Vec3 relaxed = add_scaled(trial, -1.0, result.stress);
            Vec3 deviator = add_scaled(relaxed, -(relaxed[0] + relaxed[1] + relaxed[2]) / 3.0, {1, 1, 1});
            double size = sqrt(dot(deviator, deviator)), strain_by_size = sqrt(2.0 / 3.0) / (2.0 * elasticity.shear);
            double wanted = gain(old_strain + strain_by_size * size, slope);
            Vec3 by_relaxed = scaled(deviator, size > tolerance ? slope * strain_by_size / size : 0.0);
            double derivative = 1.0 + dot(by_relaxed, result.by_cohesion);
            Vec3 through_stress = by_relaxed;
            EACH(k, 3) through_stress = add_scaled(through_stress, -by_relaxed[k], result.by_trial[k]);
            EACH(k, 3)
                result.by_trial[k] = add_scaled(result.by_trial[k], result.by_cohesion[k] / derivative, through_stress);
            found = true;
            if (fabs(wanted - tried) <= tolerance || high - low <= tolerance) return result.mode;
            if (wanted > tried) low = tried;
            else high = tried;
            double next = tried + (wanted - tried) / derivative;
            tried = next > low && next <= high ? next : 0.5 * (low + high);
        }
        return FAILED;
    }
};

struct MohrCoulomb {
    static constexpr const char *NAME = "mohr-coulomb";

    struct Parameters {
        GradedElasticity::Parameters elasticity;
        Friction::Parameters coulomb;
        double tension_cutoff, cohesion_gradient;
        Curve hardening;

        template <typename Keys> void declare(Keys &key) {
            elasticity.declare(key);
            coulomb.declare(key);
            key(tension_cutoff, Key{"tension_cutoff", "The greatest principal stress."}.at_least(0).optional());
            key(cohesion_gradient,
                Key{"cohesion_gradient", "The gain in cohesion for each unit of depth below the datum."}
                    .at_least(0)
                    .by_default(0));
            key(hardening, Key{"hardening", "Pairs of equivalent plastic strain and cohesion."}
                               .against("plastic strain")
                               .optional());
        }

        Complaint check() const {
            Complaint complaint = coulomb.check(cohesion_gradient > 0.0);
            for (int k = 0; k < hardening.count && !complaint.remedy; k++) {
                double strain = hardening.rows[k][0], cohesion = hardening.rows[k][1];
                if (strain < 0.0 || (strain == 0.0 && cohesion != coulomb.cohesion))
                    return {"hardening", "must start above zero plastic strain",
                            "at zero, the cohesion is that of the key `cohesion`"};
                if (cohesion < (k > 0 ? hardening.rows[k - 1][1] : coulomb.cohesion))
                    return {"hardening", "lets the cohesion fall",
                            "softening would make the answer depend on the mesh; list cohesions that rise"};
            }
            return complaint;
        }
    };
    using State = NoState;

    GradedElasticity graded;
    Friction friction;
    double cutoff, cohesion_gradient;
    Hardening hardening;

    // Strength reduction divides the cut-off, and Davis' rule leaves it alone.
    MohrCoulomb(const Parameters &given, const Setting &setting)
        : graded(given.elasticity, setting), friction(given.coulomb, setting),
          cutoff(given.tension_cutoff / setting.reduction),
          cohesion_gradient(given.cohesion_gradient / friction.divisor),
          hardening(given.hardening, given.coulomb.cohesion, friction.divisor) {}

    Traits traits() const {
        Traits traits = friction.traits(graded.traits());
        traits.hardens = hardening.count > 0, traits.cracks = isfinite(cutoff);
        traits.has_symmetric_tangent &= !traits.hardens;
        if (traits.hardens) traits.envelope.strength += hardening.rows[hardening.count - 1][1] * friction.cos_friction;
        traits.envelope.gradient = cohesion_gradient * friction.cos_friction;
        return traits;
    }

    template <typename Value> void derive(Value) const {}

    INLINE Elasticity elasticity(const Point<State> &point) const { return graded.at(point.height); }

    INLINE Mode initialize(Point<State> &point) const { return return_unstrained(*this, point); }

    INLINE Mode integrate(Point<State> &point, const Voigt &strain, Voigt &plastic_strain, Stiffness *tangent) const {
        Elasticity local = elasticity(point);
        Strength strength = {friction.cohesion + cohesion_gradient * graded.depth(point.height), friction.sin_friction,
                             friction.cos_friction, friction.sin_dilation, cutoff};
        Voigt trial = point.stress = local.trial(point.stress, strain);
        if (strength.surely_elastic(trial)) return ELASTIC;
        Spectrum spectrum = Spectrum::of(trial);
        Return returned;
        Mode mode = hardening.project(strength, local, spectrum.values, point.equivalent_plastic_strain, returned);
        if (mode == ELASTIC || mode == FAILED) return mode;
        point.stress = spectrum.compose(returned.stress);
        plastic_strain = local.plastic_strain(trial, point.stress);
        if (tangent) *tangent = spectrum.tangent(local, returned.stress, returned.by_trial);
        return mode;
    }
};

#ifndef VARIANT
using Law = MohrCoulomb;
#endif
