// The generalised Hoek-Brown criterion. With compression positive,
//
//     σ1 = σ3 + σci (mb σ3 / σci + s)^a
//
// The surface is the envelope of its tangent Coulomb lines. Strength reduction and Davis' rule act on each of those as
// they do on Mohr-Coulomb, so the shear strength at every normal stress is divided, and the surface stays convex.
#pragma once
#include "law/dual.cuh"
#include "law/friction.cuh"
#include "law/spectral.cuh"

struct HoekBrown {
    static constexpr const char *NAME = "hoek-brown";

    struct Parameters {
        GradedElasticity::Parameters elasticity;
        double young_intact, ucs, gsi, mi, disturbance, mb, s, a, dilation;

        template <typename Keys> void declare(Keys &key) {
            elasticity.declare(key, Key::OPTIONAL);
            key(young_intact,
                Key{"young_intact", "Young's modulus of the intact rock, in place of `young`."}.above(0).optional());
            key(ucs, Key{"ucs", "The uniaxial compressive strength of the intact rock."}.above(0));
            key(gsi, Key{"gsi", "The geological strength index."}.at_least(1).at_most(100).optional());
            key(mi, Key{"mi", "The constant of the intact rock."}.above(0).optional());
            key(disturbance,
                Key{"disturbance", "The factor D, for damage by blasting."}.at_least(0).at_most(1).by_default(0));
            key(mb, Key{"mb", "The constant of the rock mass, in place of `gsi` and `mi`."}.above(0).optional());
            key(s, Key{"s", "The constant s that goes with `mb`."}.at_least(0).at_most(1).optional());
            key(a, Key{"a", "The exponent that goes with `mb`; 0.5 by default."}.at_least(0.5).at_most(0.9).optional());
            key(dilation, Key{"dilation", "The angle of dilation, in degrees."}.at_least(0).below(90).by_default(0));
        }

        Complaint check() const {
            const char *either = "give `gsi` and `mi`, or else `mb`, `s` and `a`";
            bool is_direct = is_given(mb) || is_given(s) || is_given(a);
            if (is_direct && (is_given(mi) || (!is_given(young_intact) && (is_given(gsi) || disturbance > 0.0))))
                return {is_given(mi)    ? "mi"
                        : is_given(gsi) ? "gsi"
                                        : "disturbance",
                        "has no effect beside `mb`, `s` or `a`", either};
            if (is_direct ? !is_given(mb) || !is_given(s) : !is_given(gsi) || !is_given(mi))
                return {nullptr, "lacks some constants of its strength", either};
            if (is_given(elasticity.young) == is_given(young_intact))
                return {nullptr, "needs exactly one of `young` and `young_intact`",
                        "give `young` for the rock mass, or `young_intact` to have it derived"};
            if (is_given(young_intact) && !is_given(gsi))
                return {"young_intact", "needs `gsi`", "give `gsi`, or else `young` for the rock mass"};
            if (derived().elasticity.young < 20.0 * ucs * pow(derived().s, derived().a))
                return {"ucs", "is {ucs}, so the rock would fail at a strain above 5%; check that it has the unit of "
                               "the modulus"};
            return {};
        }

        // Hoek, Carranza-Torres and Corkum (2002) give the constants, and Hoek and Diederichs (2006) the modulus.
        Parameters derived() const {
            Parameters all = *this;
            all.mb = given_or(mb, mi * exp((gsi - 100.0) / (28.0 - 14.0 * disturbance)));
            all.s = given_or(s, exp((gsi - 100.0) / (9.0 - 3.0 * disturbance)));
            all.a = given_or(a, is_given(mb) ? 0.5 : 0.5 + (exp(-gsi / 15.0) - exp(-20.0 / 3.0)) / 6.0);
            double share = 0.02 + (1.0 - 0.5 * disturbance) / (1.0 + exp((60.0 + 15.0 * disturbance - gsi) / 11.0));
            all.elasticity.young = given_or(elasticity.young, young_intact * share);
            return all;
        }
    };
    using State = NoState;

    // Where one Coulomb line touches the surface: the least compression, the radius of Mohr's circle, and the line's
    // sines.
    template <typename T> struct Touch {
        T minor, radius, sin_friction, sin_dilation;
    };

    Parameters rock;
    GradedElasticity graded;
    double reduction, sin_dilation, typical;
    bool is_davis, is_normal, never_dilates;

    HoekBrown(const Parameters &given, const Setting &setting)
        : rock(given.derived()), graded(rock.elasticity, setting), reduction(setting.reduction),
          sin_dilation(sin(atan(tan(given.dilation * Friction::DEGREE) / reduction))), typical(0.25 * setting.stress),
          is_davis(setting.flow == DAVIS), never_dilates(setting.never_dilates) {
        is_normal = !never_dilates && (setting.flow != NON_ASSOCIATED || setting.is_normal);
    }

    template <typename Value> void derive(Value value) const {
        value("mb", rock.mb), value("s", rock.s), value("a", rock.a), value("young", rock.elasticity.young);
        value("uniaxial strength", rock.ucs * pow(rock.s, rock.a)),
            value("tensile strength", rock.s * rock.ucs / rock.mb);
    }

    // The Coulomb line at a typical stress stands for the rest.
    Traits traits() const {
        Traits traits = graded.traits();
        Touch<double> line = touch(place_of(fmax(typical, 1e-3 * rock.ucs * rock.mb)));
        double sin = line.sin_friction, dilation = fmin(sin_dilation, sin);
        traits.envelope = {line.radius - sin * (line.minor + line.radius), 0.0, sin, fmin(line.sin_dilation, sin)};
        traits.davis_share = sqrt((1.0 - sin * sin) * (1.0 - dilation * dilation)) / (1.0 - sin * dilation);
        traits.yields = traits.is_frictional = true, traits.dilates = line.sin_dilation > 0.0;
        traits.has_symmetric_tangent = is_normal, traits.is_non_associated = !is_normal;
        return traits;
    }

    INLINE Elasticity elasticity(const Point<State> &point) const { return graded.at(point.height); }

    INLINE Mode initialize(Point<State> &point) const { return return_unstrained(*this, point); }

    INLINE Mode integrate(Point<State> &point, const Voigt &strain, Voigt &plastic_strain, Stiffness *tangent) const {
        Elasticity local = elasticity(point);
        Voigt trial = point.stress = local.trial(point.stress, strain);
        if (surely_elastic(trial)) return ELASTIC;
        Spectrum spectrum = Spectrum::of(trial);
        double place;
        Mode mode = find_place(local, spectrum.values, place);
        if (mode == ELASTIC || mode == FAILED) return mode;
        Vec3 returned;
        Array<Vec3, 3> by_trial = {};
        if (mode == APEX) {
            EACH(k, 3) returned[k] = rock.s * rock.ucs / rock.mb;
        } else if (!tangent) {
            returned = spectrum.values;
            return_to(local, touch(place), returned, mode);
        } else {
            Array<Dual<4>, 3> stress;
            EACH(k, 3) stress[k] = Dual<4>::variable(spectrum.values[k], k);
            Dual<4> miss = return_to(local, touch(Dual<4>::variable(place, 3)), stress, mode);
            EACH(i, 3) {
                returned[i] = stress[i].value;
                EACH(k, 3) by_trial[i][k] = stress[i].by[k] - stress[i].by[3] * miss.by[k] / miss.by[3];
            }
        }
        point.stress = spectrum.compose(returned);
        plastic_strain = local.plastic_strain(trial, point.stress);
        if (tangent) *tangent = spectrum.tangent(local, returned, by_trial);
        return mode;
    }

  private:
    // Lines are told apart by their place w = (mb σ3 / σci + s)^(1 - a) on the written surface, which is zero at its
    // tip.
    INLINE double place_of(double minor) const {
        double x = rock.mb * minor / rock.ucs + rock.s;
        return x > 0.0 ? power_of(x, 1.0 - rock.a) : 0.0;
    }

    // A line of sine u that is turned about its apex to the sine v touches the new envelope at the radius r (v / u)² /
    // v'.
    template <typename T> INLINE Touch<T> touch(const T &place) const {
        T power = value_of(place) > 0.0 ? power_of(place, rock.a / (1.0 - rock.a)) : place, slope = rock.a * rock.mb;
        Touch<T> line = {rock.ucs / rock.mb * (place * power - rock.s), 0.5 * rock.ucs * power,
                         slope / (slope + 2.0 * place)};
        if (reduction != 1.0 || is_davis) {
            T u = line.sin_friction, length = sqrt(u * u + reduction * reduction * (1.0 - u * u));
            T v = u / length, stretch = 1.0 / (reduction * reduction) * length;
            if (is_davis && value_of(v) > sin_dilation) {
                T root = sqrt(1.0 - 2.0 * sin_dilation * v + v * v);
                double cos = sqrt(1.0 - sin_dilation * sin_dilation);
                stretch = cos * stretch * root / (1.0 - sin_dilation * v), v = cos * v / root;
            }
            line.minor = line.minor + line.radius * (stretch * (1.0 / v - 1.0) - (1.0 / u - 1.0));
            line.radius = stretch * line.radius, line.sin_friction = v;
        }
        line.sin_dilation = never_dilates ? T(0.0) : is_normal ? line.sin_friction : T(sin_dilation);
        // Rock that is pulled opens, so its flow turns to the normal on the way to the tip.
        if (!never_dilates && value_of(line.minor) < 0.0 && rock.s > 0.0)
            line.sin_dilation = line.sin_dilation +
                                rock.mb / (rock.s * rock.ucs) * line.minor * (line.sin_dilation - line.sin_friction);
        return line;
    }

    // This test on invariants spares most elastic points of the written rock their eigenvalues.
    INLINE bool surely_elastic(const Voigt &stress) const {
        double mean = third_of_trace(stress), size = sqrt(second_invariant(stress));
        double x = rock.s - rock.mb * (mean + size * sqrt(4.0 / 3.0)) / rock.ucs;
        return reduction == 1.0 && !is_davis && x > 0.0 && 2.0 * size < rock.ucs * power_of(x, rock.a);
    }

    // Lets a trial `stress` flow as at this `line`, on a face or an edge, until its circle has the line's radius, and
    // then puts it there. Returns how much more compression that has added.
    template <typename T>
    INLINE T return_to(const Elasticity &local, const Touch<T> &line, Array<T, 3> &stress, Mode &mode) const {
        T swelling = 2.0 * local.lame * line.sin_dilation, gap = 2.0 * line.radius;
        T upper = swelling + 2.0 * local.shear * (line.sin_dilation + 1.0), lower = upper - 4.0 * local.shear;
        T high = stress[0], low = stress[2], multiplier = (high - low - gap) / (upper - lower);
        mode = value_of(multiplier) > 0.0 ? FACE : ELASTIC;
        if (mode == ELASTIC) return line.minor + high;
        T middle = stress[1] - multiplier * swelling;
        bool is_upper = value_of(middle - (high - multiplier * upper)) > 0.0;
        bool is_lower = value_of(middle - (low - multiplier * lower)) < 0.0;
        if (is_upper) high = 0.5 * (high + stress[1]), upper = 0.5 * (upper + swelling);
        else if (is_lower) low = 0.5 * (low + stress[1]), lower = 0.5 * (lower + swelling);
        if (is_upper || is_lower) mode = EDGE, multiplier = (high - low - gap) / (upper - lower);
        stress[0] = 0.0 - line.minor, stress[2] = stress[0] - gap;
        stress[1] = is_upper ? stress[0] : is_lower ? stress[2] : middle;
        return line.minor + high - multiplier * upper;
    }

    // Finds the line at which the flow ends where that touches, by Newton steps within a bracket.
    INLINE Mode find_place(const Elasticity &local, Vec3 trial, double &place) const {
        double scale = fabs(trial[0]) + fabs(trial[2]) + rock.s * rock.ucs / rock.mb, low = 0.0, high = 1e300;
        Mode mode;
        Vec3 stress = trial;
        double tip = rock.s * rock.ucs / rock.mb;
        if (return_to(local, touch(0.0), stress, mode) >= -1e-14 * scale)
            return fabs(trial[0] - tip) + fabs(trial[2] - tip) > SLACK * scale ? APEX : ELASTIC;
        place = place_of(-trial[0]);
        if (!(place > 0.0)) place = place_of(scale);
        ROLLED for (int iteration = 0; iteration < 120; iteration++) {
            Touch<Dual<1>> line = touch(Dual<1>::variable(place, 0));
            // A stress that was returned in the last step lies on the surface only to within rounding.
            double slack = SLACK * (scale + line.radius.value);
            if (2.0 * line.radius.value + slack >= trial[0] - trial[2] && line.minor.value <= slack - trial[0])
                return ELASTIC;
            Array<Dual<1>, 3> relaxed = {trial[0], trial[1], trial[2]};
            Dual<1> miss = return_to(local, line, relaxed, mode);
            (miss.value < 0.0 ? low : high) = place;
            if (fabs(miss.value) <= 1e-15 * scale || high - low <= 1e-15 * place) return mode;
            double next = place - miss.value / miss.by[0];
            if (fabs(next - place) <= 1e-9 * place) return place = next, mode;
            if (!(next > low && next < fmin(high, 16.0 * place)) || iteration % 8 == 7)
                next = high < 1e300 ? (low > 0.0 ? 0.5 * (low + high) : 0.125 * high) : 4.0 * place;
            place = next;
        }
        return FAILED;
    }
};

using Law = HoekBrown;
