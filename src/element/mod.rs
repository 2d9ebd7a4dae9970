//! Elements: a shape, its integration rule, and the projection that keeps it from locking.

mod basis;
pub mod geometry;
pub mod kinematics;
pub mod quadrature;
mod shape;

use nalgebra::{DMatrix, DVector};

pub use basis::interpolate;
use geometry::Table;
use quadrature::{extrude, gauss, pyramid, tetrahedron, triangle};
pub use shape::{MAX_FACES, MAX_NODES, Shape};

use crate::tensor::Vec3;

/// The most integration points that any element has.
pub const MAX_POINTS: usize = 27;
/// The most corners that any element has.
pub const MAX_CORNERS: usize = 8;
/// The points of a cell that has a limiter.
pub const LIMITED_POINTS: usize = 4;
/// The length of `Relief` in `kernels/law/limiter.cuh`: the volumetric strain that the limiter adds at each point, then
/// its `compliance`, which is zero unless it adds any, and its `friction`.
pub const RELIEF_WIDTH: usize = LIMITED_POINTS + 2;

/// The treatment of the volumetric strain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integration {
    /// The volumetric strain is projected (B-bar) wherever the plain element would lock.
    Auto,
    /// The strain is taken from the displacements at every point, with no projection.
    Full,
}

/// An isoparametric solid element: a shape with its quadrature rule and its B-bar projection.
#[derive(Clone)]
pub struct Element {
    pub shape: Shape,
    pub axisymmetric: bool,
    /// The shape functions at the integration points.
    pub table: Table,
    /// The linear functions of the corners at the same points, for the first coarse level.
    pub corner_table: Table,
    /// The volumetric strain is projected on the first `modes` of 1, ξ, η, ζ; 0 leaves it alone.
    pub modes: usize,
    /// Whether the pressure within a cell is limited, as `kernels/law/limiter.cuh` describes.
    pub is_limited: bool,
    /// The least-squares fit that takes values at the integration points to the corners.
    fit: DMatrix<f64>,
}

impl Element {
    pub fn new(shape: Shape, integration: Integration, axisymmetric: bool) -> Self {
        use Shape::*;
        let linear_modes = shape.dim() + 1;
        let (rule, modes) = match shape {
            // With one point, a ring could turn about that point for free.
            Tri3 if axisymmetric => (triangle(3), 1),
            Tri3 => (triangle(1), 0),
            Tri6 => (triangle(3), 0),
            Tet4 => (tetrahedron(1), 0),
            Tet10 => (tetrahedron(4), 0),
            Wedge6 => (extrude(&triangle(3), 2, 2), 1),
            Wedge15 | Wedge18 => (extrude(&triangle(6), 2, 3), linear_modes),
            Pyramid5 => (pyramid(2), 1),
            Pyramid13 | Pyramid14 => (pyramid(3), linear_modes),
            _ if shape.is_linear() => (gauss(shape, 2), 1),
            _ => (gauss(shape, 3), linear_modes),
        };
        let corner_table = Table::new(shape.linear(), rule.clone());
        Self {
            shape,
            axisymmetric,
            modes: if integration == Integration::Auto { modes } else { 0 },
            is_limited: false,
            fit: least_squares(&corner_table),
            table: Table::new(shape, rule),
            corner_table,
        }
    }

    /// Returns the element with the pressure limiter, if it is a tet10.
    pub fn limited(self) -> Self {
        Self { is_limited: self.shape == Shape::Tet10, ..self }
    }

    #[inline(always)]
    pub fn points(&self) -> usize {
        self.table.rule.len()
    }

    /// Returns how many numbers the limiter leaves of each cell.
    #[inline(always)]
    pub fn relief_width(&self) -> usize {
        if self.is_limited { RELIEF_WIDTH } else { 0 }
    }

    /// Returns the projection's basis 1, ξ, η, ζ at an integration point.
    #[inline(always)]
    pub fn mode_values(&self, point: usize) -> [f64; 4] {
        let [x, y, z] = self.table.rule[point].0;
        [1.0, x, y, z]
    }

    /// Returns the weight of an integration point's value in the one that is fitted at a corner.
    pub fn fit(&self, corner: usize, point: usize) -> f64 {
        self.fit[(corner, point)]
    }

    /// Returns the weights that extrapolate values at the integration points to a reference point.
    pub fn recovery(&self, at: Vec3) -> Vec<f64> {
        self.fit.tr_mul(&DVector::from_vec(self.shape.linear().values(at))).data.into()
    }
}

/// Returns (NᵀWN)⁻¹NᵀW, where N holds the table's functions at its points and W the rule's weights. With fewer points
/// than functions, it returns the matrix that takes the mean.
fn least_squares(table: &Table) -> DMatrix<f64> {
    let (corners, points) = (table.shape.nodes(), table.rule.len());
    if points < corners {
        return DMatrix::from_element(corners, points, 1.0 / points as f64);
    }
    let values = DMatrix::from_fn(points, corners, |q, a| table.values(q)[a]);
    let weighted = DMatrix::from_fn(corners, points, |a, q| values[(q, a)] * table.rule[q].1);
    (&weighted * values).try_inverse().expect("the points determine a linear field") * weighted
}

#[cfg(test)]
mod tests;
