//! Chebyshev smoothing over the inverses of the diagonal blocks, or over solves along lines.

use nalgebra::DMatrix;

use crate::backend::{LineSolves, Onto, Relaxation, Storage, Vectors};
use crate::error::Result;
use crate::noise::noise;
use crate::ranks::Owned;

/// Lanczos steps in an estimate of the largest eigenvalue.
const LANCZOS_STEPS: usize = 10;
/// The estimate is low, and the eigenvalue grows as the matrix changes.
const MARGIN: f64 = 1.1;

pub struct Smoother<B: LineSolves> {
    pub matrix: B::Matrix32,
    /// This is D⁻¹ divided by `largest`, so that the steps never change.
    inverse: Inverse<B>,
    /// A bound on the eigenvalues of D⁻¹ A.
    largest: f64,
    steps: Vec<Relaxation>,
    owned: Owned,
    spare: B::Vector32,
    /// The vector that the estimate of `largest` starts from.
    noise: B::Vector32,
    /// Scratch for the estimate. The finest level borrows it.
    work: Vec<B::Vector>,
}

/// What stands for D⁻¹.
enum Inverse<B: LineSolves> {
    Blocks(B::Matrix32),
    /// The factors of the lines, and room for a residual.
    Lines(B::Lines, B::Vector32),
}

impl<B: LineSolves> Inverse<B> {
    fn refresh(&mut self, backend: &B, matrix: &B::Matrix, scale: f64) -> Result<()> {
        match self {
            Self::Blocks(blocks) => backend.invert_diagonal(matrix, scale, blocks),
            Self::Lines(lines, _) => backend.factor_lines(matrix, scale, lines),
        }
    }

    /// `x = weight D⁻¹ b`.
    fn apply(&mut self, backend: &B, weight: f32, b: &B::Vector32, x: &mut B::Vector32) -> Result<()> {
        match self {
            Self::Blocks(blocks) => backend.spmv32(blocks, weight, b, Onto::Zero, x),
            Self::Lines(lines, _) => {
                backend.relax_lines(lines, Relaxation { momentum: 0.0, weight, from_zero: true }, b, None, x)
            }
        }
    }

    fn relax(
        &mut self,
        backend: &B,
        matrix: &B::Matrix32,
        step: Relaxation,
        b: &B::Vector32,
        x: &B::Vector32,
        previous: &mut B::Vector32,
    ) -> Result<()> {
        match self {
            Self::Blocks(blocks) => backend.relax([matrix, blocks], step, b, x, previous),
            Self::Lines(lines, residual) => {
                backend.spmv32(matrix, -1.0, x, Onto::Other(b), residual)?;
                backend.relax_lines(lines, step, residual, Some(x), previous)
            }
        }
    }
}

/// The steps that damp the eigenvalues from `lowest` to 1.
fn chebyshev(degree: usize, lowest: f64) -> Vec<Relaxation> {
    let (centre, radius) = (0.5 * (1.0 + lowest), 0.5 * (1.0 - lowest));
    let mut rho = radius / centre;
    let mut steps = vec![Relaxation { momentum: 0.0, weight: (1.0 / centre) as f32, from_zero: true }];
    for _ in 1..degree {
        let next = 1.0 / (2.0 * centre / radius - rho);
        steps.push(Relaxation {
            momentum: (next * rho) as f32,
            weight: (2.0 * next / radius) as f32,
            from_zero: false,
        });
        rho = next;
    }
    steps
}

impl<B: LineSolves> Smoother<B> {
    pub fn new(
        backend: &B,
        like: &B::Matrix,
        (len, owned): (usize, Owned),
        storage: Storage,
        is_finest: bool,
        lines: Option<B::Lines>,
    ) -> Result<Self> {
        let mut start = backend.vector32(len)?;
        backend.narrow(&backend.vector_from(&noise(len))?, 1.0, &mut start)?;
        Ok(Self {
            matrix: backend.matrix32(like, storage)?,
            inverse: match lines {
                Some(lines) => Inverse::Lines(lines, backend.vector32(len)?),
                None => Inverse::Blocks(backend.matrix32(like, Storage::Diagonal)?),
            },
            largest: 1.0,
            owned,
            steps: if is_finest { chebyshev(2, 1.0 / 8.0) } else { chebyshev(3, 1.0 / 15.0) },
            spare: backend.vector32(len)?,
            noise: start,
            work: (0..if is_finest { 0 } else { 4 }).map(|_| backend.vector(len)).collect::<Result<_>>()?,
        })
    }

    pub fn degree(&self) -> usize {
        self.steps.len()
    }

    /// Takes in the matrix's new values. With `scratch` of this level's length, it also estimates the largest eigenvalue.
    /// Only the finest level uses the vectors in double precision.
    pub fn refresh(
        &mut self,
        backend: &B,
        matrix: &B::Matrix,
        scale: f64,
        scratch: Option<(&mut [B::Vector], &mut B::Vector32)>,
    ) -> Result<()> {
        backend.round(matrix, 1.0 / scale, &mut self.matrix)?;
        if let Some((borrowed, single)) = scratch {
            self.inverse.refresh(backend, matrix, scale)?;
            let work = if self.work.is_empty() { borrowed } else { &mut self.work };
            backend.widen(&self.noise, 1.0, &mut work[0])?;
            let times = |is_inverse: bool, x: &B::Vector, y: &mut B::Vector| {
                backend.narrow(x, 1.0, single)?;
                if is_inverse {
                    self.inverse.apply(backend, 1.0, single, &mut self.spare)?;
                } else {
                    backend.spmv32(&self.matrix, 1.0, single, Onto::Zero, &mut self.spare)?;
                }
                backend.widen(&self.spare, 1.0, y)
            };
            self.largest = MARGIN * largest_eigenvalue(backend, work, self.owned, times)?;
        }
        self.inverse.refresh(backend, matrix, scale / self.largest)
    }

    /// Smooths from zero, and returns the residual.
    pub fn before<'a>(&'a mut self, backend: &B, b: &B::Vector32, x: &'a mut B::Vector32) -> Result<&'a B::Vector32> {
        // The steps swap the two, and the last one of `after` must end in `x`.
        let (mut current, mut previous) = (&mut self.spare, x);
        self.inverse.apply(backend, self.steps[0].weight, b, current)?;
        for (k, &step) in self.steps.iter().enumerate().skip(1) {
            self.inverse.relax(
                backend,
                &self.matrix,
                Relaxation { from_zero: k == 1, ..step },
                b,
                current,
                previous,
            )?;
            std::mem::swap(&mut current, &mut previous);
        }
        backend.spmv32(&self.matrix, -1.0, current, Onto::Other(b), previous)?;
        Ok(previous)
    }

    /// Lets `correct` add to the iterate that `before` left, then smooths it into `x`.
    pub fn after(
        &mut self,
        backend: &B,
        b: &B::Vector32,
        x: &mut B::Vector32,
        correct: impl FnOnce(&mut B::Vector32) -> Result<()>,
    ) -> Result<()> {
        let (mut current, mut previous) =
            if self.steps.len().is_multiple_of(2) { (x, &mut self.spare) } else { (&mut self.spare, x) };
        correct(current)?;
        for &step in &self.steps {
            self.inverse.relax(backend, &self.matrix, step, b, current, previous)?;
            std::mem::swap(&mut current, &mut previous);
        }
        Ok(())
    }
}

/// Estimates the largest eigenvalue of D⁻¹ A from below, by Lanczos' method.
/// It starts from `work[0]`; `times` multiplies by D⁻¹ or by A.
pub fn largest_eigenvalue<B: Vectors>(
    backend: &B,
    work: &mut [B::Vector],
    owned: Owned,
    mut times: impl FnMut(bool, &B::Vector, &mut B::Vector) -> Result<()>,
) -> Result<f64> {
    let [v, older, z, w, ..] = work else { unreachable!("the caller reserves four") };
    let (mut v, mut older) = (v, older);
    let mut tridiagonal = DMatrix::zeros(LANCZOS_STEPS, LANCZOS_STEPS);
    let mut last_length = 0.0;
    for k in 0..LANCZOS_STEPS {
        times(true, v, z)?;
        let length = backend.dot(v, z, owned)?.sqrt();
        if length.is_nan() || length <= if k == 0 { 0.0 } else { 1e-5 } {
            break;
        }
        times(false, z, w)?;
        let diagonal = backend.dot(z, w, owned)? / (length * length);
        tridiagonal[(k, k)] = diagonal;
        if k > 0 {
            (tridiagonal[(k, k - 1)], tridiagonal[(k - 1, k)]) = (length, length);
        }
        backend.axpby(
            older,
            if k == 0 { 0.0 } else { -length / last_length },
            &[(1.0 / length, w), (-diagonal / length, v)],
        )?;
        (v, older, last_length) = (older, v, length);
    }
    let is_finite = tridiagonal.iter().all(|entry| entry.is_finite());
    Ok(if is_finite { tridiagonal.symmetric_eigenvalues().max().max(1.0) } else { 1.0 })
}
