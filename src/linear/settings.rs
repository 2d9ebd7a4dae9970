//! The choice of solver, and the shape of the system that it is made for.

use std::sync::Arc;

use super::{bicgstab, cg, deflation, gmres};
use crate::ranks::Owned;
use crate::sparse::Pattern;

/// The largest 2D and 3D systems, in unknowns, on which multigrid may give way to a direct solve.
pub const RESCUE_LIMITS: [usize; 2] = [400_000, 40_000];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Auto,
    Cg,
    Bicgstab,
    Gmres,
    Direct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preconditioning {
    Multigrid,
    Jacobi,
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub method: Method,
    /// If none is named, it is multigrid.
    pub preconditioning: Option<Preconditioning>,
    /// Whether to use the vendor's sparse product.
    pub library_product: bool,
}

/// The sparsity of a system.
#[derive(Clone)]
pub struct Layout {
    /// The dimension of the space that its graph lies in, which decides the fill of a direct solve.
    pub dim: usize,
    /// The number of rows in a block.
    pub block: usize,
    /// The pattern of the matrix, and of each coarser one that its owner can assemble.
    pub patterns: Vec<Arc<Pattern>>,
}

impl Layout {
    pub fn whole_unknowns(&self) -> usize {
        self.patterns[0].whole_columns() * self.block
    }

    pub fn owned(&self) -> Owned {
        self.patterns[0].owned(self.block)
    }

    /// Returns the length of this rank's vectors.
    pub fn unknowns(&self) -> usize {
        self.patterns[0].rows() * self.block
    }

    /// Says whether the unknowns are within the `limits` for 2D and 3D.
    pub fn is_within(&self, limits: [usize; 2]) -> bool {
        self.whole_unknowns() <= limits[self.dim - 2]
    }
}

impl Settings {
    /// Naming a preconditioner or a product asks for iteration.
    pub(super) fn is_free_to_choose(&self) -> bool {
        self.method == Method::Auto && self.preconditioning.is_none() && !self.library_product
    }

    pub(super) fn has_multigrid(&self) -> bool {
        matches!(self.preconditioning, None | Some(Preconditioning::Multigrid))
    }

    /// Says whether a solve may factor the matrix, from the start or as a rescue.
    pub fn may_factor(&self, layout: &Layout) -> bool {
        self.method == Method::Direct || (self.has_multigrid() && layout.is_within(RESCUE_LIMITS))
    }

    /// Returns the method for a matrix that is `symmetric` or not.
    pub(super) fn method_for(&self, symmetric: bool) -> Method {
        match self.method {
            Method::Auto | Method::Cg if symmetric => Method::Cg,
            // CG has no footing on an unsymmetric matrix.
            Method::Auto | Method::Cg if self.has_multigrid() => Method::Gmres,
            Method::Auto | Method::Cg => Method::Bicgstab,
            chosen => chosen,
        }
    }

    /// Returns the most vectors that iteration takes: its scratch, and its deflation.
    pub fn vectors(&self, symmetric: bool) -> [usize; 2] {
        match self.method_for(symmetric) {
            Method::Direct => [0, 0],
            Method::Gmres => [gmres::VECTORS, 0],
            Method::Bicgstab => [bicgstab::VECTORS, 0],
            _ => [cg::VECTORS, deflation::VECTORS],
        }
    }
}
