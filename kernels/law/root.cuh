// The root of a function of one number that never falls, however many kinks and plateaus it has.
#pragma once
#include "law/law.cuh"

// Improves `x`, at which the last call of `function` is made. It steps out, from `step` and ever further, until the
// sign changes, and then closes in by false position with the Illinois rule. Returns whether it found the root.
template <typename Function> INLINE bool find_root(Function function, double &x, double step, double tolerance) {
    // The last place tried on the other side of the root, with its value. That is zero until there is one.
    double other = 0.0, at_other = 0.0, before = 0.0, at_before = 0.0;
    ROLLED for (int iteration = 0; iteration < 200; iteration++) {
        double value = function(x);
        if (!(fabs(value) > tolerance)) return value == value;
        bool has_crossed = iteration > 0 && (value > 0.0) != (at_before > 0.0);
        if (has_crossed) other = before, at_other = at_before;
        else at_other *= 0.5;
        before = x, at_before = value;
        if (at_other == 0.0) {
            x -= copysign(step, value), step *= 4.0;
            continue;
        }
        if (fabs(other - x) <= 1e-15 * fabs(x)) return true;
        // A plateau beside a cliff would hold false position back, so every third step halves.
        x += (other - x) * (iteration % 3 == 2 ? 0.5 : value / (value - at_other));
    }
    return false;
}

// A place, and the value of a function there.
struct Sample {
    double x, value;
};

// Finds the root of a smooth function between two samples of opposite sign, by false position with the rule of Anderson
// and Björck. The last call of `function` is made at the root. Returns whether it was found.
template <typename Function>
INLINE bool find_between(Function function, Sample other, Sample last, double &x, double tolerance) {
    ROLLED for (int iteration = 0; iteration < 200; iteration++) {
        x = last.x + (other.x - last.x) * (iteration % 8 == 7 ? 0.5 : last.value / (last.value - other.value));
        double value = function(x);
        if (!(fabs(value) > tolerance) || x == last.x || x == other.x) return value == value;
        double gain = 1.0 - value / last.value;
        if (gain > 1.0) other = last;
        else other.value *= gain > 0.0 ? gain : 0.5;
        last = {x, value};
    }
    return false;
}
