// Coulomb's strength, τ = c + σ tan φ, with a dilation ψ: its keys, its reduction and its flow rules.
#pragma once
#include "law/law.cuh"

struct Friction {
    static constexpr double DEGREE = 3.14159265358979323846 / 180.0;

    struct Parameters {
        double cohesion, friction, dilation;

        template <typename Keys> void declare(Keys &key) {
            key(cohesion, Key{"cohesion", "The strength at no pressure."}.at_least(0));
            key(friction, Key{"friction", "The angle of friction, in degrees."}.at_least(0).below(90));
            key(dilation,
                Key{"dilation", "The angle of dilation, in degrees; at most the friction."}.at_least(0).by_default(0));
        }

        // `has_more` says that the law has some other source of strength.
        Complaint check(bool has_more) const {
            if (dilation > friction)
                return {"dilation", "is {dilation}, which is above the friction of {friction}",
                        "lower the dilation to the friction or below"};
            if (cohesion + friction == 0.0 && !has_more)
                return {nullptr, "has no strength", "give it cohesion or friction"};
            if (friction > 0.0 && friction < 90.0 * DEGREE)
                return {"friction", "is {friction} degrees; if that is radians, write {}", nullptr, friction / DEGREE};
            return {};
        }
    };

    double cohesion, sin_friction, cos_friction, sin_dilation;
    // The dilation that a yield surface may be matched to. It differs from the flow's only in a closure.
    double sin_matched;
    // What the setting has divided cohesion and tan φ by.
    double divisor = 1.0;

    // Strength reduction divides c, tan φ and tan ψ. Davis' rule B then multiplies c and tan φ by `davis_share`,
    // and makes the flow associated (Tschuchnigg, Schweiger and Sloan, 2015).
    Friction(const Parameters &given, const Setting &setting)
        : cohesion(given.cohesion), sin_friction(sin(given.friction * DEGREE)),
          cos_friction(cos(given.friction * DEGREE)), sin_dilation(sin(given.dilation * DEGREE)) {
        divide(setting.reduction);
        if (setting.flow == DAVIS && sin_dilation < sin_friction) divide(1.0 / davis_share());
        if (setting.flow != NON_ASSOCIATED) sin_dilation = sin_friction;
        if (setting.never_dilates) sin_dilation = 0.0;
        sin_matched = sin_dilation;
        if (setting.is_normal) sin_dilation = sin_friction;
    }

    // cos φ cos ψ / (1 - sin φ sin ψ).
    double davis_share() const {
        return cos_friction * sqrt(1.0 - sin_dilation * sin_dilation) / (1.0 - sin_friction * sin_dilation);
    }

    // Adds to the traits of the material's elasticity. K0 is Jaky's, 1 - sin φ.
    Traits traits(Traits traits) const {
        traits.k0 = 1.0 - sin_friction, traits.davis_share = davis_share(), traits.yields = true;
        traits.envelope = {cohesion * cos_friction, 0.0, sin_friction, sin_dilation};
        traits.is_frictional = sin_friction > 0.0, traits.dilates = sin_dilation > 0.0;
        traits.is_non_associated = sin_dilation < sin_friction;
        traits.has_symmetric_tangent = !traits.is_non_associated;
        return traits;
    }

  private:
    void divide(double factor) {
        if (factor == 1.0) return;
        auto angle = [=](double sine) { return atan(sine / sqrt(1.0 - sine * sine) / factor); };
        double friction = angle(sin_friction);
        sin_friction = sin(friction), cos_friction = cos(friction), sin_dilation = sin(angle(sin_dilation));
        cohesion /= factor, divisor *= factor;
    }
};
