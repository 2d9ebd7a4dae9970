//! Strains from displacements, and forces from stresses, in one cell. Twin of `kernels/kinematics.cuh`.

use std::f64::consts::TAU;

use super::geometry::{Jacobian, Table};
use super::{Element, MAX_NODES, MAX_POINTS, interpolate};
use crate::sparse::block;
use crate::tensor::{Vec3, Voigt, add_scaled, dot, scaled};

/// The derivatives of one shape function at an integration point, which make up its node's part of the matrix B.
#[derive(Clone, Copy, Default)]
pub struct Gradient {
    /// The gradient ∂N/∂x.
    pub spatial: Vec3,
    /// The hoop term N / r. It is zero unless the model is axisymmetric.
    pub hoop: f64,
}

impl Gradient {
    /// Returns the strain B u when this node alone moves by `u`.
    #[inline(always)]
    pub fn strain(&self, u: Vec3) -> Voigt {
        let g = self.spatial;
        let zz = g[2] * u[2] + self.hoop * u[0];
        [g[0] * u[0], g[1] * u[1], zz, g[1] * u[0] + g[0] * u[1], g[2] * u[1] + g[1] * u[2], g[2] * u[0] + g[0] * u[2]]
    }

    /// Returns Bᵀ s, this node's force for each unit of volume under the stress `s`.
    #[inline(always)]
    pub fn force(&self, s: &Voigt) -> Vec3 {
        let g = self.spatial;
        [dot(g, [s[0], s[3], s[5]]) + self.hoop * s[2], dot(g, [s[3], s[1], s[4]]), dot(g, [s[5], s[4], s[2]])]
    }
}

/// An element's weights and gradients on one cell. It is reused for one cell after another.
pub struct Kinematics<'a> {
    pub element: &'a Element,
    /// The volume that each point stands for.
    pub weights: [f64; MAX_POINTS],
    pub positions: [Vec3; MAX_POINTS],
    inverses: [[Vec3; 3]; MAX_POINTS],
    /// The inverse of the Gram matrix ∫ φₘ φₙ dV of the projection's basis φ.
    gram_inverse: block::Block<4>,
    nodes: usize,
    gradients: [[Gradient; MAX_NODES]; MAX_POINTS],
}

impl<'a> Kinematics<'a> {
    pub fn new(element: &'a Element) -> Self {
        Self {
            element,
            weights: [0.0; MAX_POINTS],
            positions: [[0.0; 3]; MAX_POINTS],
            inverses: [[[0.0; 3]; 3]; MAX_POINTS],
            gram_inverse: [[0.0; 4]; 4],
            nodes: 0,
            gradients: [[Gradient::default(); MAX_NODES]; MAX_POINTS],
        }
    }

    /// Evaluates the element on the cell whose nodes lie at these positions.
    #[inline(always)]
    pub fn place(&mut self, nodes: &[Vec3]) {
        let element = self.element;
        let mut gram = [[0.0; 4]; 4];
        for q in 0..element.points() {
            let gradients = element.table.gradients(q);
            let jacobian = if element.shape.dim() == 3 {
                Jacobian::new(3, gradients, nodes)
            } else {
                Jacobian::new(2, gradients, nodes)
            };
            self.positions[q] = interpolate(element.table.values(q), nodes);
            let ring = if element.axisymmetric { TAU * self.positions[q][0] } else { 1.0 };
            self.weights[q] = element.table.rule[q].1 * jacobian.determinant() * ring;
            self.inverses[q] = jacobian.inverse();
            let modes = element.mode_values(q);
            for m in 0..element.modes {
                for n in 0..element.modes {
                    gram[m][n] += self.weights[q] * modes[m] * modes[n];
                }
            }
        }
        if element.modes > 0 {
            self.gram_inverse = block::inverse(&gram);
        }
        self.select(&element.table);
    }

    /// Switches to the functions of `table`, on the same cell and points.
    #[inline(always)]
    pub fn select(&mut self, table: &Table) {
        self.nodes = table.shape.nodes();
        for q in 0..self.element.points() {
            let [a, b, c] = self.inverses[q];
            let curvature = if self.element.axisymmetric { 1.0 / self.positions[q][0] } else { 0.0 };
            for ((gradient, g), value) in self.gradients[q].iter_mut().zip(table.gradients(q)).zip(table.values(q)) {
                let spatial = add_scaled(add_scaled(scaled(a, g[0]), g[1], b), g[2], c);
                *gradient = Gradient { spatial, hoop: value * curvature };
            }
        }
    }

    /// Returns the gradient of each corner's linear function at a point.
    pub fn corner_gradients(&self, point: usize) -> impl Iterator<Item = Vec3> {
        let [a, b, c] = self.inverses[point];
        let spatial = move |g: &Vec3| add_scaled(add_scaled(scaled(a, g[0]), g[1], b), g[2], c);
        self.element.corner_table.gradients(point).iter().map(spatial)
    }

    pub fn volume(&self) -> f64 {
        self.weights[..self.element.points()].iter().sum()
    }

    #[inline(always)]
    pub fn gradients(&self, point: usize) -> &[Gradient] {
        &self.gradients[point][..self.nodes]
    }

    /// Replaces the mean normal component of each tensor by its L² projection on the modes. This is the B-bar method
    /// of Hughes (1980), "Generalization of selective integration procedures to anisotropic and nonlinear media".
    /// The map is its own adjoint, so it serves strains and stresses alike.
    #[inline(always)]
    pub fn project(&self, tensors: &mut [Voigt]) {
        let element = self.element;
        if element.modes == 0 {
            return;
        }
        // Plane strain keeps its zz strain at zero.
        let normals = if element.shape.dim() == 2 && !element.axisymmetric { 2 } else { 3 };
        let mean = |tensor: &Voigt| tensor[..normals].iter().sum::<f64>() / normals as f64;
        let mut moments = [0.0; 4];
        for (q, tensor) in tensors.iter().enumerate() {
            let (modes, amount) = (element.mode_values(q), self.weights[q] * mean(tensor));
            for m in 0..4 {
                moments[m] += modes[m] * amount;
            }
        }
        let dot4 = |a: [f64; 4], b: [f64; 4]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
        let coefficients = self.gram_inverse.map(|row| dot4(row, moments));
        for (q, tensor) in tensors.iter_mut().enumerate() {
            let change = dot4(coefficients, element.mode_values(q)) - mean(tensor);
            for component in tensor[..normals].iter_mut() {
                *component += change;
            }
        }
    }

    /// Computes the strain ε = B̄ u at each integration point.
    #[inline(always)]
    pub fn strains(&self, displacements: &[Vec3], strains: &mut [Voigt]) {
        for (q, strain) in strains.iter_mut().enumerate() {
            let mut sum = [0.0; 6];
            for (gradient, &u) in self.gradients(q).iter().zip(displacements) {
                let part = gradient.strain(u);
                for k in 0..6 {
                    sum[k] += part[k];
                }
            }
            *strain = sum;
        }
        self.project(strains);
    }

    /// Computes the internal force f = ∫ B̄ᵀ σ dV at each node. `stresses` is overwritten.
    #[inline(always)]
    pub fn forces(&self, stresses: &mut [Voigt], forces: &mut [Vec3]) {
        self.project(stresses);
        forces.fill([0.0; 3]);
        for (q, stress) in stresses.iter().enumerate() {
            for (gradient, force) in self.gradients(q).iter().zip(&mut *forces) {
                *force = add_scaled(*force, self.weights[q], gradient.force(stress));
            }
        }
    }
}
