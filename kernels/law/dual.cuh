// Dual numbers, which give a return its derivatives by forward differentiation.
#pragma once
#include "law/law.cuh"

// A value with its derivatives by N others.
template <int N> struct Dual {
    double value;
    Array<double, N> by;

    // NVRTC 13.0 aborts on a default argument in braces, so each form is written out.
    INLINE Dual() : Dual(0.0) {}
    INLINE Dual(double constant) : value(constant), by() {}
    INLINE Dual(double value, const Array<double, N> &by) : value(value), by(by) {}

    // The variable of this `number`.
    static INLINE Dual variable(double value, int number) {
        Dual result(value);
        EACH(k, N) result.by[k] = k == number;
        return result;
    }

    // Returns a function of this, from its value and its derivative.
    INLINE Dual chain(double result, double slope) const {
        Dual chained(result);
        EACH(k, N) chained.by[k] = slope * by[k];
        return chained;
    }

    // Returns a function of this and `b`, from its value and its two derivatives.
    INLINE Dual chain(double result, double slope, const Dual &b, double by_b) const {
        Dual chained(result);
        EACH(k, N) chained.by[k] = slope * by[k] + by_b * b.by[k];
        return chained;
    }

    friend INLINE Dual operator+(const Dual &a, const Dual &b) { return a.chain(a.value + b.value, 1.0, b, 1.0); }
    friend INLINE Dual operator-(const Dual &a, const Dual &b) { return a.chain(a.value - b.value, 1.0, b, -1.0); }
    friend INLINE Dual operator*(double a, const Dual &b) { return b.chain(a * b.value, a); }
    friend INLINE Dual operator*(const Dual &a, const Dual &b) {
        return a.chain(a.value * b.value, b.value, b, a.value);
    }

    friend INLINE Dual operator/(const Dual &a, const Dual &b) {
        double ratio = a.value / b.value, inverse = 1.0 / b.value;
        return a.chain(ratio, inverse, b, -ratio * inverse);
    }
};

// A root or a power may have no derivative at zero, so it is given none there.
template <int N> INLINE Dual<N> sqrt(const Dual<N> &a) {
    double root = sqrt(a.value);
    return a.chain(root, root > 0.0 ? 0.5 / root : 0.0);
}

// The usual exponents of the laws are spared the general power.
INLINE double power_of(double a, double exponent) {
    return exponent == 0.5 ? sqrt(a) : exponent == 1.0 ? a : exp(exponent * log(a));
}

template <int N> INLINE Dual<N> power_of(const Dual<N> &a, double exponent) {
    double power = a.value > 0.0 ? power_of(a.value, exponent) : 0.0;
    return a.chain(power, a.value > 0.0 ? exponent * power / a.value : 0.0);
}

// Branches compare these, so that they are the same for plain and dual numbers.
INLINE double value_of(double a) { return a; }
template <int N> INLINE double value_of(const Dual<N> &a) { return a.value; }

template <typename T> INLINE T lesser(const T &a, const T &b) { return value_of(a) < value_of(b) ? a : b; }
template <typename T> INLINE T greater(const T &a, const T &b) { return value_of(a) > value_of(b) ? a : b; }

// Calls `project`, which returns a trial `stress` to the yield surface in numbers of either kind.
// `tangent`, unless it is null, arrives as the derivative of the trial stress and leaves as that of the returned one.
template <typename Project> INLINE Mode differentiate(Voigt &stress, Stiffness *tangent, Project project) {
    if (!tangent) return project(stress);
    Array<Dual<6>, 6> dual;
    EACH(i, 6) dual[i] = {stress[i], (*tangent)[i]};
    Mode mode = project(dual);
    EACH(i, 6) stress[i] = dual[i].value, (*tangent)[i] = dual[i].by;
    return mode;
}
