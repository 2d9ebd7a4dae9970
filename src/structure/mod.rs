//! The finite elements of plates, bars and interfaces.
//!
//! Each is a matrix B, from the movement of its nodes to generalised strains, and sections that turn those into stresses.
//! A strain is integrated over the part that its point stands for, so the nodal forces are Bᵀ times the stresses.
//! A rotation is the movement of a second node, divided by one length for the whole model, the arm.

pub mod contact;
mod limits;
pub mod line;
mod points;
pub mod shell;

use std::sync::Arc;

use nalgebra::{DMatrix, DVector, DVectorView};

pub use contact::Coulomb;
pub use limits::Limit;
pub use points::{Geometry, Plate, RESULTANTS, front};

use crate::tensor::Vec3;

/// Strains that yield together. They are the rows of B from `first` on.
pub struct Section {
    pub first: usize,
    pub stiffness: DMatrix<f64>,
    pub limits: Arc<[Limit]>,
}

pub struct Element {
    pub strains: DMatrix<f64>,
    pub sections: Vec<Section>,
    /// This turns the stresses into the [`RESULTANTS`] at each node, where the element has any.
    pub readout: DMatrix<f64>,
}

/// How an element behaves in a stage.
#[derive(Clone, Copy)]
pub enum Behaviour<'a> {
    Elastic,
    /// It yields at its limits, divided by this.
    Limited(f64),
    /// A jack holds it at this force, so it has no stiffness.
    Jacked(f64),
    /// It slips and opens, with this strength at each section.
    Sliding(&'a [Coulomb]),
}

/// The values of a section's mode, but for the elastic one, which is zero.
pub const YIELDING: f64 = 1.0;
pub const SLACK: f64 = 2.0;

pub struct Response {
    /// The stresses, then as many numbers that remember gaps and slack, and then the mode of each section.
    pub state: Vec<f64>,
    pub forces: DVector<f64>,
    /// Each section that is not elastic, with the stiffness that its tangent lacks.
    pub losses: Vec<(usize, DMatrix<f64>)>,
}

impl Element {
    /// Makes springs along some `axes`, which stretch by the sum of the nodes' movements times their `weights`.
    /// Each axis comes with its stiffness, and the element stands for so many members.
    pub fn springs(dim: usize, weights: &[f64], axes: &[(Vec3, f64)], count: f64, limits: Vec<Limit>) -> Self {
        let entry = |row: usize, column: usize| count * weights[column / dim] * axes[row].0[column % dim];
        let stiffness = DMatrix::from_diagonal(&DVector::from_fn(axes.len(), |row, _| axes[row].1 / count));
        Self {
            strains: DMatrix::from_fn(axes.len(), weights.len() * dim, entry),
            sections: vec![Section { first: 0, stiffness, limits: limits.into() }],
            readout: DMatrix::zeros(0, 0),
        }
    }

    /// Returns how many numbers its state has.
    pub fn width(&self) -> usize {
        2 * self.strains.nrows() + self.sections.len()
    }

    pub fn stresses<'s>(&self, state: &'s [f64]) -> &'s [f64] {
        &state[..self.strains.nrows()]
    }

    pub fn modes<'s>(&self, state: &'s [f64]) -> &'s [f64] {
        &state[2 * self.strains.nrows()..self.width()]
    }

    /// Returns what comes of a `movement` of the nodes, from the `committed` state.
    pub fn respond(&self, committed: &[f64], movement: &DVector<f64>, law: Behaviour) -> Response {
        let (rows, strains) = (self.strains.nrows(), &self.strains * movement);
        let (mut state, mut losses) = (committed.to_vec(), Vec::new());
        let (stresses, rest) = state.split_at_mut(rows);
        let (memories, modes) = rest.split_at_mut(rows);
        for (index, (section, mode)) in self.sections.iter().zip(modes).enumerate() {
            let (first, size) = (section.first, section.stiffness.nrows());
            let (stress, memory) = (&mut stresses[first..first + size], &mut memories[first..first + size]);
            let change = &section.stiffness * strains.rows(first, size);
            stress.iter_mut().zip(&change).for_each(|(stress, change)| *stress += change);
            let softened = match law {
                Behaviour::Elastic => None,
                Behaviour::Limited(divisor) => limits::return_map(section, divisor, stress, memory),
                Behaviour::Sliding(strengths) => strengths[index].return_map(&section.stiffness, stress, memory),
                Behaviour::Jacked(force) => {
                    stress[0] = force;
                    None
                }
            };
            *mode = softened.as_ref().map_or(0.0, |own| own.0);
            losses.extend(softened.map(|(_, loss)| (index, loss)));
        }
        Response { forces: self.strains.tr_mul(&DVectorView::from_slice(&state[..rows], rows)), state, losses }
    }

    /// Returns Bᵀ D B over some sections, each with its own D. `strains` is B, for any unknowns.
    pub fn matrix<'d>(
        &self,
        strains: &DMatrix<f64>,
        parts: impl Iterator<Item = (usize, &'d DMatrix<f64>)> + Clone,
    ) -> DMatrix<f64> {
        let (rows, columns, mut row) = (parts.clone().map(|own| own.1.nrows()).sum(), strains.ncols(), 0);
        let (mut left, mut right) = (DMatrix::zeros(columns, rows), DMatrix::zeros(rows, columns));
        for (section, stiffness) in parts {
            let own = strains.rows(self.sections[section].first, stiffness.nrows());
            own.transpose_to(&mut left.columns_mut(row, own.nrows()));
            stiffness.mul_to(&own, &mut right.rows_mut(row, own.nrows()));
            row += own.nrows();
        }
        left * right
    }
}

#[cfg(test)]
mod tests;
