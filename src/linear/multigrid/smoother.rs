//! Chebyshev smoothing over the inverses of the diagonal blocks, or over solves along lines.

use nalgebra::DMatrix;

use crate::backend::{Backend, Onto, Relaxation, Storage};
use crate::error::Result;
use crate::noise::noise;

/// Lanczos steps in an estimate of the largest eigenvalue.
const LANCZOS_STEPS: usize = 10;
/// The estimate is low, and the eigenvalue grows as more ground yields.
const MARGIN: f64 = 1.1;

pub struct Smoother<B: Backend> {
    matrix: B::SingleMatrix,
    /// Divided by `largest`, so that the steps never change.
    inverse: Inverse<B>,
    /// A bound on the eigenvalues of D⁻¹ A.
    largest: f64,
    steps: Vec<Relaxation>,
    spare: B::Single,
    /// Where the estimate starts.
    noise: B::Single,
    /// Scratch for the estimate. The finest level borrows it.
    work: Vec<B::Vector>,
}

/// What stands for D⁻¹.
enum Inverse<B: Backend> {
    Blocks(B::SingleMatrix),
    /// With room for a residual.
    Lines(B::Lines, B::Single),
}

impl<B: Backend> Inverse<B> {
    fn refresh(&mut self, backend: &B, matrix: &B::Matrix, scale: f64) -> Result<()> {
        match self {
            Self::Blocks(blocks) => backend.invert_diagonal(matrix, scale, blocks),
            Self::Lines(lines, _) => backend.factor_lines(matrix, scale, lines),
        }
    }

    /// `x = weight D⁻¹ b`.
    fn apply(&mut self, backend: &B, weight: f32, b: &B::Single, x: &mut B::Single) -> Result<()> {
        match self {
            Self::Blocks(blocks) => backend.apply(blocks, weight, b, Onto::Zero, x),
            Self::Lines(lines, _) => {
                backend.relax_lines(lines, Relaxation { momentum: 0.0, weight, from_zero: true }, b, None, x)
            }
        }
    }

    fn relax(
        &mut self,
        backend: &B,
        matrix: &B::SingleMatrix,
        step: Relaxation,
        b: &B::Single,
        x: &B::Single,
        previous: &mut B::Single,
    ) -> Result<()> {
        match self {
            Self::Blocks(blocks) => backend.relax([matrix, blocks], step, b, x, previous),
            Self::Lines(lines, residual) => {
                backend.apply(matrix, -1.0, x, Onto::Other(b), residual)?;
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

impl<B: Backend> Smoother<B> {
    pub fn new(
        backend: &B,
        like: &B::Matrix,
        len: usize,
        storage: Storage,
        is_finest: bool,
        lines: Option<B::Lines>,
    ) -> Result<Self> {
        let mut start = backend.single(len)?;
        backend.narrow(&backend.vector_from(&noise(len))?, 1.0, &mut start)?;
        Ok(Self {
            matrix: backend.single_matrix(like, storage)?,
            inverse: match lines {
                Some(lines) => Inverse::Lines(lines, backend.single(len)?),
                None => Inverse::Blocks(backend.single_matrix(like, Storage::Diagonal)?),
            },
            largest: 1.0,
            steps: if is_finest { chebyshev(2, 1.0 / 8.0) } else { chebyshev(3, 1.0 / 15.0) },
            spare: backend.single(len)?,
            noise: start,
            work: (0..if is_finest { 0 } else { 4 }).map(|_| backend.vector(len)).collect::<Result<_>>()?,
        })
    }

    pub fn degree(&self) -> usize {
        self.steps.len()
    }

    /// With `scratch` of this level's length, it also estimates the largest eigenvalue.
    /// Only the finest level uses the vectors in double precision.
    pub fn refresh(
        &mut self,
        backend: &B,
        matrix: &B::Matrix,
        stiffness: f64,
        scratch: Option<(&mut [B::Vector], &mut B::Single)>,
    ) -> Result<()> {
        backend.round(matrix, 1.0 / stiffness, &mut self.matrix)?;
        if let Some((borrowed, single)) = scratch {
            self.inverse.refresh(backend, matrix, stiffness)?;
            let work = if self.work.is_empty() { borrowed } else { &mut self.work };
            backend.widen(&self.noise, 1.0, &mut work[0])?;
            let times = |is_inverse: bool, x: &B::Vector, y: &mut B::Vector| {
                backend.narrow(x, 1.0, single)?;
                if is_inverse {
                    self.inverse.apply(backend, 1.0, single, &mut self.spare)?;
                } else {
                    backend.apply(&self.matrix, 1.0, single, Onto::Zero, &mut self.spare)?;
                }
                backend.widen(&self.spare, 1.0, y)
            };
            self.largest = MARGIN * largest_eigenvalue(backend, work, times)?;
        }
        self.inverse.refresh(backend, matrix, stiffness / self.largest)
    }

    /// Smooths from zero, and returns the residual.
    pub fn before<'a>(&'a mut self, backend: &B, b: &B::Single, x: &'a mut B::Single) -> Result<&'a B::Single> {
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
        backend.apply(&self.matrix, -1.0, current, Onto::Other(b), previous)?;
        Ok(previous)
    }

    /// Lets `correct` add to the iterate that `before` left, then smooths it into `x`.
    pub fn after(
        &mut self,
        backend: &B,
        b: &B::Single,
        x: &mut B::Single,
        correct: impl FnOnce(&mut B::Single) -> Result<()>,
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

/// Of D⁻¹ A, from below, by Lanczos' method. It starts from `work[0]`; `times` multiplies by D⁻¹ or by A.
pub fn largest_eigenvalue<B: Backend>(
    backend: &B,
    work: &mut [B::Vector],
    mut times: impl FnMut(bool, &B::Vector, &mut B::Vector) -> Result<()>,
) -> Result<f64> {
    let [v, older, z, w, ..] = work else { unreachable!("the caller reserves four") };
    let (mut v, mut older) = (v, older);
    let mut tridiagonal = DMatrix::zeros(LANCZOS_STEPS, LANCZOS_STEPS);
    let mut last_length = 0.0;
    for k in 0..LANCZOS_STEPS {
        times(true, v, z)?;
        let length = backend.dot(v, z)?.sqrt();
        if length.is_nan() || length <= if k == 0 { 0.0 } else { 1e-5 } {
            break;
        }
        times(false, z, w)?;
        let diagonal = backend.dot(z, w)? / (length * length);
        tridiagonal[(k, k)] = diagonal;
        if k > 0 {
            (tridiagonal[(k, k - 1)], tridiagonal[(k - 1, k)]) = (length, length);
        }
        backend.combine(
            older,
            if k == 0 { 0.0 } else { -length / last_length },
            &[(1.0 / length, w), (-diagonal / length, v)],
        )?;
        (v, older, last_length) = (older, v, length);
    }
    let is_finite = tridiagonal.iter().all(|entry| entry.is_finite());
    Ok(if is_finite { tridiagonal.symmetric_eigenvalues().max().max(1.0) } else { 1.0 })
}
