//! Shape functions, found for each shape from its nodes and the monomials that it spans.

use std::sync::LazyLock;

use nalgebra::DMatrix;

use super::shape::Shape::{self, *};
use crate::tensor::{Vec3, add_scaled};

/// A shape's functions as sums of monomials. The coefficients are the inverse of the Vandermonde matrix at the nodes.
struct Basis {
    /// The powers of ξ, η and ζ in each monomial.
    exponents: Vec<[i32; 3]>,
    /// Column `a` holds the coefficients of node `a`'s function.
    coefficients: DMatrix<f64>,
}

static BASES: LazyLock<[Basis; 16]> = LazyLock::new(|| Shape::ALL.map(Basis::new));

/// Whether the monomial with these powers is in the shape's polynomial space.
fn spans(shape: Shape, powers @ [i, j, k]: [i32; 3]) -> bool {
    let degree = if shape.is_linear() { 1 } else { 2 };
    let fits = powers[shape.dim()..].iter().all(|&p| p == 0) && powers.iter().all(|&p| p <= degree);
    fits && match shape {
        Tri3 | Tri6 | Tet4 | Tet10 => i + j + k <= degree,
        Quad8 | Hex20 => powers.iter().filter(|&&p| p == 2).count() <= 1,
        Wedge6 | Wedge18 => i + j <= degree,
        Wedge15 => i + j <= 2 && i + j + k <= 3,
        _ => true,
    }
}

fn monomial(powers: [i32; 3], at: Vec3) -> f64 {
    (0..3).map(|axis| at[axis].powi(powers[axis].max(0))).product()
}

impl Basis {
    fn new(shape: Shape) -> Self {
        let exponents: Vec<_> = (0..27).map(|n| [n % 3, n / 3 % 3, n / 9]).filter(|&p| spans(shape, p)).collect();
        let n = shape.nodes();
        let vandermonde = DMatrix::from_fn(n, n, |node, m| monomial(exponents[m], shape.position(node)));
        let inverse = vandermonde.try_inverse().expect("the nodes determine the polynomial");
        // Every coefficient is a multiple of 1/8, so rounding makes them exact.
        Self { exponents, coefficients: inverse.map(|c| (c * 8.0).round() / 8.0) }
    }

    /// Evaluates every shape function, given the value of each monomial.
    fn evaluate(&self, term: impl Fn([i32; 3]) -> f64) -> Vec<f64> {
        let terms: Vec<f64> = self.exponents.iter().map(|&powers| term(powers)).collect();
        self.coefficients.column_iter().map(|column| column.iter().zip(&terms).map(|(c, t)| c * t).sum()).collect()
    }
}

impl Shape {
    /// Returns every node's shape function at a reference point.
    pub fn values(self, at: Vec3) -> Vec<f64> {
        BASES[self as usize].evaluate(|powers| monomial(powers, at))
    }

    /// Returns the gradient of every node's shape function, in reference coordinates.
    pub fn gradients(self, at: Vec3) -> Vec<Vec3> {
        let [x, y, z] = [0, 1, 2].map(|axis| {
            BASES[self as usize].evaluate(|mut powers| {
                powers[axis] -= 1;
                f64::from(powers[axis] + 1) * monomial(powers, at)
            })
        });
        (0..self.nodes()).map(|a| [x[a], y[a], z[a]]).collect()
    }
}

/// Returns Σ Nₐ xₐ, for the shape functions N in `values` and the vectors x in `nodal`.
#[inline(always)]
pub fn interpolate(values: &[f64], nodal: &[Vec3]) -> Vec3 {
    let mut sum = [0.0; 3];
    for (&value, &x) in values.iter().zip(nodal) {
        sum = add_scaled(sum, value, x);
    }
    sum
}
