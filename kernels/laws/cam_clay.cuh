// Modified Cam-Clay. With compression positive, it yields at
//
//     q² / M² + p (p - pc) = 0
//
// and flows along the normal. K = p / κ* with a constant Poisson's ratio, and dpc = pc dεv / (λ* - κ*) in plastic flow.
#pragma once
#include "law/friction.cuh"
#include "law/preconsolidation.cuh"
#include "law/root.cuh"
#include "law/substeps.cuh"
#include "laws/mohr_coulomb_return.cuh"

struct CamClay {
    static constexpr const char *NAME = "cam-clay";
    static constexpr double CHANGE = 0.06, GROWTH = 1.3;
    // The floor of p in the moduli, as a share of the typical stress. That of pc is twice as high.
    static constexpr double FLOOR = 0.0025;
    // A stress ratio within this share of M counts as the critical state.
    static constexpr double CRITICAL = 0.03;

    struct Parameters {
        double critical_slope, lambda_star, kappa_star, poisson, preconsolidation;
        Preconsolidation history;

        template <typename Keys> void declare(Keys &key) {
            key(critical_slope,
                Key{"critical_slope", "M, which is q over p at the critical state."}.above(0).below(3).advise(
                    "it is 6 sin φ / (3 - sin φ)"));
            key(lambda_star,
                Key{"lambda_star", "The volume strain for each unit of ln p in first loading."}.above(0).below(1));
            key(kappa_star, Key{"kappa_star", "The same in unloading."}.above(0).below(1));
            key(poisson, Key{"poisson", "Poisson's ratio."}.above(-1).below(0.5));
            key(preconsolidation,
                Key{"preconsolidation", "The greatest isotropic stress so far, pc."}.above(0).optional());
            history.declare(key);
        }

        Complaint check() const {
            if (kappa_star >= lambda_star)
                return {"kappa_star", "is {kappa_star}, and must be below the `lambda_star` of {lambda_star}",
                        "it is usually a tenth to a third of that"};
            if (is_given(preconsolidation) && (is_given(history.ocr) || is_given(history.pop)))
                return {"preconsolidation", "says what `ocr` or `pop` says already", "keep one of the three"};
            if (history.check().text) return history.check();
            if (lambda_star > 0.35)
                return {"lambda_star", "is {lambda_star}, which is more than peat has; it is Cc / (2.3 (1 + e))"};
            if (critical_slope > 2.2) return {"critical_slope", "is {critical_slope}, which is a friction above 53°"};
            return {};
        }

        Friction::Parameters coulomb() const {
            return {0.0, asin(3.0 * critical_slope / (6.0 + critical_slope)) / Friction::DEGREE, 0.0};
        }
    };

    struct State {
        // It is zero in ground that has just been added.
        double preconsolidation;

        template <typename Variables> void declare(Variables &variable) {
            variable(preconsolidation, "preconsolidation");
        }
    };

    Parameters clay;
    Setting setting;
    Friction friction;
    // The elasticity under a unit of pressure.
    Elasticity unit;
    double floor, k0_nc, no_cutoff = -log(0.0);

    CamClay(const Parameters &given, const Setting &setting)
        : clay(given), setting(setting), friction(given.coulomb(), setting),
          unit(Elasticity::of(3.0 * (1.0 - 2.0 * given.poisson) / given.kappa_star, given.poisson)) {
        floor = FLOOR * fmax(setting.stress, given_or(given.preconsolidation, given_or(given.history.pop, 0.0)));
        // An oedometer settles at the stress ratio whose elastic and plastic strains have no lateral part.
        double m = given.critical_slope, plastic = 1.0 - given.kappa_star / given.lambda_star, low = 0.0, high = m;
        for (int k = 0; k < 60; k++) {
            double ratio = 0.5 * (low + high);
            double shear = ratio * (1.0 - plastic) * unit.bulk() / (2.0 * unit.shear) +
                           3.0 * ratio * plastic / (m * m - ratio * ratio);
            (shear < 1.0 ? low : high) = ratio;
        }
        k0_nc = (3.0 - low) / (3.0 + 2.0 * low);
    }

    template <typename Value> void derive(Value value) const {
        value("friction", clay.coulomb().friction), value("k0_nc", k0_nc), value("least pressure", floor);
    }

    Traits traits() const {
        Elasticity typical = unit.times(0.25 * floor / FLOOR);
        Traits traits = friction.traits({typical.lame, typical.shear});
        traits.k0 = clay.history.k0(k0_nc, clay.poisson, friction.sin_friction);
        traits.stiffness_depends_on_stress = true, traits.envelope.strength = floor;
        if (setting.is_perfect) return traits;
        traits.depends_on_path = traits.softens = true, traits.envelope.sin_dilation = 0.0;
        traits.has_symmetric_tangent = traits.is_non_associated = traits.dilates = false;
        return traits;
    }

    INLINE Elasticity elasticity(const Point<State> &point) const { return at(point.stress); }

    // The surface passes through the greatest stress so far. Unless `preconsolidation` fixes it, it takes in the
    // initial one too.
    INLINE Mode initialize(Point<State> &point) const {
        point.state.preconsolidation = first_size(point.stress);
        Progress<double> progress = {point.stress, {}, point.state.preconsolidation};
        Mode mode = project(progress, {}, false);
        point.stress = progress.stress;
        return mode;
    }

    INLINE Mode integrate(Point<State> &point, const Voigt &strain, Voigt &plastic_strain, Stiffness *tangent) const {
        double &size = point.state.preconsolidation;
        if (size == 0.0) size = first_size({});
        if (setting.is_perfect)
            return integrate_coulomb(critical_strength(point), elasticity(point), point.stress, strain, plastic_strain,
                                     tangent);
        Progress<double> progress = {point.stress, {}, size};
        Mode mode = integrate_in_substeps(*this, elasticity(point), setting.dim, progress, strain, tangent);
        point.stress = progress.stress, plastic_strain = progress.plastic_strain, size = progress.variables;
        if (mode == ELASTIC || mode == FAILED) return mode;
        double wetness = -2.0 * third_of_trace(point.stress) / size - 1.0;
        return wetness > CRITICAL ? HARDENING : wetness < -CRITICAL && size > 2.0 * floor ? SOFTENING : FACE;
    }

    // A substep is Richardson's extrapolation from one whole return and two halves. A last one with no strain keeps it
    // admissible.
    INLINE auto path(const Voigt &strain) const {
        return [this, &strain](Progress<double> &progress, double from, double to) {
            Progress<double> other = progress;
            Mode mode = ELASTIC;
            ROLLED for (int k = 0; k < 4; k++) {
                if (k == 1) {
                    Progress<double> whole = progress;
                    progress = other, other = whole;
                } else if (k == 3) {
                    progress.stress = add_scaled(progress.stress, 1.0, add_scaled(progress.stress, -1.0, other.stress));
                    progress.plastic_strain = add_scaled(
                        progress.plastic_strain, 1.0, add_scaled(progress.plastic_strain, -1.0, other.plastic_strain));
                    progress.variables = fmax(2.0 * progress.variables - other.variables, 2.0 * floor);
                }
                Mode own = project(progress,
                                   add_scaled({},
                                              (k == 0  ? 1.0
                                               : k < 3 ? 0.5
                                                       : 0.0) *
                                                  (to - from),
                                              strain),
                                   true);
                if (own == FAILED) return own;
                if (own != ELASTIC) mode = own;
            }
            return mode;
        };
    }

  private:
    INLINE Elasticity at(const Voigt &stress) const { return unit.times(fmax(-third_of_trace(stress), floor)); }

    INLINE double first_size(const Voigt &stress) const {
        if (is_given(clay.preconsolidation)) return clay.preconsolidation;
        auto through = [&](double p, double q) {
            return p > 0.0 ? p + q * q / (clay.critical_slope * clay.critical_slope * p) : 0.0;
        };
        double greatest = clay.history.greatest(stress, setting.up), k0 = setting.is_isotropic ? 1.0 : k0_nc;
        double p = -third_of_trace(stress), q = sqrt(3.0 * second_invariant(stress));
        // A stress on the dry side of its own surface cannot have made that.
        double own = through(p, fmin(q, clay.critical_slope * p));
        return fmax(fmax(through(greatest * (1.0 + 2.0 * k0) / 3.0, greatest * (1.0 - k0)), own), 2.0 * floor);
    }

    // The strength at the critical state in triaxial compression. Undrained, that is M p / 2 at the p that the volume
    // leads to.
    INLINE Strength critical_strength(const Point<State> &point) const {
        if (setting.pores != SEALED)
            return {friction.sin_friction * floor / friction.cos_friction, friction.sin_friction, friction.cos_friction,
                    friction.sin_dilation, no_cutoff};
        double p = fmax(-third_of_trace(point.stress), floor);
        double critical = p * pow(0.5 * point.state.preconsolidation / p, 1.0 - clay.kappa_star / clay.lambda_star);
        return {0.5 * clay.critical_slope * critical / setting.reduction, 0.0, 1.0, 0.0, no_cutoff};
    }

    // The backward Euler return, with the moduli of the start. The deviator keeps a share of its trial, which is the
    // unknown.
    INLINE Mode project(Progress<double> &progress, const Voigt &strain, bool hardens) const {
        Elasticity local = at(progress.stress);
        Voigt trial = progress.stress = local.trial(progress.stress, strain);
        double m = clay.critical_slope, start = progress.variables, bulk = local.bulk(),
               least = fmin(2.0 * floor, start);
        double trial_p = -third_of_trace(trial), trial_q = sqrt(3.0 * second_invariant(trial)) / m;
        double hardening = hardens ? start / (clay.lambda_star - clay.kappa_star) : 0.0,
               shear = 6.0 * local.shear / (m * m);
        double p, size, kept = 1.0;
        auto excess = [&](double share) {
            double volume =
                (1.0 - share) * (2.0 * trial_p - start) / (share * shear + (1.0 - share) * (2.0 * bulk + hardening));
            size = start + hardening * volume;
            if (size < least)
                size = least,
                volume = (1.0 - share) * (2.0 * trial_p - least) / (share * shear + (1.0 - share) * 2.0 * bulk);
            p = trial_p - bulk * volume;
            return sqrt(share * share * trial_q * trial_q + (p - 0.5 * size) * (p - 0.5 * size)) - 0.5 * size;
        };
        double scale = start + fabs(trial_p) + trial_q, outside = excess(1.0);
        if (outside <= SLACK * scale) return ELASTIC;
        if (!find_between(excess, {0.0, excess(0.0)}, {1.0, outside}, kept, 4e-16 * scale)) return FAILED;
        EACH(k, 6) progress.stress[k] = k < 3 ? kept * (trial[k] + trial_p) - p : kept * trial[k];
        progress.plastic_strain =
            add_scaled(progress.plastic_strain, 1.0, local.plastic_strain(trial, progress.stress));
        progress.variables = size;
        return FACE;
    }
};

using Law = CamClay;
