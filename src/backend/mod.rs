//! The seam between the algorithms and the hardware. Every algorithm above it is written once.

mod algebra;
pub mod allocator;
mod body;
pub mod cpu;
pub mod cuda;
mod porous;

pub use algebra::{
    Algebra, DenseSolves, Exchanges, LineSolves, Matrices, Onto, Product, Relaxation, Smoothing, Storage, Vectors,
};
pub use body::{Backend, Body, Toward, Yielding};
pub use porous::{Biot, CellPores, Porous, SeepNode};

#[cfg(test)]
pub mod porous_tests;
#[cfg(test)]
pub mod tests;
