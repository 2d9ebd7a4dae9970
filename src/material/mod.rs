//! Constitutive laws. Each is written once, under `kernels/laws/`, and this is the host's way to it.

mod factors;
mod law;
mod native;
mod sample;
mod setting;

pub use factors::StrengthFactors;
pub use law::{Flow, HARDENING, Key, MAX_CURVE_ROWS, Need, Parameter, Pores, SOFTENING, Setting};
pub use native::{
    Law, Material, Points, Relief, ReliefTangent, fits_curve, iterate_width, plastic_width, relief_tangent,
};
pub use sample::Sample;

#[cfg(test)]
mod limiter_tests;
#[cfg(test)]
pub mod path_tests;
#[cfg(test)]
pub mod tests;
