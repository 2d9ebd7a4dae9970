// The pressure limiter, which keeps a cell from locking in plastic flow. `docs/theory.md` gives its reasons.
//
// With p the mean normal stress at a cell's points, P its mean and d = p - P, the cell has a yield surface of its own:
//
//     ‖d‖ ≤ κ (c cos φ - P sin φ) + γ ‖z - z̄‖
//
// ‖ ‖ is the root mean square over the cell, z the height and γ the unit weight. Its flow, the relief, adds the
// volumetric strain a = -λ (d / ‖d‖ + κ sin ψ) to the points. Inside the surface the element is the plain one.
#pragma once
#include "law/root.cuh"

// The points of a tet10, which is the only element that has a limiter.
constexpr int LIMITED_POINTS = 4;
// κ. A smaller one locks less, and starts to bind in cells that would not have locked.
constexpr double KAPPA = 0.25;

// What the limiter leaves of one cell.
struct Relief {
    double strains[LIMITED_POINTS];
    // θ = λ / ‖d‖. It is zero if the cell is inside the surface.
    double compliance;
    // κ sin φ.
    double friction;
};

INLINE bool is_isotropic(const Voigt &tensor) {
    double mean = third_of_trace(tensor), deviator = 0.0;
    EACH(k, 3) deviator += fabs(tensor[k] - mean) + fabs(tensor[k + 3]);
    return deviator <= 1e-12 * fabs(mean);
}

INLINE Voigt dilated(Voigt strain, double volumetric) {
    EACH(k, 3) strain[k] += volumetric / 3.0;
    return strain;
}

// The change of a point's pressure under a unit of volumetric strain. `tangent(i, k)` gives its tangent.
template <typename Tangent> INLINE double bulk_slope(Tangent tangent) {
    double sum = 0.0;
    EACH(i, 3)
        EACH(k, 3) sum += tangent(i, k);
    return sum / 9.0;
}

// A point's mean normal stress, and whether it is the greatest that its yield surface has.
struct Pressure {
    double value;
    bool is_greatest;
};

// A model of a point's pressure against its relief: a line through the last value below the top, and level from there.
// It has no slope until a value has been below the top.
struct Ramp {
    double strain, pressure, slope, top;

    static INLINE Ramp through(Pressure found, double bulk) {
        return {0.0, found.value, found.is_greatest ? 0.0 : bulk, found.is_greatest ? found.value : 1e300};
    }

    INLINE double line(double at) const { return pressure + slope * (at - strain); }

    // Finds the relief a = -θ (p - m), and returns p.
    INLINE double settle(double compliance, double level, double &relief) const {
        double excess = fmin((line(0.0) - level) / (1.0 + compliance * slope), top - level);
        relief = -compliance * excess;
        return level + excess;
    }

    // Takes in the pressure that was `found`, and returns by how much it missed that.
    // A step shorter than `least` shows no slope.
    INLINE double learn(double at, Pressure found, double least, double bulk) {
        double miss = fabs(found.value - fmin(line(at), top)), step = at - strain;
        double chord = fabs(step) > least ? (found.value - pressure) / step : slope;
        if (found.is_greatest) {
            top = found.value;
            if (slope == 0.0) pressure = top;
            else slope = fmax(chord, slope);
        } else {
            // A slope that fell at once would throw the point far.
            slope = slope > 0.0 ? fmax(chord, 0.125 * slope) : bulk;
            strain = at, pressure = found.value;
            // Hardening raises the top.
            if (pressure > top) top = 1e300;
        }
        return miss;
    }
};

// The surface of one cell, and the return to it.
struct Limiter {
    using Values = Array<double, LIMITED_POINTS>;
    static constexpr double TOLERANCE = 1e-11;

    // They sum to one.
    Values weights;
    // The surface is ‖d‖ ≤ radius - friction P.
    double radius, friction, dilation;

    INLINE Limiter(const Envelope &envelope, const Setting &setting, const double *volumes, const double *heights)
        : friction(KAPPA * envelope.sin_friction), dilation(KAPPA * envelope.sin_dilation) {
        double volume = 0.0;
        Values rises, depths;
        EACH(q, LIMITED_POINTS) volume += volumes[q];
        EACH(q, LIMITED_POINTS) {
            weights[q] = volumes[q] / volume;
            rises[q] = heights[q] - heights[0], depths[q] = fmax(setting.datum - heights[q], 0.0);
        }
        radius = KAPPA * (envelope.strength + envelope.gradient * mean_of(depths)) + setting.weight * spread_of(rises);
    }

    // Finds the relief. `pressure(q, a)` gives the mean normal stress of a point under a relief, and its last call for
    // each point is at the result. `bulk` is its slope in elastic ground, and `trial` the size of the
    // stresses before their return, which sets the rounding. Returns whether it converged.
    //
    // Each point's pressure depends on its own relief alone. So each iteration takes those functions as ramps,
    // through their last values, and returns to the surface as if they were.
    template <typename Function>
    INLINE bool relieve(Function pressure, double bulk, double trial, Relief &relief) const {
        Values pressures, strains = {};
        Array<Ramp, LIMITED_POINTS> ramps;
        double compliance = 0.0, shift = 0.0;
        ROLLED for (int q = 0; q < LIMITED_POINTS; q++) {
            Pressure found = pressure(q, 0.0);
            pressures[q] = found.value, ramps[q] = Ramp::through(found, bulk);
        }
        double mean = mean_of(pressures), size = spread_of(pressures), allowed = radius - friction * mean;
        // A cell that was returned in the last step lies on the surface only to within the tolerance.
        bool is_outside = size > allowed + 100.0 * TOLERANCE * (fabs(mean) + radius + 1e-3 * trial);
        ROLLED for (int iteration = 0; is_outside && iteration < 25; iteration++) {
            bool is_found;
            double scale = project(ramps, compliance, shift, strains, is_found), miss = 0.0;
            EACH(q, LIMITED_POINTS) is_found &= ramps[q].line(strains[q]) <= ramps[q].top;
            scale = (is_found ? scale : fabs(mean_of(pressures)) + radius) + 1e-3 * (size + trial);
            if (!is_found) {
                auto settle = [&](int q, double level, double, double &a) {
                    return ramps[q].settle(compliance, level, a);
                };
                if (!search(settle, bulk, 0.1 * TOLERANCE * scale, compliance, strains)) break;
            }
            ROLLED for (int q = 0; q < LIMITED_POINTS; q++) {
                Pressure found = pressure(q, strains[q]);
                miss = fmax(miss, ramps[q].learn(strains[q], found, TOLERANCE * scale / bulk, bulk));
                pressures[q] = found.value;
            }
            is_outside = miss > TOLERANCE * scale;
        }
        double tolerance = TOLERANCE * (fabs(mean_of(pressures)) + radius + 1e-3 * (size + trial));
        double excess = spread_of(pressures) - (radius - friction * mean_of(pressures));
        if (is_outside || excess > 100.0 * tolerance || (compliance > 0.0 && excess < -100.0 * tolerance)) {
            auto settle = [&](int q, double level, double tolerance, double &a) {
                double value;
                auto miss = [&](double a) { return a / compliance + (value = pressure(q, a).value) - level; };
                return find_root(miss, a, 1e10 * tolerance / bulk, 0.01 * tolerance) ? value : nan("");
            };
            is_outside = !search(settle, bulk, tolerance, compliance, strains);
        }
        EACH(q, LIMITED_POINTS) relief.strains[q] = strains[q];
        relief.compliance = compliance, relief.friction = friction;
        return !is_outside;
    }

  private:
    INLINE double mean_of(const Values &values) const {
        double mean = 0.0;
        EACH(q, LIMITED_POINTS) mean += weights[q] * values[q];
        return mean;
    }

    INLINE double spread_of(const Values &values) const {
        double mean = mean_of(values), square = 0.0;
        EACH(q, LIMITED_POINTS) square += weights[q] * (values[q] - mean) * (values[q] - mean);
        return sqrt(square);
    }

    // The sure return. The relief is a = -θ (p - m), so searches nest: for θ, for the level m, and for each point's a.
    // `settle(q, m, tolerance, a)` is the last of these, and gives the point's pressure.
    template <typename Settle>
    INLINE bool search(Settle settle, double bulk, double tolerance, double &compliance, Values &strains) const {
        Values pressures;
        double level = 0.0, logarithm = 0.0;
        bool is_found = true;
        auto level_miss = [&](double) {
            ROLLED for (int q = 0; q < LIMITED_POINTS; q++) pressures[q] = settle(q, level, tolerance, strains[q]);
            return level + dilation * spread_of(pressures) - mean_of(pressures);
        };
        auto room = [&](double) {
            compliance = exp(logarithm) / bulk;
            is_found &= find_root(level_miss, level, 1e10 * tolerance, 0.1 * tolerance);
            return radius - friction * mean_of(pressures) - spread_of(pressures);
        };
        strains = {};
        return find_root(room, logarithm, 0.5, 10.0 * tolerance) && is_found;
    }

    // The quick return, for pressures on the lines of the ramps. It improves θ and the mean relief `shift`, and returns
    // the size of the stresses. θ comes from Newton's method on 1 / ‖d‖, which is nearly straight (Hebden, 1973).
    INLINE double project(const Array<Ramp, LIMITED_POINTS> &ramps, double &compliance, double &shift, Values &strains,
                          bool &is_found) const {
        Values intercepts, slopes;
        EACH(q, LIMITED_POINTS) intercepts[q] = ramps[q].line(0.0), slopes[q] = ramps[q].slope;
        double scale = 0.0;
        is_found = false;
        ROLLED for (int iteration = 0; iteration < 16; iteration++) {
            Values kept, deviations;
            double sum = 0.0, mean = 0.0, square = 0.0, stiffness = 0.0;
            EACH(q, LIMITED_POINTS) {
                kept[q] = 1.0 / (1.0 + compliance * slopes[q]);
                deviations[q] = intercepts[q] - slopes[q] * shift;
                sum += weights[q] * kept[q], mean += weights[q] * kept[q] * deviations[q];
            }
            mean /= sum;
            EACH(q, LIMITED_POINTS) {
                deviations[q] = kept[q] * (deviations[q] - mean);
                strains[q] = -compliance * deviations[q] - shift;
                square += weights[q] * deviations[q] * deviations[q];
                stiffness += weights[q] * deviations[q] * deviations[q] * kept[q] * slopes[q];
            }
            double size = sqrt(square), allowed = fmax(radius - friction * mean, 1e-3 * size);
            scale = fabs(mean) + radius;
            if (!(stiffness > 0.0)) break;
            double next = fmax(compliance + (size / allowed - 1.0) * square / stiffness, 0.0);
            double next_shift = dilation * next * allowed;
            double left = fabs(next - compliance) * stiffness / size + fabs(next_shift - shift) * slopes[0];
            if ((is_found = left <= 0.1 * TOLERANCE * scale)) break;
            compliance = next, shift = next_shift;
        }
        return scale;
    }
};

// How the relief of a cell changes with its strain. With n = d / ‖d‖, k the slope of a point's pressure and
// g = 1 / (1 + θ k), a strain that would change the pressures by t changes the relief by
//
//     δa = g (θ ((1 - κ sin φ n) δP - t) - (n + κ sin ψ) δλ)
//
// where δP and δλ keep P the mean of the pressures, and the cell on its surface.
struct ReliefTangent {
    using Values = Limiter::Values;

    double compliance;
    // The weighted g and g n, which take t to the right side of those two equations; and what δP and δλ add to δa.
    Values kept, tests[2], effects[2];

    // `slope(q)` gives k. Only the share 1 - `blend` of the change is made, so that the cell keeps some stiffness.
    template <typename Slope>
    INLINE ReliefTangent(const Relief &relief, const double *volumes, Slope slope, double blend)
        : compliance(relief.compliance) {
        double volume = 0.0, mean = 0.0, square = 0.0, matrix[2][2] = {};
        EACH(q, LIMITED_POINTS) volume += volumes[q], mean += volumes[q] * relief.strains[q];
        mean /= volume;
        EACH(q, LIMITED_POINTS) square += volumes[q] * (relief.strains[q] - mean) * (relief.strains[q] - mean);
        double multiplier = sqrt(square / volume);
        Values by_mean, by_multiplier;
        EACH(q, LIMITED_POINTS) {
            double normal = (mean - relief.strains[q]) / multiplier, k = fmax(slope(q), 0.0);
            kept[q] = 1.0 / (1.0 + compliance * k);
            by_mean[q] = 1.0 - relief.friction * normal, by_multiplier[q] = -relief.strains[q] / multiplier;
            tests[0][q] = volumes[q] * kept[q], tests[1][q] = tests[0][q] * normal;
            EACH(i, 2) matrix[i][0] += tests[i][q] * by_mean[q], matrix[i][1] += tests[i][q] * k * by_multiplier[q];
        }
        double determinant = matrix[0][0] * matrix[1][1] - matrix[0][1] * matrix[1][0];
        EACH(q, LIMITED_POINTS) {
            // The relief of a cell with no stiffness left does not change.
            kept[q] = determinant > 0.0 ? (1.0 - blend) * kept[q] : 0.0;
            double a = compliance * by_mean[q], b = by_multiplier[q];
            effects[0][q] = determinant > 0.0 ? (a * matrix[1][1] + b * matrix[1][0]) / determinant : 0.0;
            effects[1][q] = determinant > 0.0 ? -(a * matrix[0][1] + b * matrix[0][0]) / determinant : 0.0;
        }
    }

    // Turns t into δa.
    INLINE void apply(Values &changes) const {
        double sums[2] = {};
        EACH(q, LIMITED_POINTS)
            EACH(i, 2) sums[i] += tests[i][q] * changes[q];
        EACH(q, LIMITED_POINTS)
            changes[q] = kept[q] * (effects[0][q] * sums[0] + effects[1][q] * sums[1] - compliance * changes[q]);
    }
};
