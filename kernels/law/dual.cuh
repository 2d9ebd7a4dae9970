// Dual numbers, which give a law its consistent tangent by forward differentiation of its return.
#pragma once
#include "law/law.cuh"

// A value with its derivatives by the six strains.
struct Dual {
    double value;
    Voigt by_strain;

    // NVRTC 13.0 aborts on a default argument in braces, so each form is written out.
    INLINE Dual() : Dual(0.0) {}
    INLINE Dual(double constant) : value(constant), by_strain() {}
    INLINE Dual(double value, const Voigt &by_strain) : value(value), by_strain(by_strain) {}
};

// Returns a function of `a` and `b`, from its value and its derivatives by them.
INLINE Dual chain(double value, double by_a, const Dual &a, double by_b, const Dual &b) {
    Dual result(value);
    EACH(k, 6) result.by_strain[k] = by_a * a.by_strain[k] + by_b * b.by_strain[k];
    return result;
}

INLINE Dual operator+(const Dual &a, const Dual &b) { return chain(a.value + b.value, 1.0, a, 1.0, b); }
INLINE Dual operator-(const Dual &a, const Dual &b) { return chain(a.value - b.value, 1.0, a, -1.0, b); }
INLINE Dual operator*(const Dual &a, const Dual &b) { return chain(a.value * b.value, b.value, a, a.value, b); }

INLINE Dual operator/(const Dual &a, const Dual &b) {
    double ratio = a.value / b.value;
    return chain(ratio, 1.0 / b.value, a, -ratio / b.value, b);
}

// The root has no derivative at zero, so it is given none there.
INLINE Dual sqrt(const Dual &a) {
    double root = sqrt(a.value);
    return chain(root, root > 0.0 ? 0.5 / root : 0.0, a, 0.0, a);
}

// Branches compare these, so that they are the same for plain and dual numbers.
INLINE double value_of(double a) { return a; }
INLINE double value_of(const Dual &a) { return a.value; }

// Calls `project`, which returns a trial `stress` to the yield surface in numbers of either kind.
// `tangent`, unless it is null, arrives as the derivative of the trial stress and leaves as that of the returned one.
template <typename Project> INLINE Mode differentiate(Voigt &stress, Stiffness *tangent, Project project) {
    if (!tangent) return project(stress);
    Array<Dual, 6> dual;
    EACH(i, 6) dual[i] = {stress[i], (*tangent)[i]};
    Mode mode = project(dual);
    EACH(i, 6) stress[i] = dual[i].value, (*tangent)[i] = dual[i].by_strain;
    return mode;
}
