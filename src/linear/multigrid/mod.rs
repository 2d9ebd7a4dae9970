//! Multigrid: the levels that the matrix's owner assembles, then smoothed aggregation (Vaněk, Mandel and Brezina, 1996),
//! then a dense solve.
//!
//! Transfers are built once, on the host. The assembled levels follow every new matrix. The aggregated ones change
//! little, so they are renewed at a restart and when a solve slows down. A few soft modes decide the solve with a nearly
//! singular matrix, so then every level follows every matrix, and none is packed.
//! The cycle runs in single precision, on the matrix divided by a typical diagonal entry.

mod aggregate;
mod cycle;
mod galerkin;
mod hierarchy;
mod lines;
mod prolongator;
mod scalar;
mod smoother;
mod spread;

pub use cycle::Multigrid;
pub use hierarchy::{Hierarchy, NearNullSpace};
pub use scalar::ScalarMultigrid;
