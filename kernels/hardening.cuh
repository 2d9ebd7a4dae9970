// Cohesion that grows with equivalent plastic strain. Twin of `src/material/hardening.rs`.
#pragma once
#include "mohr_coulomb.cuh"

struct Hardening {
    unsigned long long count;
    double rows[16][2];

    INLINE double gain(double strain, double &slope) const {
        double from_strain = 0.0, from_gain = 0.0;
        ROLLED for (unsigned k = 0; k < count; k++) {
            if (strain < rows[k][0]) {
                slope = (rows[k][1] - from_gain) / (rows[k][0] - from_strain);
                return from_gain + slope * (strain - from_strain);
            }
            from_strain = rows[k][0], from_gain = rows[k][1];
        }
        slope = 0.0;
        return from_gain;
    }

    // The return whose cohesion is that of the plastic strain it ends with, by bracketed Newton steps.
    INLINE bool project(Strength strength, const Elasticity &elasticity, Vec3 trial, double old_strain,
                        Return &result) const {
        if (count == 0) return strength.project(elasticity, trial, result);
        double slope, low = gain(old_strain, slope), high = rows[count - 1][1];
        double cohesion = strength.cohesion, tried = low;
        double tolerance = 1e-14 * (cohesion + high + fabs(trial[0]) + fabs(trial[2]));
        bool found = false;
        ROLLED for (int iteration = 0; iteration < 100; iteration++) {
            strength.cohesion = cohesion + tried;
            if (!strength.project(elasticity, trial, result)) {
                if (!found) break;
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
            if (fabs(wanted - tried) <= tolerance || high - low <= tolerance) break;
            if (wanted > tried) low = tried;
            else high = tried;
            double next = tried + (wanted - tried) / derivative;
            tried = next > low && next <= high ? next : 0.5 * (low + high);
        }
        return found;
    }
};
