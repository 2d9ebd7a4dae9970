//! Constitutive laws. Each is written once, under `kernels/laws/`, and this is the host's way to it.

mod law;
mod native;

pub use law::{Flow, Key, MAX_CURVE_ROWS, Need, Parameter};
pub use native::{Law, Material, Points, fits_curve, plastic_width};

#[cfg(test)]
pub mod tests;
