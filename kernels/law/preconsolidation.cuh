// The greatest stress that a soil has carried: its keys, and the stress that they stand for.
#pragma once
#include "law/law.cuh"

struct Preconsolidation {
    double ocr, pop;

    template <typename Keys> void declare(Keys &key) {
        key(ocr, Key{"ocr", "The greatest vertical stress so far, over the initial one."}.at_least(1).optional());
        key(pop, Key{"pop", "The greatest vertical stress so far, less the initial one."}.at_least(0).optional());
    }

    Complaint check() const {
        if (is_given(ocr) && is_given(pop)) return {"pop", "says what `ocr` says already", "keep one of the two"};
        return {};
    }

    // The greatest vertical compression, where the initial `stress` is this one.
    INLINE double greatest(const Voigt &stress, int up) const {
        double vertical = fmax(up == 0 ? -stress[0] : up == 1 ? -stress[1] : -stress[2], 0.0);
        return given_or(ocr, 1.0) * vertical + given_or(pop, 0.0);
    }

    // K0 after elastic unloading from `k0_nc`. It is kept from falling, and from passing the passive ratio.
    double k0(double k0_nc, double poisson, double sin_friction) const {
        double unloaded = k0_nc + (given_or(ocr, 1.0) - 1.0) * fmax(k0_nc - poisson / (1.0 - poisson), 0.0);
        return fmin(unloaded, (1.0 + sin_friction) / (1.0 - sin_friction));
    }
};
