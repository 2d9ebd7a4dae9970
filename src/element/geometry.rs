//! The map from a reference cell to a cell in space.

use std::sync::OnceLock;

use super::basis::interpolate;
use super::quadrature::{Rule, gauss};
use super::shape::Shape;
use crate::tensor::{Vec3, add_scaled, cross, dot, norm, scaled, sub, unit};

/// The Jacobian ∂x/∂ξ of the map, as its tangents along the reference axes. A plane cell's third one is the unit z.
pub struct Jacobian(pub [Vec3; 3]);

impl Jacobian {
    #[inline(always)]
    pub fn new(dim: usize, gradients: &[Vec3], nodes: &[Vec3]) -> Self {
        let mut tangents = [[0.0; 3]; 3];
        for (gradient, &node) in gradients.iter().zip(nodes) {
            for axis in 0..dim {
                tangents[axis] = add_scaled(tangents[axis], gradient[axis], node);
            }
        }
        if dim < 3 {
            tangents[2] = [0.0, 0.0, 1.0];
        }
        Self(tangents)
    }

    #[inline(always)]
    pub fn determinant(&self) -> f64 {
        dot(self.0[0], cross(self.0[1], self.0[2]))
    }

    /// Returns the rows of the inverse, which are the gradients of the reference coordinates.
    #[inline(always)]
    pub fn inverse(&self) -> [Vec3; 3] {
        let [a, b, c] = self.0;
        let scale = 1.0 / self.determinant();
        [scaled(cross(b, c), scale), scaled(cross(c, a), scale), scaled(cross(a, b), scale)]
    }
}

/// A shape's functions and their gradients, tabulated at the points of a quadrature rule.
#[derive(Clone)]
pub struct Table {
    pub shape: Shape,
    pub rule: Rule,
    values: Vec<f64>,
    gradients: Vec<Vec3>,
}

/// An integration point of a line, face or cell in space.
pub struct QuadraturePoint<'a> {
    pub position: Vec3,
    /// The length, area or volume that the point stands for.
    pub measure: f64,
    /// The unit normal of a face, in the direction that its winding gives.
    pub normal: Vec3,
    pub values: &'a [f64],
}

impl Table {
    pub fn new(shape: Shape, rule: Rule) -> Self {
        let values = rule.iter().flat_map(|&(at, _)| shape.values(at)).collect();
        let gradients = rule.iter().flat_map(|&(at, _)| shape.gradients(at)).collect();
        Self { shape, rule, values, gradients }
    }

    /// Returns a table that integrates the measure of any cell of this shape exactly, curved or not.
    pub fn exact(shape: Shape) -> &'static Self {
        static TABLES: [OnceLock<Table>; Shape::ALL.len()] = [const { OnceLock::new() }; Shape::ALL.len()];
        TABLES[shape as usize].get_or_init(|| Self::new(shape, gauss(shape, if shape.is_linear() { 3 } else { 4 })))
    }

    #[inline(always)]
    pub fn values(&self, point: usize) -> &[f64] {
        &self.values[point * self.shape.nodes()..][..self.shape.nodes()]
    }

    #[inline(always)]
    pub fn gradients(&self, point: usize) -> &[Vec3] {
        &self.gradients[point * self.shape.nodes()..][..self.shape.nodes()]
    }

    pub fn samples<'a>(&'a self, nodes: &'a [Vec3]) -> impl Iterator<Item = QuadraturePoint<'a>> {
        let dim = self.shape.dim();
        self.rule.iter().enumerate().map(move |(point, &(_, weight))| {
            let jacobian = Jacobian::new(dim, self.gradients(point), nodes);
            let [a, b, c] = jacobian.0;
            let normal = cross(a, if dim == 1 { c } else { b });
            let size = [1.0, norm(a), norm(normal), jacobian.determinant().abs()][dim];
            let values = self.values(point);
            QuadraturePoint {
                position: interpolate(values, nodes),
                measure: size * weight,
                normal: scaled(normal, 1.0 / size),
                values,
            }
        })
    }
}

/// Returns the length, area or volume of a line, face or cell.
pub fn measure(shape: Shape, nodes: &[Vec3]) -> f64 {
    Table::exact(shape).samples(nodes).map(|sample| sample.measure).sum()
}

/// Returns a face's unit normal at a reference point, in the direction that its winding gives.
pub fn face_normal(shape: Shape, nodes: &[Vec3], at: Vec3) -> Vec3 {
    let [a, b, c] = Jacobian::new(shape.dim(), &shape.gradients(at), nodes).0;
    unit(cross(a, if shape.dim() == 1 { c } else { b }))
}

/// Inverts the map by Newton's method. Returns the reference coordinates of `target`, which may lie outside the cell,
/// or `None` if the iteration does not converge.
pub fn locate(shape: Shape, nodes: &[Vec3], target: Vec3) -> Option<Vec3> {
    // Coordinates from a survey grid are huge beside a cell; work from its first node.
    let local: Vec<Vec3> = nodes.iter().map(|&node| sub(node, nodes[0])).collect();
    let target = sub(target, nodes[0]);
    let mut at = shape.centre();
    for _ in 0..30 {
        let miss = sub(target, interpolate(&shape.values(at), &local));
        let step = Jacobian::new(shape.dim(), &shape.gradients(at), &local).inverse().map(|row| dot(row, miss));
        at = add_scaled(at, 1.0, step);
        if norm(step) < 1e-11 {
            return Some(at);
        }
    }
    None
}
