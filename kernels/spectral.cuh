// Principal values and directions of a symmetric tensor. Twin of `src/material/spectral.rs`.
#pragma once
#include "tensor.cuh"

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
};
