// Hardening Soil, after Schanz, Vermeer and Bonnier (1999). `hardening_soil_return.cuh` has its surfaces.
#pragma once
#include "law/friction.cuh"
#include "law/preconsolidation.cuh"
#include "law/substeps.cuh"
#include "laws/hardening_soil_return.cuh"
#include "laws/mohr_coulomb_return.cuh"

// What a stiffness at small strains multiplies the elasticity and both rates of hardening by, in one substep.
struct Stiffening {
    double elasticity, hardening;
};

// The law with no such stiffness.
struct Plain {
    INLINE Plain along(const Voigt &) const { return {}; }
    INLINE Stiffening between(double, double) const { return {1.0, 1.0}; }
};

struct HardeningSoil {
    static constexpr const char *NAME = "hardening-soil";
    static constexpr double CHANGE = 0.08, GROWTH = 1.5;
    // The floor of the stress in the moduli, and of the cap, as a share of the reference pressure.
    static constexpr double FLOOR = 0.1;
    // The cap hardens as if p were at least this share of it. Otherwise it would cut off the strength of cohesion.
    static constexpr double LEAST_PRESSURE = 0.3;
    // A substep that moves the stress by less than this share needs no corrector.
    static constexpr double SLIGHT = 0.002;

    struct Parameters {
        double e50, eoed, eur, power, reference_pressure, poisson, failure_ratio, k0_nc;
        Friction::Parameters coulomb;
        double tension_cutoff;
        Preconsolidation history;

        template <typename Keys> void declare(Keys &key) {
            key(e50, Key{"e50", "The secant modulus at half the strength, under the reference pressure."}.above(0));
            key(eoed, Key{"eoed", "The oedometer's tangent modulus there; `e50` by default."}.above(0).optional());
            key(eur, Key{"eur", "The modulus of unloading there; three times `e50` by default."}.above(0).optional());
            key(power,
                Key{"power", "The power m of stress that the moduli follow."}.at_least(0).at_most(1).by_default(0.5));
            key(reference_pressure,
                Key{"reference_pressure", "The stress at which the moduli hold: usually 100 kPa."}.above(0));
            key(poisson, Key{"poisson", "Poisson's ratio."}.at_least(0).below(0.5).by_default(0.2));
            key(failure_ratio,
                Key{"failure_ratio", "The strength over the hyperbola's asymptote."}.at_least(0.5).below(1).by_default(
                    0.9));
            key(k0_nc, Key{"k0_nc", "K0 in first loading; 1 - sin φ by default."}.above(0).below(1).optional());
            coulomb.declare(key);
            key(tension_cutoff, Key{"tension_cutoff", "The greatest principal stress."}.at_least(0).optional());
            history.declare(key);
        }

        double sin_friction() const { return sin(coulomb.friction * Friction::DEGREE); }
        double k0() const { return given_or(k0_nc, 1.0 - sin_friction()); }

        // Returns the cone and the cap, whose shape is still to be fitted.
        Surfaces surfaces(const Friction &friction) const {
            double sin = friction.sin_friction;
            return {2.0 * e50 / (2.0 - failure_ratio),
                    given_or(eur, 3.0 * e50),
                    power,
                    failure_ratio,
                    2.0 * sin / (1.0 - sin),
                    friction.cohesion * friction.cos_friction / sin,
                    reference_pressure,
                    FLOOR * reference_pressure,
                    (3.0 + sin) / (3.0 - sin),
                    1.0};
        }

        Friction written() const { return {coulomb, {0.0, 1.0, 0.0, 0.0, NON_ASSOCIATED}}; }

        // The volume and the shear strain that the elasticity and the cone give to an oedometer, for each unit of
        // stress.
        Array<double, 2> without_cap() const {
            Surfaces own = surfaces(written());
            Dual<1> major = Dual<1>::variable(reference_pressure, 0);
            double k = k0(), young = own.unloading * own.scale(k * reference_pressure),
                   shear = own.shear_through(major, k * major).by[0];
            double dilation = mobilised_dilation(written(), own, {reference_pressure, 0.0, k * reference_pressure});
            return {(1.0 - 2.0 * poisson) * (1.0 + 2.0 * k) / young - dilation * shear,
                    2.0 / 3.0 * (1.0 + poisson) * (1.0 - k) / young + (3.0 - dilation) / 6.0 * shear};
        }

        Complaint check() const {
            if (coulomb.friction == 0.0)
                return {"friction", "is zero, and the moduli of this model rest on it",
                        "for a strength that is su alone, use \"mohr-coulomb\""};
            Complaint complaint = coulomb.check(false);
            if (complaint.remedy) return complaint;
            Surfaces own = surfaces(written());
            if (own.unloading <= own.initial)
                return {"eur", "is {eur}, and must be above {}, the first slope of the hyperbola that `e50` gives",
                        "it is usually three to five times `e50`", own.initial};
            double active = (reference_pressure - own.slope * own.shift) / (1.0 + own.slope) / reference_pressure;
            if (k0() <= active)
                return {"k0_nc", "is {k0_nc}, and must be above {}, at which the soil fails", "it is usually 1 - sin φ",
                        active};
            auto [volume, shear] = without_cap().items;
            double most = 1.0 / fmax(volume, 1.5 * shear);
            if (given_or(eoed, e50) >= most)
                return {nullptr, "needs an `eoed` below {}, which the soil has with no cap at all",
                        "lower `eoed`, which is `e50` by default; or raise `eur` or `k0_nc`", most};
            return history.check().text ? history.check() : complaint;
        }
    };

    struct State {
        // The cap has no size in ground that has just been added.
        Hardness hardness;

        template <typename Variables> void declare(Variables &variable) {
            variable(hardness.shear, "shear_hardening"), variable(hardness.cap, "preconsolidation");
        }
    };

    // A substep passes on the hardness and the principal compressions.
    struct Variables {
        Hardness hardness;
        Vec3 principal;
    };

    Setting setting;
    Friction friction;
    Surfaces surfaces;
    Preconsolidation history;
    // The elasticity at the reference pressure.
    Elasticity reference;
    double floor, cutoff, k0_nc, poisson, oedometer, cap_modulus;

    // The cap takes what strain of the oedometer is left, which gives α and H with no iteration.
    HardeningSoil(const Parameters &given, const Setting &setting)
        : setting(setting), friction(given.coulomb, setting), surfaces(given.surfaces(friction)),
          history(given.history), reference(Elasticity::of(surfaces.unloading, given.poisson)), floor(surfaces.least),
          cutoff(given.tension_cutoff / setting.reduction), k0_nc(given.k0()), poisson(given.poisson),
          oedometer(given_or(given.eoed, given.e50)) {
        auto [volume, shear] = given.without_cap().items;
        double compliance = 1.0 / oedometer, p = (1.0 + 2.0 * k0_nc) / 3.0, q = 1.0 - k0_nc;
        volume = compliance - volume, shear = 2.0 / 3.0 * compliance - shear;
        surfaces.alpha = sqrt(q * volume / (p * shear));
        double size = sqrt(p * p + q * q / (surfaces.alpha * surfaces.alpha));
        cap_modulus = size / (volume * surfaces.scale(size * surfaces.reference));
        if (setting.is_compressible && poisson > 0.35) reference.lame = 7.0 / 3.0 * reference.shear;
    }

    template <typename Value> void derive(Value value) const {
        value("eoed", oedometer), value("eur", surfaces.unloading), value("ei", surfaces.initial),
            value("k0_nc", k0_nc);
        value("cap alpha", surfaces.alpha), value("cap H", cap_modulus);
    }

    Traits traits() const {
        Traits traits = friction.traits({reference.lame, reference.shear});
        traits.k0 = history.k0(k0_nc, poisson, friction.sin_friction);
        traits.stiffness_depends_on_stress = true, traits.cracks = is_given(cutoff);
        if (!setting.is_perfect) traits.depends_on_path = true, traits.has_symmetric_tangent = false;
        return traits;
    }

    template <typename Any> INLINE Elasticity elasticity(const Point<Any> &point) const {
        return reference.times(surfaces.scale(compressions(Spectrum::of(point.stress).values)[2]));
    }

    // The cone passes through the initial stress, and the cap through that or the greatest so far.
    template <typename Any> INLINE Mode initialize(Point<Any> &point) const {
        Voigt plastic_strain;
        Mode mode = integrate_coulomb(strength(friction.sin_dilation), elasticity(point), point.stress, {},
                                      plastic_strain, nullptr);
        point.state.hardness = first_hardness(point.stress);
        return mode;
    }

    // `small` gives the stiffness at small strains, which is at most `most` times that of unloading.
    template <typename Any, typename Small = Plain>
    INLINE Mode integrate(Point<Any> &point, const Voigt &strain, Voigt &plastic_strain, Stiffness *tangent,
                          const Small &small = Plain(), double most = 1.0) const {
        Vec3 principal = compressions(Spectrum::of(point.stress).values);
        Elasticity start = reference.times(most * surfaces.scale(principal[2]));
        if (setting.is_perfect)
            return integrate_coulomb(strength(friction.sin_dilation), start, point.stress, strain, plastic_strain,
                                     tangent);
        Hardness &hardness = point.state.hardness;
        if (hardness.cap == 0.0) hardness.cap = cap_after(given_or(history.pop, 0.0));
        Progress<Variables> progress = {point.stress, {}, {hardness, principal}};
        Mode mode = integrate_in_substeps(*this, start, setting.dim, progress, strain, tangent, small);
        point.stress = progress.stress, plastic_strain = progress.plastic_strain,
        hardness = progress.variables.hardness;
        return mode;
    }

    // A substep returns with the moduli and the flow of its start, and then again with those of its middle.
    template <typename Small> INLINE auto path(const Voigt &strain, const Small &small) const {
        return [this, &strain, along = small.along(strain)](Progress<Variables> &progress, double from, double to) {
            Stiffening stiffening = along.between(from, to);
            const Variables start = progress.variables;
            Variables middle = start;
            ROLLED for (int pass = 0;; pass++) {
                Elasticity local = reference.times(stiffening.elasticity * surfaces.scale(middle.principal[2]));
                Voigt trial = local.trial(progress.stress, add_scaled({}, to - from, strain));
                Spectrum spectrum = Spectrum::of(trial);
                Variables end = {start.hardness, compressions(spectrum.values)};
                Mode mode = project(local, middle, stiffening.hardening, end);
                Vec3 change = add_scaled(end.principal, -1.0, start.principal);
                double moved =
                    sqrt(dot(change, change)) / (fabs(start.principal[2]) + fabs(start.principal[0]) + floor);
                if (pass == 1 || !(moved > SLIGHT) || mode == FAILED) {
                    progress.stress = mode == ELASTIC ? trial : spectrum.compose(compressions(end.principal));
                    progress.plastic_strain =
                        add_scaled(progress.plastic_strain, 1.0, local.plastic_strain(trial, progress.stress));
                    progress.variables = end;
                    return mode;
                }
                double share = 0.5 * fmin(moved / SLIGHT - 1.0, 1.0);
                middle.principal = add_scaled(start.principal, share, change);
                middle.hardness.cap += share * (end.hardness.cap - start.hardness.cap);
            }
        };
    }

  private:
    // Turns principal stresses into compressions, from the greatest down, or back again.
    static INLINE Vec3 compressions(Vec3 values) { return {-values[2], -values[1], -values[0]}; }

    // Rowe's sin ψm. It is zero below three quarters of the friction, and rises to Rowe's over the next hundredth.
    static INLINE double mobilised_dilation(const Friction &friction, const Surfaces &surfaces, Vec3 stress) {
        // At the apex a stress ratio is only rounding.
        double sin = friction.sin_friction,
               sum = fmax(stress[0] + stress[2] + 2.0 * surfaces.shift, 0.01 * surfaces.least);
        double mobilised = fmin((stress[0] - stress[2]) / sum, sin);
        double critical = (sin - friction.sin_matched) / (1.0 - sin * friction.sin_matched);
        double onset = fmin(fmax(100.0 * (mobilised / sin - 0.75), 0.0), 1.0);
        return onset * fmax((mobilised - critical) / (1.0 - mobilised * critical), 0.0);
    }

    INLINE Strength strength(double sin_dilation) const {
        return {friction.cohesion, friction.sin_friction, friction.cos_friction, sin_dilation, cutoff};
    }

    // The cap that a vertical compression leaves.
    INLINE double cap_after(double greatest) const {
        double lateral = (setting.is_isotropic ? 1.0 : k0_nc) * greatest;
        return fmax(surfaces.cap_through(Vec3{greatest, lateral, lateral}), floor);
    }

    INLINE Hardness first_hardness(const Voigt &stress) const {
        Vec3 principal = compressions(Spectrum::of(stress).values);
        return {surfaces.shear_through(principal[0], principal[2]),
                fmax(cap_after(history.greatest(stress, setting.up)), surfaces.cap_through(principal))};
    }

    // Takes a trial to its `end`, with the flow of the `middle`. Mohr-Coulomb's exact return comes first, since that
    // flows as the cone does, and knows the apex and the cut-off.
    INLINE Mode project(const Elasticity &local, const Variables &middle, double hardening, Variables &end) const {
        double dilation = mobilised_dilation(friction, surfaces, middle.principal);
        Return failed = {};
        Vec3 &stress = end.principal;
        bool has_failed = strength(dilation).project(local, compressions(stress), failed);
        if (has_failed) {
            Vec3 relaxed = add_scaled(stress, -1.0, compressions(failed.stress));
            double mean = local.lame * (relaxed[0] + relaxed[1] + relaxed[2]) / (3.0 * local.bulk());
            EACH(k, 3)
                end.hardness.shear += hardening * fmax(relaxed[k] - mean, 0.0) / (local.shear * (1.0 - dilation));
            stress = compressions(failed.stress);
        }
        auto [p, q] = surfaces.on_cap(middle.principal).items;
        double size = sqrt(p * p + q * q), unit = 0.5 / local.shear;
        p = size > 0.0 ? p / size : 1.0, q = size > 0.0 ? q / (size * surfaces.alpha) : 0.0;
        Vec3 cap = add_scaled(Vec3{p / 3.0, p / 3.0, p / 3.0}, q, {1.0, surfaces.delta - 1.0, -surfaces.delta});
        double cap_rate = cap_modulus * surfaces.scale(middle.hardness.cap) * fmax(p, LEAST_PRESSURE);
        Relaxing relaxing = {surfaces,
                             stress,
                             end.hardness,
                             {hardening * unit, hardening * unit * cap_rate},
                             {scaled(local.normal_stress({1.0 - dilation, 0.0, -1.0 - dilation}), 0.5 * unit),
                              scaled(local.normal_stress(cap), unit)}};
        Mode mode = relaxing.project(stress, end.hardness);
        // The cap's flow can pull a stress a little past the cut-off again.
        if (stress[2] < -cutoff) {
            EACH(k, 3) stress[k] = fmax(stress[k], -cutoff);
            end.hardness.cap = fmax(end.hardness.cap, surfaces.cap_through(stress));
        }
        return has_failed && mode != FAILED ? failed.mode : mode;
    }
};

#ifndef VARIANT
using Law = HardeningSoil;
#endif
