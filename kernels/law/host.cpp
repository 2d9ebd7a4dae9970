// Gives Rust one law. `build.rs` compiles this for each, and `src/material/native.rs` is its other side.
#include LAW_HEADER
#include "law/point.cuh"

// The integration points of one cell.
struct Cell {
    History history;
    Count points, dim, up;
    const Vec3 *positions;
};

// Is told each key of the law, and the name and the length of each of its state variables.
struct Listener {
    void *context;
    void (*key)(void *context, const Key *);
    void (*variable)(void *context, const char *name, Count length);
};

// A constant that a law has derived.
struct Derived {
    const char *name;
    double value;
};

// `values` has the parameters in the order of their declaration. `material` has room for `material_bytes`.
struct Functions {
    const char *name;
    Count material_bytes;
    void (*declare)(const Listener *);
    Complaint (*check)(const double *values);
    Traits (*prepare)(const double *values, const Setting *, void *material);
    Count (*derive)(const void *material, Derived *, Count room);
    Count (*initialize)(const void *material, const Cell *);
    Count (*stresses)(const void *material, const Cell *, bool may_yield, Voigt *strains_then_stresses);
    void (*tangents)(const void *material, const Cell *, bool may_yield, double blend, const Voigt *, Stiffness *);
    void (*damped_tangents)(const void *material, const Cell *, bool may_yield, double blend, const Voigt *,
                            Stiffness *, double *last);
    Count (*commit)(const void *material, const Cell *, const Voigt *strains, bool is_sequel, double *works);
    Count (*relieve)(const void *material, const Cell *, const double *volumes, Voigt *strains_then_stresses, Relief *);
    void (*relief_tangent)(const double *volumes, const Relief *, const Stiffness *tangents, double blend,
                           Limiter::Values *columns);
};

namespace {

Law::Parameters parameters(const double *values) {
    Law::Parameters parameters = {};
    auto take = [&](auto &parameter, const Key &) {
        memcpy(&parameter, values, sizeof parameter);
        values += sizeof parameter / sizeof(double);
    };
    parameters.declare(take);
    return parameters;
}

void declare(const Listener *listener) {
    auto key = [=](auto &, const Key &key) { listener->key(listener->context, &key); };
    auto variable = [=](auto &own, const char *name) {
        listener->variable(listener->context, name, sizeof own / sizeof(double));
    };
    Law::Parameters{}.declare(key);
    Law::State{}.declare(variable);
}

Complaint check(const double *values) { return parameters(values).check(); }

Traits prepare(const double *values, const Setting *setting, void *material) {
    Law law(parameters(values), *setting);
    Traits traits = setting->pores == SEALED ? sealed_traits(law.traits(), *setting) : law.traits();
    Material<Law> prepared = {traits, *setting, law};
    memcpy(material, &prepared, sizeof prepared);
    return prepared.traits;
}

// Returns how many constants it has named.
Count derive(const void *material, Derived *constants, Count room) {
    Count count = 0;
    static_cast<const Material<Law> *>(material)->law.derive([&](const char *name, double value) {
        if (count < room) constants[count++] = {name, value};
    });
    return count;
}

// Returns how many points `visit` finds not to be elastic.
template <int WIDTH, typename Visit> Count visit_points(const void *material, const Cell &cell, Visit visit) {
    Count yielded = 0;
    for (Count q = 0; q < cell.points; q++) {
        MaterialPoint<Law, WIDTH> point(*static_cast<const Material<Law> *>(material), cell.history, q,
                                        cell.positions[q][cell.up]);
        yielded += visit(point, q) != ELASTIC;
    }
    return yielded;
}

template <typename Visit> Count for_points(const void *material, const Cell *cell, Visit visit) {
    return cell->dim == 3 ? visit_points<6>(material, *cell, visit) : visit_points<4>(material, *cell, visit);
}

Count initialize(const void *material, const Cell *cell) {
    return for_points(material, cell, [](auto &own, Count) { return own.initialize(); });
}

[[gnu::flatten]] Count stresses(const void *material, const Cell *cell, bool may_yield, Voigt *tensors) {
    return for_points(material, cell, [=](auto &own, Count q) {
        Mode mode = own.integrate(tensors[q], may_yield);
        tensors[q] = own.point.stress;
        return mode;
    });
}

[[gnu::flatten]] void tangents(const void *material, const Cell *cell, bool may_yield, double blend,
                               const Voigt *strains, Stiffness *tangents) {
    for_points(material, cell, [=](auto &own, Count q) {
        tangents[q] = own.tangent(strains[q], may_yield, blend);
        return ELASTIC;
    });
}

[[gnu::flatten]] void damped_tangents(const void *material, const Cell *cell, bool may_yield, double blend,
                                      const Voigt *strains, Stiffness *tangents, double *last) {
    for_points(material, cell, [=](auto &own, Count q) {
        tangents[q] = own.damped_tangent(strains[q], may_yield, blend, last + q * own.LAST_WIDTH);
        return ELASTIC;
    });
}

Count commit(const void *material, const Cell *cell, const Voigt *strains, bool is_sequel, double *works) {
    return for_points(material, cell, [=](auto &own, Count q) {
        Mode mode = own.commit(strains[q], is_sequel);
        works[q] = own.frictional_work();
        return mode;
    });
}

[[gnu::flatten]] Count relieve(const void *material, const Cell *cell, const double *volumes, Voigt *tensors,
                               Relief *relief) {
    double heights[LIMITED_POINTS];
    EACH(q, LIMITED_POINTS) heights[q] = cell->positions[q][cell->up];
    return relieve_cell(*static_cast<const Material<Law> *>(material), cell->history, 0, volumes, heights, tensors,
                        *relief);
}

// Column `q` is the change of the relief under a strain that would add one to the pressure of that point alone.
void relief_tangent(const double *volumes, const Relief *relief, const Stiffness *tangents, double blend,
                    Limiter::Values *columns) {
    auto slope = [&](int q) { return bulk_slope([&](int i, int k) { return tangents[q][i][k]; }); };
    ReliefTangent tangent(*relief, volumes, slope, blend);
    EACH(q, LIMITED_POINTS) {
        columns[q] = {}, columns[q][q] = 1.0;
        tangent.apply(columns[q]);
    }
}

} // namespace

extern "C" const Functions LAW_SYMBOL = {
    Law::NAME, sizeof(Material<Law>), declare, check,   prepare,       derive, initialize, stresses,
    tangents,  damped_tangents,       commit,  relieve, relief_tangent};
