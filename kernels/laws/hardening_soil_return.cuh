// The return of Hardening Soil to its cone and its cap, in principal stresses. Compression is positive here, and
// σ1 ≥ σ2 ≥ σ3. With q = σ1 - σ3, a = c cot φ and Z(σ) = ((σ + a) / (pref + a))^m,
//
//     cone:  2 q / (Ei (1 - Rf q / qf)) - 2 q / Eur ≤ γp Z(σ3)        q ≤ qf
//     cap:   (q* / α)² + p² ≤ pp²                                     q* = σ1 + (δ - 1) σ2 - δ σ3
//
// The directions of flow are fixed within a substep. Where they would carry two stresses past each other, those are
// averaged, which is the flow on an edge of either surface.
#pragma once
#include "law/dual.cuh"
#include "law/root.cuh"
#include "law/spectral.cuh"

// The cone's hardening γp, and the cap's size pp.
struct Hardness {
    double shear, cap;
};

// The constants of the surfaces. The moduli are those at the reference pressure.
struct Surfaces {
    double initial, unloading, power, failure_ratio;
    // qf over σ3 + a; a; the reference pressure; and the least stress that Z takes.
    double slope, shift, reference, least;
    double delta, alpha;

    template <typename T> INLINE T scale(const T &stress) const {
        return power > 0.0 ? power_of(1.0 / (reference + shift) * (greater(stress, T(least)) + shift), power) : T(1.0);
    }

    // The γp of the cone through a stress that lies within the strength.
    template <typename T> INLINE T shear_through(const T &major, const T &minor) const {
        T q = major - minor, strength = slope * (minor + shift);
        T mobilised = value_of(q) < value_of(strength) ? q / strength : T(1.0);
        return 2.0 * q * (1.0 / (initial * (1.0 - failure_ratio * mobilised)) - 1.0 / unloading) / scale(minor);
    }

    // The q that the cone allows. It is the root of a quadratic, so it never meets the pole.
    template <typename T> INLINE T cone(const T &shear, const T &minor) const {
        T strength = slope * (minor + shift), asymptote = 1.0 / failure_ratio * strength;
        if (!(value_of(strength) > 0.0)) return strength;
        T strain = 0.5 * unloading * shear * scale(minor),
          half = 0.5 * ((unloading / initial - 1.0) * asymptote + strain);
        return lesser(strain * asymptote / (half + sqrt(half * half + strain * asymptote)), strength);
    }

    // p and q* / α. Tension does not press on the cap.
    template <typename T> INLINE Array<T, 2> on_cap(const Array<T, 3> &stress) const {
        return {greater(1.0 / 3.0 * (stress[0] + stress[1] + stress[2]), T(0.0)),
                1.0 / alpha * (stress[0] + (delta - 1.0) * stress[1] - delta * stress[2])};
    }

    template <typename T> INLINE T cap_through(const Array<T, 3> &stress) const {
        Array<T, 2> parts = on_cap(stress);
        return sqrt(parts[0] * parts[0] + parts[1] * parts[1]);
    }
};

// One return. Its two multipliers are scaled so that each relaxes about its own size of stress.
struct Relaxing {
    const Surfaces &surfaces;
    Vec3 trial;
    Hardness start, rates;
    // The stress that a unit of each multiplier relaxes.
    Vec3 flows[2];

    // Returns how far the stress lies outside the cone and the cap.
    template <typename T> INLINE Array<T, 2> excess(const Array<T, 2> &multipliers, Array<T, 3> &stress) const {
        EACH(k, 3) stress[k] = trial[k] - (flows[0][k] * multipliers[0] + flows[1][k] * multipliers[1]);
        T upper = 0.5 * (stress[0] + stress[1]), lower = 0.5 * (stress[1] + stress[2]);
        T sum = stress[0] + stress[1] + stress[2], mean = 1.0 / 3.0 * sum;
        T major = greater(stress[0], upper), minor = lesser(stress[2], lower);
        // Flow beyond an even stress counts as a negative q, so that a cone that allows none still has one root.
        T beyond = lesser(major - minor, T(0.0));
        stress[0] = greater(major, mean), stress[2] = lesser(minor, mean), stress[1] = sum - stress[0] - stress[2];
        return {stress[0] - stress[2] + beyond - surfaces.cone(start.shear + rates.shear * multipliers[0], stress[2]),
                surfaces.cap_through(stress) - (start.cap + rates.cap * multipliers[1])};
    }

    // Finds the multipliers by Newton's method, with those surfaces active that the linearised problem needs.
    INLINE bool find_quickly(Array<double, 2> &multipliers, double tolerance) const {
        ROLLED for (int iteration = 0; iteration < 12; iteration++) {
            Array<Dual<2>, 3> stress;
            auto [cone, cap] =
                excess<Dual<2>>({Dual<2>::variable(multipliers[0], 0), Dual<2>::variable(multipliers[1], 1)}, stress)
                    .items;
            // Each excess is f + a x + b y in the new multipliers.
            double f = cone.value - cone.by[0] * multipliers[0] - cone.by[1] * multipliers[1];
            double g = cap.value - cap.by[0] * multipliers[0] - cap.by[1] * multipliers[1];
            double determinant = cone.by[0] * cap.by[1] - cone.by[1] * cap.by[0];
            if (!(cone.by[0] < 0.0 && cap.by[1] < 0.0 && determinant > 0.0)) return false;
            double x = fmax(-f / cone.by[0], 0.0), y = 0.0;
            if (g + cap.by[0] * x > 0.0) {
                x = fmax((g * cone.by[1] - f * cap.by[1]) / determinant, 0.0);
                y = -(g + cap.by[0] * x) / cap.by[1];
            }
            double step = fabs(x - multipliers[0]) + fabs(y - multipliers[1]);
            multipliers = {x, y};
            if (step <= 1e6 * tolerance) return true;
        }
        return false;
    }

    // The sure way: a search for the cap's multiplier, with one for the cone's at each of its steps.
    INLINE bool find_surely(Array<double, 2> &multipliers, double size, double tolerance) const {
        Vec3 stress;
        bool is_found = true;
        // Below zero a multiplier stays there, and its function goes on as a line, so an inactive surface has a root
        // too.
        auto cap_room = [&](double y) {
            double x = 0.0, left = 0.0;
            auto cone_room = [&](double x) {
                Array<double, 2> outside = excess<double>(multipliers = {fmax(x, 0.0), fmax(y, 0.0)}, stress);
                return left = outside[1], fmin(x, 0.0) - outside[0];
            };
            is_found &= find_root(cone_room, x, 0.01 * size, 0.1 * tolerance);
            return fmin(y, 0.0) - left;
        };
        double y = 0.0;
        return find_root(cap_room, y, 0.01 * size, tolerance) && is_found;
    }

    // Finds the returned `stress` and its `hardness`. It returns ELASTIC, HARDENING or FAILED.
    INLINE Mode project(Vec3 &stress, Hardness &hardness) const {
        double size = fabs(trial[0]) + fabs(trial[2]) + surfaces.least, tolerance = 1e-14 * size;
        Array<double, 2> multipliers = {}, outside = excess(multipliers, stress);
        if (!(fmax(outside[0], outside[1]) > SLACK * size)) return stress = trial, ELASTIC;
        ROLLED for (int attempt = 0; attempt < 2; attempt++) {
            if (!(attempt == 0 ? find_quickly(multipliers, tolerance) : find_surely(multipliers, size, tolerance)))
                continue;
            outside = excess(multipliers, stress);
            double miss = 0.0;
            EACH(k, 2) miss = fmax(miss, multipliers[k] > 0.0 ? fabs(outside[k]) : outside[k]);
            if (attempt == 0 && !(miss <= 10.0 * tolerance)) continue;
            hardness = {start.shear + rates.shear * multipliers[0], start.cap + rates.cap * multipliers[1]};
            return HARDENING;
        }
        return FAILED;
    }
};
