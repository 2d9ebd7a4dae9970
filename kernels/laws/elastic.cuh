// Ground that never yields.
#pragma once
#include "law/elasticity.cuh"

struct Elastic {
    static constexpr const char *NAME = "elastic";

    struct Parameters : GradedElasticity::Parameters {
        Complaint check() const { return {}; }
    };
    using State = NoState;

    GradedElasticity graded;

    Elastic(const Parameters &given, const Setting &setting) : graded(given, setting) {}

    Traits traits() const { return graded.traits(); }

    template <typename Value> void derive(Value) const {}

    INLINE Elasticity elasticity(const Point<State> &point) const { return graded.at(point.height); }

    INLINE Mode initialize(Point<State> &) const { return ELASTIC; }

    INLINE Mode integrate(Point<State> &point, const Voigt &strain, Voigt &, Stiffness *) const {
        point.stress = elasticity(point).trial(point.stress, strain);
        return ELASTIC;
    }
};

using Law = Elastic;
