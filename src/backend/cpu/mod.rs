//! The back end for the host's cores.

mod body;
mod cells;
mod dense;
mod exchange;
mod lines;
mod porous;
mod product;
mod seepage;
mod single;
mod tangent;
mod vectors;

pub use vectors::Cpu;

use super::{Algebra, Backend};
use crate::error::Result;
use crate::model::Domain;

impl Algebra for Cpu {
    const DIRECT_LIMITS: [usize; 2] = [100_000, 3_000];

    fn direct_cost(dim: usize, unknowns: usize) -> usize {
        if dim == 2 { 50 } else { (unknowns / 120).max(50) }
    }
}

impl Backend for Cpu {
    type Body<'a> = body::CpuBody<'a>;

    const NAME: &str = "cpu";

    fn body<'a>(&'a self, domain: &'a Domain) -> Result<Self::Body<'a>> {
        Ok(body::CpuBody::new(domain))
    }
}
