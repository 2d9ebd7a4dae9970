//! Coarse matrices by Galerkin's product, Pᵀ A P.

use std::sync::Arc;

use super::spread::Transfer;
use crate::backend::cpu::Cpu;
use crate::backend::{Exchanges, Matrices};
use crate::error::Result;
use crate::ranks::Halo;
use crate::sparse::{BlockMatrix, Pattern};

/// The storage of `coarse = restrict half`, where `half = A prolong`.
pub struct Galerkin<B: Exchanges> {
    pub prolong: B::Matrix,
    /// The pattern of `prolong`.
    pub transfer: Arc<Pattern>,
    pub restrict: B::Matrix,
    half: B::Matrix,
    pub coarse: B::Matrix,
    /// These bring what other ranks have found of `half`, and of a `coarse` that is gathered.
    routes: [Option<B::Route>; 2],
    /// The halo that gathers a coarse vector.
    pub gathering: Option<Arc<Halo>>,
}

impl<B: Exchanges> Galerkin<B> {
    /// Takes the patterns from the host, and finds the values on the back end.
    pub fn new(backend: &B, matrix: &B::Matrix, transfer: Transfer) -> Result<Self> {
        let Transfer { prolong, restrict, half, coarse, half_halo, gathering } = transfer;
        let (size, route) = (prolong.size, |halo: Option<&Arc<Halo>>| halo.map(|own| backend.route(own)).transpose());
        let mut product = Self {
            transfer: prolong.pattern.clone(),
            prolong: backend.upload_matrix(prolong)?,
            restrict: backend.upload_matrix(restrict)?,
            half: backend.matrix(&Arc::new(half), size)?,
            coarse: backend.matrix(&Arc::new(coarse), size)?,
            routes: [route(half_halo.as_ref())?, route(gathering.as_ref().map(|[_, entries]| entries))?],
            gathering: gathering.map(|[rows, _]| rows),
        };
        product.refresh(backend, matrix).map(|()| product)
    }

    pub fn refresh(&mut self, backend: &B, matrix: &B::Matrix) -> Result<()> {
        backend.spgemm(matrix, &self.prolong, &mut self.half)?;
        self.routes[0].iter().try_for_each(|route| backend.exchange_blocks(route, &mut self.half))?;
        backend.spgemm(&self.restrict, &self.half, &mut self.coarse)?;
        self.routes[1].iter().try_for_each(|route| backend.exchange_blocks(route, &mut self.coarse))
    }
}

/// Multiplies on the host, and finds the pattern of the product too.
pub fn host_product(left: &BlockMatrix, right: &BlockMatrix) -> Result<BlockMatrix> {
    let mut product = BlockMatrix::zeros(Arc::new(left.pattern.product(&right.pattern)), left.size);
    Cpu.spgemm(left, right, &mut product)?;
    Ok(product)
}
