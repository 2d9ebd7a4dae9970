//! Vectors in space, and symmetric tensors in Voigt order.

pub type Vec3 = [f64; 3];

/// A symmetric tensor as XX, YY, ZZ, XY, YZ, XZ. Strains hold engineering shears, twice the tensor's.
pub type Voigt = [f64; 6];

/// Row `i` holds the derivatives of stress `i` by the strains.
pub type Stiffness = [Voigt; 6];

pub const VOIGT_NAMES: [&str; 6] = ["xx", "yy", "zz", "xy", "yz", "xz"];
pub const AXES: [Vec3; 3] = [[1., 0., 0.], [0., 1., 0.], [0., 0., 1.]];
pub const AXIS_NAMES: [&str; 3] = ["x", "y", "z"];

/// Returns the number of Voigt components that can be non-zero in a model of `dim` dimensions.
pub const fn components(dim: usize) -> usize {
    2 * dim
}

/// Pads a short slice with zeros.
#[inline(always)]
pub fn padded<const N: usize>(values: &[f64]) -> [f64; N] {
    let mut padded = [0.0; N];
    for i in 0..N {
        padded[i] = if i < values.len() { values[i] } else { 0.0 };
    }
    padded
}

#[inline(always)]
pub fn dot(a: Vec3, b: Vec3) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
pub fn cross(a: Vec3, b: Vec3) -> Vec3 {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline(always)]
pub fn sub(a: Vec3, b: Vec3) -> Vec3 {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[inline(always)]
pub fn scaled(a: Vec3, factor: f64) -> Vec3 {
    [a[0] * factor, a[1] * factor, a[2] * factor]
}

/// `a + factor * b`.
#[inline(always)]
pub fn add_scaled(a: Vec3, factor: f64, b: Vec3) -> Vec3 {
    [a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]]
}

pub fn norm(a: Vec3) -> f64 {
    dot(a, a).sqrt()
}

pub fn unit(a: Vec3) -> Vec3 {
    scaled(a, 1.0 / norm(a))
}

pub fn mean(points: impl IntoIterator<Item = Vec3>) -> Vec3 {
    let (sum, count) = points.into_iter().fold(([0.0; 3], 0.0), |(sum, n), p| (add_scaled(sum, 1.0, p), n + 1.0));
    sum.map(|component| component / count)
}

/// The lowest and highest corner of the box around `points`.
pub fn bounds(points: impl IntoIterator<Item = Vec3>) -> [Vec3; 2] {
    points.into_iter().fold([[f64::INFINITY; 3], [f64::NEG_INFINITY; 3]], |[low, high], p| {
        [[0, 1, 2].map(|i| low[i].min(p[i])), [0, 1, 2].map(|i| high[i].max(p[i]))]
    })
}

/// What is left of `vector` outside an orthonormal `basis`.
pub fn reject(vector: Vec3, basis: &[Vec3]) -> Vec3 {
    basis.iter().fold(vector, |rest, &direction| add_scaled(rest, -dot(rest, direction), direction))
}
