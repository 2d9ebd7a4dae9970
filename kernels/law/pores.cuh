// Undrained ground at one integration point. `docs/water.md` gives the reasons.
//
// Water that cannot leave keeps the skeleton's volume. So where the pores are SEALED, the law is given the strain less
// its change of volume, and follows its undrained path exactly. What change of volume the element still makes goes to
// a pressure of the point's own, with the skeleton's bulk modulus. The elastic stiffness is thus the drained one, which
// does not lock. Where the pores are OPEN, that pressure is handed to the skeleton.
#pragma once
#include "law/elasticity.cuh"

// Plane strain changes its volume in the plane alone, so that the law never sees a strain across it.
struct Seal {
    int axes;
    // The gain in pressure for a unit loss of volume, and the share of it that acts along z.
    double modulus, across;

    INLINE Seal() {}
    INLINE Seal(const Elasticity &elasticity, const Setting &setting)
        : axes(setting.is_plane ? 2 : 3), modulus(elasticity.lame + 2.0 * elasticity.shear / axes),
          across(setting.is_plane ? elasticity.lame / modulus : 1.0) {}

    // Adds a `pressure` to a stress.
    INLINE void press(Voigt &stress, double pressure) const {
        stress[0] -= pressure, stress[1] -= pressure, stress[2] -= across * pressure;
    }

    // Takes the change of volume out of a strain, and returns it.
    INLINE double split(Voigt &strain) const {
        double volume = strain[0] + strain[1] + (axes == 3 ? strain[2] : 0.0);
        EACH(k, 3) strain[k] -= k < axes ? volume / axes : 0.0;
        return volume;
    }

    // Turns the law's tangent into that of the point. If it is to be `symmetric`, it is made so.
    INLINE void wrap(Stiffness &tangent, bool symmetric) const {
        EACH(i, 6) {
            double mean = (tangent[i][0] + tangent[i][1] + (axes == 3 ? tangent[i][2] : 0.0)) / axes;
            double bulk = i < 2 ? modulus : i == 2 ? across * modulus : 0.0;
            EACH(k, 3) tangent[i][k] += k < axes ? bulk - mean : 0.0;
        }
        if (!symmetric) return;
        EACH(i, 6)
            EACH(k, i)
                if (axes == 3 || (i != 2 && k != 2))
                    tangent[i][k] = tangent[k][i] = 0.5 * (tangent[i][k] + tangent[k][i]);
    }
};

// The traits of a law whose pores are sealed. With no dilation its mean effective stress stays as it is, so in total
// stress it has no friction. Its flow is then associated in plane strain, and nearly so elsewhere.
INLINE Traits sealed_traits(Traits traits, const Setting &setting) {
    bool keeps_volume = !traits.dilates && !traits.cracks && !traits.depends_on_path && !traits.is_anisotropic;
    traits.has_symmetric_tangent = !traits.yields || (keeps_volume && (setting.is_plane || !traits.is_frictional));
    traits.is_non_associated = false;
    return traits;
}
