// Integrates a law whose moduli and flow change along a strain increment, in substeps of second order.
//
// Each substep is sized by how far the one before moved the stress, and the last takes what is left. So the result is
// continuous in the strain, however many there are. The consistent tangent is the difference of that whole result
// (Pérez-Foguet, Rodríguez-Ferran and Huerta, 2000).
#pragma once
#include "law/elasticity.cuh"

#define HAS_SUBSTEPS

// What changes from one substep to the next. `Variables` has the law's own part of that.
template <typename Variables> struct Progress {
    Voigt stress, plastic_strain;
    Variables variables;
};

// `law.path(strain, extra...)` gives a function that takes a `Progress` from one share of the strain to another.
// A substep should move the stress by the share `law.CHANGE` of its size, with `law.floor` added to that.
// It is too large to be compiled once for each caller.
template <typename Law, typename Variables, typename... Extra>
OUTLINE Mode follow(const Law &law, const Elasticity &start, Progress<Variables> &progress, const Voigt &strain,
                    const Extra &...extra) {
    constexpr int MOST = 400;
    auto step = law.path(strain, extra...);
    double elastic = size_of(start.trial({}, strain));
    double from = 0.0, length = law.CHANGE * (size_of(progress.stress) + law.floor) / elastic;
    Mode mode = ELASTIC;
    ROLLED for (int count = 1; from < 1.0; count++) {
        double to = from + length < 1.0 && count < MOST ? from + length : 1.0;
        Voigt before = progress.stress;
        Mode own = step(progress, from, to);
        if (own == FAILED) return FAILED;
        mode = own == ELASTIC ? mode : own;
        double change = size_of(add_scaled(before, -1.0, progress.stress)) / (size_of(progress.stress) + law.floor);
        length *= fmax(fmin(law.CHANGE / change, law.GROWTH), 0.5), from = to;
    }
    return mode;
}

// Does as a law's `integrate` does, in a model of `dim` axes.
template <typename Law, typename Variables, typename... Extra>
INLINE Mode integrate_in_substeps(const Law &law, const Elasticity &start, int dim, Progress<Variables> &progress,
                                  const Voigt &strain, Stiffness *tangent, const Extra &...extra) {
    const Progress<Variables> first = progress;
    double unit = (size_of(first.stress) + law.floor) / start.shear, size = size_of(strain);
    // With no strain, it is not known whether the point will load or unload.
    int columns = tangent && size > 1e-9 * unit ? 2 * dim : 0;
    double difference = fmin(1e-7 * (unit + size), fmax(1e-4 * size, 1e-11 * unit));
    Mode mode = ELASTIC;
    ROLLED for (int column = -1; column < columns; column++) {
        Progress<Variables> end = first;
        Voigt moved = strain;
        EACH(k, 6) moved[k] += k == column ? difference : 0.0;
        Mode own = follow(law, start, end, moved, extra...);
        if (own == FAILED) return FAILED;
        if (column < 0) progress = end, mode = own;
        else
            EACH(i, 6)
                EACH(k, 6)
                    if (k == column) (*tangent)[i][k] = (end.stress[i] - progress.stress[i]) / difference;
    }
    return mode;
}
