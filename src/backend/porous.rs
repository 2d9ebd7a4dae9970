//! The part of a back end that lets water flow. Pore pressure is linear between the corners of the cells, so its
//! matrices have one number for each pair of corners.

use std::sync::Arc;

use super::algebra::Matrices;
use crate::error::Result;
use crate::model::Domain;
use crate::sparse::Pattern;

/// What water meets in one cell. It is all zero where the cell takes no part.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct CellPores {
    /// The conductivity k along each axis.
    pub conductivity: [f64; 3],
    /// The skeleton's compliance c under a load with no lateral strain.
    pub compliance: f64,
}

/// One corner in an iteration on seepage.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SeepNode {
    /// The total head. Below the corner's height, it is the level of the water under the corner.
    pub head: f64,
    pub height: f64,
    /// How far the head can fall below the corner before it has no water to give.
    pub drop: f64,
    /// One if the head is an unknown, and zero if it is held.
    pub free: f64,
    /// One if the edges of negative conductance count at the corner, and zero if it is too dry for them.
    pub wet: f64,
    /// What storage adds to the diagonal of the Jacobian.
    pub storing: f64,
}

/// The matrices that couple pore pressure to displacement.
pub struct Biot<M> {
    /// M = ∫ c N N, on the corners.
    pub mass: M,
    /// The part of M that the element's projection of volume leaves out. No movement resists those pressures.
    pub unseen: M,
    /// Q = ∫ B̄ᵀ m N, which gives the forces of a pressure, with a row for each component of each node.
    pub pushing: M,
    /// Qᵀ, which gives the gain in volume about each corner.
    pub swelling: M,
}

/// Each matrix is whole in the rows that the rank owns. The ghosts of every vector must be up to date.
pub trait Porous: Matrices {
    /// Assembles H = ∫ ∇N · k ∇N.
    ///
    /// The part of the gradient that varies within a cell is taken at its corners. A rectangle of any shape then joins
    /// only the ends of its edges, so that water never flows toward a higher head.
    fn conductance(&self, domain: &Domain, cells: &[CellPores]) -> Result<Self::Matrix>;
    /// Assembles the coupling. The `patterns` are those of Q and Qᵀ.
    fn biot(&self, domain: &Domain, cells: &[CellPores], patterns: &[Arc<Pattern>; 2]) -> Result<Biot<Self::Matrix>>;
    /// Sets `block` = S + span H, for the `matrices` H, M and M's unseen part. S has the corners' `storage`, that part,
    /// and as much of the lumping of M, times `lumping`, as keeps a short span from making pressures oscillate.
    /// It also sets `schur` to `block` plus the rest of M, with the identity where a corner is not `free`.
    fn drain(
        &self,
        matrices: [&Self::Matrix; 3],
        span_and_lumping: [f64; 2],
        storage_and_free: [&Self::Vector; 2],
        block_and_schur: [&mut Self::Matrix; 2],
    ) -> Result<()>;
    /// Finds the flow out of each of the `nodes` to its neighbours, with a free surface, and its `jacobian`.
    /// Each row of `flows` has that flow, and then a number that is positive if the node's water bears on another's.
    fn seep(
        &self,
        conductance: &Self::Matrix,
        nodes: &Self::Vector,
        flows: &mut Self::Vector,
        jacobian: &mut Self::Matrix,
    ) -> Result<()>;
}
