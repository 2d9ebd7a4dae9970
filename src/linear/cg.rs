//! Flexible conjugate gradients, which tolerate a preconditioner in single precision (Notay, 2000).

use super::deflation::Deflation;
use super::system::System;
use crate::backend::Vectors;
use crate::error::Result;

pub const VECTORS: usize = 4;

/// Returns the norm of the residual.
pub fn solve<B: Vectors>(
    system: &mut System<B>,
    work: &mut Vec<B::Vector>,
    deflation: &Deflation<B>,
    b: &B::Vector,
    x: &mut B::Vector,
) -> Result<f64> {
    let (backend, owned) = (system.backend, system.owned);
    system.reserve(work, VECTORS)?;
    let [r, z, p, q, ..] = &mut work[..] else { unreachable!("reserved above") };
    backend.copy(b, r)?;
    deflation.start(backend, x, r)?;
    let mut square = backend.dot(r, r, owned)?;
    // r · z and p · q of the iteration before.
    let mut last: Option<(f64, f64)> = None;
    while !system.is_done(square.sqrt()) {
        let descent = if system.is_plain() && deflation.is_empty() {
            backend.axpby(p, last.map_or(0.0, |(descent, _)| square / descent), &[(1.0, r)])?;
            square
        } else {
            system.precondition(r, z)?;
            // The residual and q are both orthogonal to the deflated directions, so one pass of sums serves.
            let dots = backend.dots(&[vec![&*r, &*q], deflation.images()].concat(), z, owned)?;
            let terms = [vec![(1.0, &*z)], deflation.conjugating(&dots[2..])].concat();
            backend.axpby(p, last.map_or(0.0, |(_, curvature)| -dots[1] / curvature), &terms)?;
            dots[0]
        };
        system.multiply(p, q)?;
        let curvature = backend.dot(p, q, owned)?;
        if !(curvature > 0.0 && descent != 0.0) {
            break;
        }
        square = backend.cg_update(x, r, descent / curvature, p, q, owned)?;
        last = Some((descent, curvature));
    }
    Ok(square.sqrt())
}
