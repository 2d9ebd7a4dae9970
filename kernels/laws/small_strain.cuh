// Hardening Soil with Benz's stiffness at small strains, whose memory is Simpson's bricks (Cudny and Truty, 2020).
//
// The deviatoric strain drags bricks behind it on strings of different lengths. Each taut string takes an equal part of
// the extra stiffness away. After a reversal they go taut one by one, at twice the strain of a first loading, which is
// Masing's rule. A small loop moves only the nearest, so the curve that it interrupted is remembered.
#pragma once
#define VARIANT
#include "laws/hardening_soil.cuh"

struct SmallStrain {
    static constexpr const char *NAME = HardeningSoil::NAME;
    static constexpr int BRICKS = 10;
    // With this, a brick's lag is within a tenth of its string's length of that on a tractrix.
    static constexpr double SWING = 1.6;
    // A deviatoric strain, in components whose length is γ = √(1.5 e:e).
    using Deviator = Array<double, 5>;

    struct Parameters {
        HardeningSoil::Parameters soil;
        double g0, gamma07;

        template <typename Keys> void declare(Keys &key) {
            soil.declare(key);
            key(g0, Key{"g0", "The shear modulus at small strains, under the reference pressure; three times that of "
                              "unloading by default."}
                        .above(0)
                        .optional());
            key(gamma07,
                Key{"gamma07", "The shear strain at which its secant has fallen to 72%."}.above(0).below(0.01).advise(
                    "it is a strain, usually 1e-4 to 4e-4"));
        }

        double unloading() const { return given_or(soil.eur, 3.0 * soil.e50) / (2.0 * (1.0 + soil.poisson)); }

        Complaint check() const {
            if (g0 < unloading())
                return {"g0", "is {g0}, and must be at least {}, the shear modulus of unloading",
                        "it is usually two to five times that", unloading()};
            Complaint complaint = soil.check();
            if (!complaint.text && is_given(g0) && g0 > 30.0 * unloading())
                return {"g0",
                        "is {g0}, over 30 times the shear modulus of unloading; check that it has the unit of `e50`"};
            return complaint;
        }
    };

    struct State : HardeningSoil::State {
        // The most strings that have been taut at once.
        double most_taut;
        // The strain, seen from each brick.
        Array<Deviator, BRICKS> strings;

        template <typename Variables> void declare(Variables &variable) {
            HardeningSoil::State::declare(variable);
            variable(most_taut, "taut_bricks"), variable(strings, "bricks");
        }
    };

    // The shares of one increment from which each string is taut.
    struct Tautness {
        const SmallStrain &law;
        double most_taut;
        Array<double, BRICKS> from;

        // The mean number of taut strings between two shares.
        INLINE double count(double start, double end) const {
            double sum = 0.0;
            EACH(b, BRICKS) sum += fmax(end - fmax(from[b], start), 0.0);
            return sum / (end - start);
        }

        // The least stiffness so far, Gm, multiplies the hardening by its power 1 + Eur / 2 E50.
        INLINE Stiffening between(double start, double end) const {
            double taut = count(start, end), least = law.ratio_at(fmax(taut, most_taut));
            return {law.ratio_at(taut), least > 1.0 ? power_of(least, law.exponent) : 1.0};
        }
    };

    struct Memory {
        const SmallStrain &law;
        const State &state;

        INLINE Tautness along(const Voigt &strain) const {
            Tautness tautness = {law, state.most_taut};
            Deviator move = deviator(strain);
            double square = product(move, move), size = sqrt(square);
            EACH(b, BRICKS) {
                double ahead = product(state.strings[b], move), length = law.lengths[b];
                double root = sqrt(ahead * ahead +
                                   square * fmax(length * length - product(state.strings[b], state.strings[b]), 0.0));
                double from = square > 0.0 ? fmin((root - ahead) / square, 1.0) : 1.0, left = (1.0 - from) * size;
                // A brick that is pulled at an angle lags until its string has swung into line, and counts only as far
                // as it travels. Otherwise the stress would jump where the strain turns across a string.
                tautness.from[b] =
                    from < 1.0 ? from + (1.0 - from) * (length - root / size) / (length + SWING * left) : 1.0;
            }
            return tautness;
        }
    };

    HardeningSoil soil;
    // The ratio is G0 over Gur.
    double ratio, exponent;
    Array<double, BRICKS> lengths;

    // A string is as long as the strain at which G0 / (1 + 0.385 γ / γ0.7)² passes the middle of its part.
    SmallStrain(const Parameters &given, const Setting &setting)
        : soil(given.soil, setting), ratio(given_or(given.g0 / given.unloading(), 3.0)),
          exponent(1.0 + soil.surfaces.unloading / (2.0 * given.soil.e50)) {
        for (int b = 0; b < BRICKS; b++) lengths[b] = (sqrt(ratio / ratio_at(b + 0.5)) - 1.0) * given.gamma07 / 0.385;
    }

    template <typename Value> void derive(Value value) const {
        soil.derive(value), value("g0", ratio * soil.reference.shear);
    }

    Traits traits() const { return soil.traits(); }

    INLINE Elasticity elasticity(const Point<State> &point) const { return soil.elasticity(point).times(ratio); }

    INLINE Mode initialize(Point<State> &point) const { return soil.initialize(point); }

    INLINE Mode integrate(Point<State> &point, const Voigt &strain, Voigt &plastic_strain, Stiffness *tangent) const {
        State &state = point.state;
        Mode mode = soil.integrate(point, strain, plastic_strain, tangent, Memory{*this, state}, ratio);
        Deviator move = deviator(strain);
        double taut = 0.0;
        EACH(b, BRICKS) {
            Deviator &string = state.strings[b];
            EACH(k, 5) string[k] += move[k];
            double length = sqrt(product(string, string));
            if (length <= lengths[b]) continue;
            EACH(k, 5) string[k] *= lengths[b] / length;
            taut += 1.0;
        }
        state.most_taut = fmax(state.most_taut, taut);
        return mode;
    }

    INLINE double ratio_at(double taut) const { return ratio - (ratio - 1.0) * taut / BRICKS; }

    static INLINE Deviator deviator(const Voigt &strain) {
        constexpr double HALF_ROOT_3 = 0.8660254037844386;
        return {strain[0] - 0.5 * (strain[1] + strain[2]), HALF_ROOT_3 * (strain[1] - strain[2]),
                HALF_ROOT_3 * strain[3], HALF_ROOT_3 * strain[4], HALF_ROOT_3 * strain[5]};
    }

    static INLINE double product(const Deviator &a, const Deviator &b) {
        double sum = 0.0;
        EACH(k, 5) sum += a[k] * b[k];
        return sum;
    }
};

using Law = SmallStrain;
