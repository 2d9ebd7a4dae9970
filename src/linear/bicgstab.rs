//! BiCGStab, preconditioned on the right (van der Vorst, 1992).

use super::system::System;
use crate::backend::Vectors;
use crate::error::Result;

pub const VECTORS: usize = 6;

/// Below this cosine between the residual and its shadow, the method starts afresh.
const BREAKDOWN: f64 = 1e-12;

/// Returns the norm of the residual.
pub fn solve<B: Vectors>(
    system: &mut System<B>,
    work: &mut Vec<B::Vector>,
    b: &B::Vector,
    x: &mut B::Vector,
) -> Result<f64> {
    let (backend, owned) = (system.backend, system.owned);
    system.reserve(work, VECTORS)?;
    let [r, shadow, p, v, z, t, ..] = &mut work[..] else { unreachable!("reserved above") };
    backend.copy(b, r)?;
    let mut residual = system.size;
    while !system.is_done(residual) {
        backend.copy(r, shadow)?;
        backend.copy(r, p)?;
        let (start, mut rho) = (residual, residual * residual);
        loop {
            system.precondition(p, z)?;
            system.multiply(z, v)?;
            let alpha = rho / backend.dot(shadow, v, owned)?;
            if !alpha.is_finite() {
                return Ok(residual);
            }
            residual = backend.cg_update(x, r, alpha, z, v, owned)?.sqrt();
            if system.is_done(residual) {
                break;
            }
            system.precondition(r, z)?;
            system.multiply(z, t)?;
            let dots = backend.dots(&[r, t], t, owned)?;
            let omega = dots[0] / dots[1];
            if !omega.is_normal() {
                return Ok(residual);
            }
            residual = backend.cg_update(x, r, omega, z, t, owned)?.sqrt();
            let next = backend.dot(shadow, r, owned)?;
            if system.is_done(residual) || next.abs() < BREAKDOWN * start * residual {
                break;
            }
            let beta = next / rho * alpha / omega;
            backend.axpby(p, beta, &[(1.0, r), (-beta * omega, v)])?;
            rho = next;
        }
    }
    Ok(residual)
}
