//! What lines and shells share: the strains of a Cosserat body at a point, and the element that its points make.
//!
//! Along a unit tangent a, the body stretches by ∂u/∂s - θ × a and bends by ∂θ/∂s. Both vanish in any rigid movement.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, RowDVector};

use super::{Element, Section};
use crate::element::geometry::{Jacobian, face_normal};
use crate::element::{Shape, interpolate};
use crate::tensor::{Vec3, cross, scaled, sub};

/// What is read at each node: the forces N11, N22 and N12, the moments in the same order, and the shears V1 and V2.
pub const RESULTANTS: usize = 8;
pub(super) const AXIAL: usize = 0;
pub(super) const MOMENT: usize = 3;
pub(super) const SHEAR: usize = 6;
/// The share of its area with which a rectangle resists shear.
const SHEAR_FACTOR: f64 = 5.0 / 6.0;

/// The section of a plate, for a unit of width.
#[derive(Clone, Copy, Debug)]
pub struct Plate {
    pub ea: f64,
    pub ei: f64,
    pub poisson: f64,
    /// The plastic axial force and moment. Either may be endless.
    pub strength: [f64; 2],
}

impl Plate {
    /// Returns the thickness of the solid plate that has its stiffnesses.
    pub fn thickness(&self) -> f64 {
        (12.0 * self.ei / self.ea).sqrt()
    }

    pub(super) fn shear(&self) -> f64 {
        SHEAR_FACTOR * self.ea / (2.0 * (1.0 + self.poisson))
    }

    /// Returns the stiffness of so many normal and shear strains in plane stress, for a `modulus` of stretching or bending.
    pub(super) fn in_plane(&self, modulus: f64, size: usize) -> DMatrix<f64> {
        let entry = |i: usize, j: usize| match (i, j) {
            (2, 2) => 0.5 * (1.0 - self.poisson),
            (2, _) | (_, 2) => 0.0,
            _ if i == j => 1.0,
            _ => self.poisson,
        };
        DMatrix::from_fn(size, size, entry) * (modulus / (1.0 - self.poisson.powi(2)))
    }
}

/// Where an element lies, and how its nodes move.
pub struct Geometry<'a> {
    pub dim: usize,
    pub is_axisymmetric: bool,
    pub shape: Shape,
    pub positions: &'a [Vec3],
    /// The length that scales rotations. It is there if each of the nodes has a node of rotation.
    pub arm: Option<f64>,
}

/// Returns the unit normal on the front of a sheet. In 2D that is to the left of the way in which its nodes run.
pub fn front(shape: Shape, positions: &[Vec3], at: Vec3) -> Vec3 {
    scaled(face_normal(shape, positions, at), if shape.dim() == 1 { -1.0 } else { 1.0 })
}

/// One integration point: its reference coordinates, the part that it stands for, and a row for each strain.
pub(super) struct Point {
    pub at: Vec3,
    pub weight: f64,
    pub rows: Vec<RowDVector<f64>>,
}

pub(super) fn block_diagonal(blocks: &[DMatrix<f64>]) -> DMatrix<f64> {
    let size = blocks.iter().map(DMatrix::nrows).sum();
    let (mut whole, mut first) = (DMatrix::zeros(size, size), 0);
    for block in blocks {
        whole.view_mut((first, first), block.shape()).copy_from(block);
        first += block.nrows();
    }
    whole
}

pub(super) fn diagonal(values: &[f64]) -> DMatrix<f64> {
    DMatrix::from_diagonal(&nalgebra::DVector::from_column_slice(values))
}

impl Geometry<'_> {
    /// Returns the tangents along the reference axes.
    pub(super) fn tangents(&self, at: Vec3) -> [Vec3; 3] {
        let local: Vec<Vec3> = self.positions.iter().map(|&own| sub(own, self.positions[0])).collect();
        Jacobian::new(self.shape.dim(), &self.shape.gradients(at), &local).0
    }

    pub(super) fn position(&self, at: Vec3) -> Vec3 {
        interpolate(&self.shape.values(at), self.positions)
    }

    /// Returns the width of a sheet out of the model's plane.
    pub(super) fn width(&self, at: Vec3) -> f64 {
        if self.is_axisymmetric { TAU * self.position(at)[0] } else { 1.0 }
    }

    /// Returns the row that takes from each node's movement and rotation the `parts` along these two vectors.
    pub(super) fn row(&self, parts: impl Fn(usize) -> [Vec3; 2]) -> RowDVector<f64> {
        let (dim, count) = (self.dim, self.shape.nodes());
        let mut row = RowDVector::zeros(dim * count * (1 + usize::from(self.arm.is_some())));
        for a in 0..count {
            let [moving, turning] = parts(a);
            let turning = if dim == 2 { [turning[2], 0.0, 0.0] } else { turning };
            for i in 0..dim {
                row[a * dim + i] = moving[i];
                self.arm.iter().for_each(|arm| row[(count + a) * dim + i] = turning[i] / arm);
            }
        }
        row
    }

    /// Returns the part `along` a vector of the stretch along a `tangent`, in whose direction the functions have these `slopes`.
    pub(super) fn stretch(&self, at: Vec3, along: Vec3, tangent: Vec3, slopes: &[f64]) -> RowDVector<f64> {
        let values = self.shape.values(at);
        self.row(|a| [scaled(along, slopes[a]), scaled(cross(tangent, along), -values[a])])
    }

    /// Returns the rate at which the rotation `about` a vector changes, in the direction that has these `slopes`.
    pub(super) fn bend(&self, about: Vec3, slopes: &[f64]) -> RowDVector<f64> {
        self.row(|a| [[0.0; 3], scaled(about, slopes[a])])
    }

    /// Makes an element with no limits and a section at each point. The first stresses of a point are these `resultants`,
    /// which are fitted by a linear field to be read at the nodes.
    pub(super) fn element(&self, points: &[Point], stiffness: &DMatrix<f64>, resultants: &[usize]) -> Element {
        let (size, linear) = (stiffness.nrows(), self.shape.linear());
        let rows: Vec<_> = points.iter().flat_map(|own| own.rows.iter().map(|row| row * own.weight)).collect();
        let section = |(q, point): (usize, &Point)| Section {
            first: q * size,
            stiffness: stiffness / point.weight,
            limits: Vec::new().into(),
        };
        let values = |places: Vec<Vec3>| {
            DMatrix::from_row_iterator(places.len(), linear.nodes(), places.iter().flat_map(|&at| linear.values(at)))
        };
        let fit =
            values(points.iter().map(|own| own.at).collect()).pseudo_inverse(1e-9).expect("its bound is positive");
        let weights = values((0..self.shape.nodes()).map(|a| self.shape.position(a)).collect()) * fit;
        let entry = |row: usize, column: usize| {
            let is_read = resultants.get(column % size) == Some(&(row % RESULTANTS));
            if is_read { weights[(row / RESULTANTS, column / size)] } else { 0.0 }
        };
        Element {
            readout: DMatrix::from_fn(RESULTANTS * self.shape.nodes(), rows.len(), entry),
            strains: DMatrix::from_rows(&rows),
            sections: points.iter().enumerate().map(section).collect(),
        }
    }
}
