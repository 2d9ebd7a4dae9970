//! The ties of rigid plates, which confine the unknowns to those where each plate moves as one.
//!
//! The body assembles the tangent with the plates' nodes free. The solver gets a copy in which they are held, and
//! Krylov's method adds the one movement of each plate that this leaves out.

use crate::backend::Algebra;
use crate::error::Result;
use crate::model::{Domain, Tie};
use crate::ranks::Owned;

/// The ties of one stage. Their vectors have the displacement alone, on the unknowns.
pub struct Ties<B: Algebra> {
    /// The matrices as the body assembles them.
    pub matrices: Vec<B::Matrix>,
    /// For each of those, zero at a tied unknown and one elsewhere.
    untied: Vec<B::Vector>,
    /// The movement of each plate, which has unit length and is zero at ghosts, and the tangent's stiffness against it.
    modes: Vec<B::Vector>,
    stiffnesses: Vec<f64>,
    owned: Owned,
    scratch: B::Vector,
}

impl<B: Algebra> Ties<B> {
    /// The solver has matrices for so many `levels` of the domain's spaces.
    pub fn new(backend: &B, domain: &Domain, ties: &[Tie], levels: usize) -> Result<Self> {
        let (dim, owned, len) = (domain.dim(), domain.owned(), domain.dofs.displacement().dofs.len());
        let (mut untied, mut modes) = (vec![1.0; len], Vec::new());
        for tie in ties {
            let (count, mut mode) =
                (owned.ranks.count(tie.iter().filter(|own| (own.0 as usize) < owned.len).count()), vec![0.0; len]);
            for &(unknown, sign) in tie {
                (untied[unknown as usize], mode[unknown as usize]) =
                    (0.0, if (unknown as usize) < owned.len { sign / (count as f64).sqrt() } else { 0.0 });
            }
            modes.push(backend.vector_from(&mode)?);
        }
        let spaces = &domain.spaces[..levels];
        let of_rows = |nodes: &[u32]| {
            nodes.iter().flat_map(|&node| &untied[node as usize * dim..][..dim]).copied().collect::<Vec<_>>()
        };
        Ok(Self {
            matrices: spaces.iter().map(|space| backend.matrix(&space.pattern, dim)).collect::<Result<_>>()?,
            untied: spaces
                .iter()
                .map(|space| backend.vector_from(&of_rows(&space.node_of_row)))
                .collect::<Result<_>>()?,
            modes,
            stiffnesses: Vec::new(),
            owned,
            scratch: backend.vector(len)?,
        })
    }

    /// Takes in a new tangent, and gives the solver's matrices that with the plates `held`.
    pub fn refresh(&mut self, backend: &B, held: &mut [B::Matrix]) -> Result<()> {
        for ((matrix, untied), held) in self.matrices.iter().zip(&self.untied).zip(held) {
            backend.mask(matrix, untied, held)?;
        }
        let stiffness = |mode: &B::Vector| {
            backend.spmv(&self.matrices[0], mode, &mut self.scratch)?;
            backend.dot(mode, &self.scratch, self.owned)
        };
        self.stiffnesses = self.modes.iter().map(stiffness).collect::<Result<_>>()?;
        Ok(())
    }

    /// Takes the tied unknowns out of a vector, and returns how much it had of each mode.
    pub fn split(&mut self, backend: &B, vector: &mut B::Vector) -> Result<Vec<f64>> {
        let amounts = backend.dots(&self.modes.iter().collect::<Vec<_>>(), vector, self.owned)?;
        backend.weigh(&mut self.scratch, 0.0, &self.untied[0], vector, None)?;
        backend.copy(&self.scratch, vector).map(|()| amounts)
    }

    fn add(&self, backend: &B, amounts: impl Iterator<Item = f64>, vector: &mut B::Vector) -> Result<()> {
        backend.axpby(vector, 1.0, &amounts.zip(&self.modes).collect::<Vec<_>>())
    }

    /// Spreads the forces on each plate evenly over it.
    pub fn project(&mut self, backend: &B, forces: &mut B::Vector) -> Result<()> {
        let amounts = self.split(backend, forces)?;
        self.add(backend, amounts.into_iter(), forces)
    }

    /// Adds to a `movement` what each plate would make under its force, if all else were held.
    pub fn respond(&self, backend: &B, forces: &[f64], movement: &mut B::Vector) -> Result<()> {
        self.add(backend, forces.iter().zip(&self.stiffnesses).map(|(force, stiffness)| force / stiffness), movement)
    }
}
