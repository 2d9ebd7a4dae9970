// Principal values and directions of a symmetric tensor.
#pragma once
#include "law/elasticity.cuh"

// Principal stresses within this share of each other count as equal, so that rounding leaves no gap between regions.
constexpr double SLACK = 1e-12;

struct Spectrum {
    // From the most tensile down.
    Vec3 values;
    Array<Vec3, 3> directions;

    // Jacobi rotations, which stay accurate at equal eigenvalues where the closed form does not.
    static INLINE Spectrum of(const Voigt &tensor) {
        Spectrum spectrum = {{tensor[0], tensor[1], tensor[2]}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
        // shear[k] couples the two axes other than k.
        Vec3 shear = {tensor[4], tensor[5], tensor[3]};
        double negligible = 0.0;
        EACH(k, 6) negligible += fabs(tensor[k]);
        negligible *= 1e-17;
        ROLLED for (int sweep = 0; sweep < 12; sweep++) {
            if (fabs(shear[0]) <= negligible && fabs(shear[1]) <= negligible && fabs(shear[2]) <= negligible) break;
            if (fabs(shear[2]) > negligible) spectrum.rotate<0, 1, 2>(shear);
            if (fabs(shear[1]) > negligible) spectrum.rotate<0, 2, 1>(shear);
            if (fabs(shear[0]) > negligible) spectrum.rotate<1, 2, 0>(shear);
        }
        spectrum.order<0, 1>();
        spectrum.order<1, 2>();
        spectrum.order<0, 1>();
        return spectrum;
    }

    // Turns axes P and Q about R until their shear vanishes.
    template <int P, int Q, int R> INLINE void rotate(Vec3 &shear) {
        double half_gap = 0.5 * (values[Q] - values[P]);
        double radius = sqrt(half_gap * half_gap + shear[R] * shear[R]);
        double tan = shear[R] / (half_gap + copysign(radius, half_gap));
        double cos = 1.0 / sqrt(1.0 + tan * tan), sin = tan * cos;
        auto turn = [=](double &a, double &b) {
            double first = cos * a - sin * b;
            b = sin * a + cos * b;
            a = first;
        };
        values[P] -= tan * shear[R];
        values[Q] += tan * shear[R];
        shear[R] = 0.0;
        turn(shear[Q], shear[P]);
        EACH(i, 3) turn(directions[P][i], directions[Q][i]);
    }

    template <int P, int Q> INLINE void order() {
        if (values[P] < values[Q]) {
            double value = values[P];
            Vec3 direction = directions[P];
            values[P] = values[Q], directions[P] = directions[Q];
            values[Q] = value, directions[Q] = direction;
        }
    }

    // The symmetric part of direction `p` times direction `q`.
    INLINE Voigt dyad(int p, int q) const {
        Vec3 a = directions[p], b = directions[q];
        Voigt dyad;
        EACH(i, 3) {
            dyad[i] = a[i] * b[i];
            dyad[i + 3] = 0.5 * (a[i] * b[(i + 1) % 3] + a[(i + 1) % 3] * b[i]);
        }
        return dyad;
    }

    // The tensor with these directions and other values.
    INLINE Voigt compose(Vec3 others) const {
        Voigt a = dyad(0, 0), b = dyad(1, 1), c = dyad(2, 2);
        EACH(k, 6) a[k] = others[0] * a[k] + others[1] * b[k] + others[2] * c[k];
        return a;
    }

    // The consistent tangent of an isotropic return from these trial stresses to `returned`.
    // Row `i` of `by_trial` holds the derivatives of returned stress `i` by the trial ones.
    INLINE Stiffness tangent(const Elasticity &elasticity, Vec3 returned, const Array<Vec3, 3> &by_trial) const {
        Stiffness tangent = {};
        EACH(p, 3) {
            int q = (p + 1) % 3;
            Voigt normal = dyad(p, p), shear = dyad(p, q);
            Voigt normal_by_strain = compose(elasticity.normal_stress(by_trial[p]));
            // A shear turns the principal axes. Its stiffness is the share of their difference that survives.
            double gap = values[p] - values[q];
            double survives = fabs(gap) > SLACK * (fabs(values[0]) + fabs(values[2]))
                                  ? fmin(fmax((returned[p] - returned[q]) / gap, 0.0), 1.0)
                                  : by_trial[p][p] - by_trial[p][q];
            double modulus = 4.0 * elasticity.shear * survives;
            EACH(i, 6)
                EACH(j, 6) tangent[i][j] += normal[i] * normal_by_strain[j] + modulus * shear[i] * shear[j];
        }
        return tangent;
    }
};
