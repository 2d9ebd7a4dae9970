//! The back end for NVIDIA GPUs, and the only user of cudarc.
#![allow(unsafe_code)]

mod body;
mod dense;
mod device;
mod download;
mod exchange;
pub mod installed;
mod library;
mod lines;
mod matrix;
pub mod nccl;
mod porous;
mod program;
mod single;
mod vectors;
mod versions;

pub use program::Program;
pub use vectors::Cuda;
pub use versions::OLDEST_DRIVER;

use super::{Algebra, Backend};
use crate::error::Result;
use crate::model::Domain;

pub fn has_cusparse() -> bool {
    installed::cusparse().is_ok()
}

impl Algebra for Cuda {
    const DIRECT_LIMITS: [usize; 2] = [20_000, 2_000];

    /// The host factors in a time that goes with the square of the unknowns in 3D, while an iteration takes its launches.
    fn direct_cost(dim: usize, unknowns: usize) -> usize {
        if dim == 2 { 400 } else { (unknowns / 500).pow(2).max(400) }
    }
}

impl Backend for Cuda {
    type Body<'a> = body::CudaBody<'a>;

    const NAME: &str = "cuda";

    fn body<'a>(&'a self, domain: &'a Domain) -> Result<Self::Body<'a>> {
        body::CudaBody::new(self, domain)
    }
}

#[cfg(test)]
mod tests;
