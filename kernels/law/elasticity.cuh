// Isotropic linear elasticity: σ = λ tr(ε) I + 2 G ε.
#pragma once
#include "law/law.cuh"

struct Elasticity {
    double lame, shear;

    static INLINE Elasticity of(double young, double poisson) {
        double shear = young / (2.0 * (1.0 + poisson));
        return {2.0 * shear * poisson / (1.0 - 2.0 * poisson), shear};
    }

    INLINE Elasticity times(double factor) const { return {lame * factor, shear * factor}; }

    INLINE double bulk() const { return lame + 2.0 / 3.0 * shear; }

    INLINE Vec3 normal_stress(Vec3 strain) const {
        double mean = lame * (strain[0] + strain[1] + strain[2]);
        return add_scaled({mean, mean, mean}, 2.0 * shear, strain);
    }

    // The stress after `strain` is added to it.
    INLINE Voigt trial(Voigt stress, const Voigt &strain) const {
        Vec3 normal = normal_stress({strain[0], strain[1], strain[2]});
        EACH(i, 3) {
            stress[i] += normal[i];
            stress[i + 3] += shear * strain[i + 3];
        }
        return stress;
    }

    // The plastic strain that relaxes `trial` to `returned`.
    INLINE Voigt plastic_strain(Voigt trial, const Voigt &returned) const {
        EACH(i, 6) trial[i] -= returned[i];
        double mean = lame * (trial[0] + trial[1] + trial[2]) / (3.0 * lame + 2.0 * shear);
        EACH(i, 3) {
            trial[i] = (trial[i] - mean) / (2.0 * shear);
            trial[i + 3] /= shear;
        }
        return trial;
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

    // A `tangent` with a `share` of this stiffness mixed in.
    INLINE Stiffness mix(Stiffness tangent, double share) const {
        Stiffness elastic = stiffness();
        EACH(i, 6)
            EACH(j, 6) tangent[i][j] = (1.0 - share) * tangent[i][j] + share * elastic[i][j];
        return tangent;
    }
};

// Elasticity whose Young's modulus grows in proportion to the depth below a datum.
struct GradedElasticity {
    struct Parameters {
        double young, poisson, young_gradient;

        template <typename Keys> void declare(Keys &key, Key::Need need = Key::REQUIRED) {
            key(young, Key{"young", "Young's modulus.", {}, {}, need}.above(0));
            key(poisson, Key{"poisson", "Poisson's ratio."}.above(-1).below(0.5).advise(
                             "for nearly incompressible ground, use 0.49"));
            key(young_gradient,
                Key{"young_gradient", "The gain in Young's modulus for each unit of depth below the datum."}
                    .at_least(0)
                    .by_default(0));
        }
    };

    Elasticity at_datum;
    double datum;
    // The share of its stiffness that it gains for each unit of depth.
    double gradient;

    GradedElasticity(const Parameters &given, const Setting &setting)
        : datum(setting.datum), gradient(given.young_gradient / given.young) {
        double shear = given.young / (2.0 * (1.0 + given.poisson));
        double poisson = setting.is_compressible ? fmin(given.poisson, 0.35) : given.poisson;
        at_datum = {2.0 * shear * poisson / (1.0 - 2.0 * poisson), shear};
    }

    INLINE double depth(double height) const { return datum > height ? datum - height : 0.0; }

    INLINE Elasticity at(double height) const {
        double stiffening = 1.0 + gradient * depth(height);
        return {at_datum.lame * stiffening, at_datum.shear * stiffening};
    }

    // The traits of a material that never yields. Its K0 is ν / (1 - ν).
    Traits traits() const {
        return {at_datum.lame, at_datum.shear, at_datum.lame / (at_datum.lame + 2.0 * at_datum.shear)};
    }
};
