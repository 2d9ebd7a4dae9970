// Isotropic elasticity. Twin of `src/material/elastic.rs`.
#pragma once
#include "tensor.cuh"

// Row `i` holds the derivatives of stress `i` by the strains.
using Stiffness = Array<Voigt, 6>;

struct Elasticity {
    double lame, shear;

    INLINE Vec3 normal_stress(Vec3 strain) const {
        double bulk = lame * (strain[0] + strain[1] + strain[2]);
        return add_scaled({bulk, bulk, bulk}, 2.0 * shear, strain);
    }

    INLINE Voigt trial(Voigt stress, const Voigt &strain) const {
        Vec3 normal = normal_stress({strain[0], strain[1], strain[2]});
        EACH(i, 3) {
            stress[i] += normal[i];
            stress[i + 3] += shear * strain[i + 3];
        }
        return stress;
    }

    INLINE Voigt strain(Voigt stress) const {
        double bulk = lame * (stress[0] + stress[1] + stress[2]) / (3.0 * lame + 2.0 * shear);
        EACH(i, 3) {
            stress[i] = (stress[i] - bulk) / (2.0 * shear);
            stress[i + 3] /= shear;
        }
        return stress;
    }

    INLINE Stiffness stiffness() const {
        Stiffness stiffness = {};
        EACH(i, 3) {
            EACH(j, 3) stiffness[i][j] = lame;
            stiffness[i][i] += 2.0 * shear;
            stiffness[i + 3][i + 3] = shear;
        }
        return stiffness;
    }
};
