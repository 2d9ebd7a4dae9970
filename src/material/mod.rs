//! Constitutive laws. Each is written once, under `kernels/laws/`, and this is the host's way to it.

mod law;
mod native;

pub use law::{Flow, Key, MAX_CURVE_ROWS, Need, Parameter, Pores};
pub use native::{Law, Material, Points, Relaxation, Relief, fits_curve, iterate_width, plastic_width, relaxation};

#[cfg(test)]
mod limiter_tests;
#[cfg(test)]
pub mod tests;
