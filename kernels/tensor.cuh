// Vectors in space, and symmetric tensors in Voigt order. Twin of `src/tensor.rs`.
#pragma once

// The laws compile for the host too.
#ifdef __CUDACC__
#define INLINE __device__ __forceinline__
#define OUTLINE __device__ __noinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#else
#include <math.h>
#include <string.h>
#define INLINE inline
#define OUTLINE [[gnu::noinline, gnu::flatten]]
#define UNROLL
#define ROLLED
#endif

// A loop that is unrolled, so that its arrays stay in registers.
#define EACH(i, count) UNROLL for (int i = 0; i < (count); i++)

using Count = long long;

template <typename T, int N> struct Array {
    T items[N];
    INLINE T &operator[](int i) { return items[i]; }
    INLINE const T &operator[](int i) const { return items[i]; }
};

using Vec3 = Array<double, 3>;
// XX, YY, ZZ, XY, YZ, XZ. Strains hold engineering shears.
using Voigt = Array<double, 6>;
// Row `i` holds the derivatives of stress `i` by the strains.
using Stiffness = Array<Voigt, 6>;

INLINE double dot(Vec3 a, Vec3 b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
INLINE Vec3 scaled(Vec3 a, double factor) { return {a[0] * factor, a[1] * factor, a[2] * factor}; }

INLINE Vec3 add_scaled(Vec3 a, double factor, Vec3 b) {
    return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

INLINE Vec3 cross(Vec3 a, Vec3 b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

INLINE double third_of_trace(const Voigt &tensor) { return (tensor[0] + tensor[1] + tensor[2]) / 3.0; }

// J2 of a stress.
INLINE double second_invariant(const Voigt &stress) {
    double mean = third_of_trace(stress), j2 = 0.0;
    EACH(i, 3) j2 += 0.5 * (stress[i] - mean) * (stress[i] - mean) + stress[i + 3] * stress[i + 3];
    return j2;
}

// The root of the sum of the squares of a stress's nine components.
INLINE double size_of(const Voigt &stress) {
    double square = 0.0;
    EACH(k, 6) square += (k < 3 ? 1.0 : 2.0) * stress[k] * stress[k];
    return sqrt(square);
}

INLINE Voigt add_scaled(Voigt a, double factor, const Voigt &b) {
    EACH(k, 6) a[k] += factor * b[k];
    return a;
}
