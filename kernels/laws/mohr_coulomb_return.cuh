// The exact Mohr-Coulomb return in principal stresses. With σ1 ≥ σ2 ≥ σ3, two planes bound the stress:
//
//     shear:    (1 + sin φ) σ1 - (1 - sin φ) σ3 ≤ 2 c cos φ
//     cut-off:  σ1 ≤ t
//
// On an edge two principal stresses are equal, and the flows of the planes that meet there sum to the flow of one
// plane with those two components averaged. So every return is a projection on one or both planes, after merging no
// pair, the upper pair or the lower pair.
#pragma once
#include "law/spectral.cuh"

// The returned principal stresses.
struct Return {
    Vec3 stress;
    // Row `i` holds the derivatives of stress `i` by the trial stresses.
    Array<Vec3, 3> by_trial;
    Vec3 by_cohesion;
    Mode mode;
};

// A yield plane, normal · σ ≤ limit, and the direction in which its flow relaxes the stress.
struct Plane {
    Vec3 normal;
    double limit, limit_by_cohesion;
    Vec3 relaxation;
};

// Averages components `edge - 1` and `edge`. Edge 0 is the face, where nothing merges.
INLINE Vec3 merge(Vec3 v, int edge) {
    double upper = 0.5 * (v[0] + v[1]), lower = 0.5 * (v[1] + v[2]);
    return edge == 0 ? v : edge == 1 ? Vec3{upper, upper, v[2]} : Vec3{v[0], lower, lower};
}

// The return to the active planes on `edge`, if its multipliers are positive and it keeps the order.
INLINE bool return_to(Vec3 trial, int edge, const Plane (&planes)[2], bool on_shear, bool on_tension, double slack,
                      Return &result) {
    Vec3 normals[2] = {merge(planes[0].normal, edge), merge(planes[1].normal, edge)};
    double coupling[2][2], inverse[2][2] = {};
    EACH(i, 2)
        EACH(j, 2) coupling[i][j] = dot(normals[i], planes[j].relaxation);
    if (!on_tension) {
        inverse[0][0] = 1.0 / coupling[0][0];
    } else if (!on_shear) {
        inverse[1][1] = 1.0 / coupling[1][1];
    } else {
        double scale = 1.0 / (coupling[0][0] * coupling[1][1] - coupling[0][1] * coupling[1][0]);
        EACH(i, 2)
            EACH(j, 2) inverse[i][j] = scale * (i == j ? coupling[1 - i][1 - i] : -coupling[i][j]);
    }
    double excess[2] = {on_shear ? dot(normals[0], trial) - planes[0].limit : 0.0,
                        on_tension ? dot(normals[1], trial) - planes[1].limit : 0.0};
    Vec3 stress = trial;
    EACH(i, 2) {
        double multiplier = inverse[i][0] * excess[0] + inverse[i][1] * excess[1];
        if (multiplier * coupling[i][i] < -slack) return false;
        stress = add_scaled(stress, -multiplier, planes[i].relaxation);
    }
    // An edge is right only where the flow alone would have carried its two stresses past each other.
    if (edge > 0 && (edge == 1 ? stress[0] - stress[1] : stress[1] - stress[2]) > slack) return false;
    stress = merge(stress, edge);
    if (stress[1] - stress[0] > slack || stress[2] - stress[1] > slack) return false;
    result = {stress,
              {{merge({1, 0, 0}, edge), merge({0, 1, 0}, edge), merge({0, 0, 1}, edge)}},
              {},
              on_tension  ? CUTOFF
              : edge == 0 ? FACE
                          : EDGE};
    EACH(i, 2) {
        Vec3 multiplier_by_trial = add_scaled(scaled(normals[0], inverse[i][0]), inverse[i][1], normals[1]);
        Vec3 relaxation = merge(planes[i].relaxation, edge);
        result.by_cohesion = add_scaled(result.by_cohesion, inverse[i][0] * planes[0].limit_by_cohesion, relaxation);
        EACH(k, 3) result.by_trial[k] = add_scaled(result.by_trial[k], -relaxation[k], multiplier_by_trial);
    }
    return true;
}

struct Strength {
    // The cut-off is infinite where there is none.
    double cohesion, sin_friction, cos_friction, sin_dilation, cutoff;

    // This test on invariants spares most elastic points their eigenvalues.
    INLINE bool surely_elastic(const Voigt &stress) const {
        double mean = third_of_trace(stress), j2 = second_invariant(stress), sin = sin_friction;
        return sqrt(j2 * (1.0 + sin * sin / 3.0)) + mean * sin < cohesion * cos_friction &&
               mean + sqrt(j2 * (4.0 / 3.0)) < cutoff;
    }

    // Returns sorted trial stresses to the surface. If they lie within it, `result` is left alone.
    INLINE bool project(const Elasticity &elasticity, Vec3 trial, Return &result) const {
        double sin = sin_friction, limit = 2.0 * cohesion * cos_friction;
        Plane planes[2] = {
            {{1.0 + sin, 0.0, sin - 1.0},
             limit,
             2.0 * cos_friction,
             elasticity.normal_stress({1.0 + sin_dilation, 0.0, sin_dilation - 1.0})},
            {{1.0, 0.0, 0.0}, cutoff, 0.0, elasticity.normal_stress({1.0, 0.0, 0.0})},
        };
        double slack = SLACK * (fabs(trial[0]) + fabs(trial[2]) + cohesion);
        auto outside = [&](Vec3 stress) {
            return dot(planes[0].normal, stress) - limit > slack || stress[0] - cutoff > slack;
        };
        if (!outside(trial)) return false;
        bool cut = 2.0 * sin * cutoff < limit || (sin == 0.0 && isfinite(cutoff));
        // Shear alone, tension alone, then both; each on the face and on the two edges.
        ROLLED for (int k = 0; k < (cut ? 9 : 3); k++) {
            if (return_to(trial, k % 3, planes, k / 3 != 1, k / 3 != 0, slack, result) && !outside(result.stress))
                return true;
        }
        double tip = cut ? cutoff : limit / (2.0 * sin), by_cohesion = cut ? 0.0 : cos_friction / sin;
        result = {{tip, tip, tip}, {}, {by_cohesion, by_cohesion, by_cohesion}, cut ? CUTOFF : APEX};
        return true;
    }
};

// Adds a `strain` to the stress of perfectly plastic ground, as a law's `integrate` does.
INLINE Mode integrate_coulomb(const Strength &strength, const Elasticity &elasticity, Voigt &stress,
                              const Voigt &strain, Voigt &plastic_strain, Stiffness *tangent) {
    Voigt trial = stress = elasticity.trial(stress, strain);
    if (strength.surely_elastic(trial)) return ELASTIC;
    Spectrum spectrum = Spectrum::of(trial);
    Return returned;
    if (!strength.project(elasticity, spectrum.values, returned)) return ELASTIC;
    stress = spectrum.compose(returned.stress);
    plastic_strain = elasticity.plastic_strain(trial, stress);
    if (tangent) *tangent = spectrum.tangent(elasticity, returned.stress, returned.by_trial);
    return returned.mode;
}
