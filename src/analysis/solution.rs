//! The committed state of the ground, on a back end.

use super::snapshot::{Heads, State};
use crate::backend::Backend;
use crate::error::Result;
use crate::model::{Domain, History};

/// Nodal vectors here are along the axes, and have any excess pore pressure after the displacement.
pub struct Solution<'a, B: Backend> {
    pub backend: &'a B,
    /// The displacement since the last reset.
    pub displacement: B::Vector,
    /// The displacement at the start of the stage.
    pub stage_start: B::Vector,
    /// The displacement in the last committed step.
    pub last_increment: B::Vector,
    pub history: History<B::Vector>,
    pub heads: Heads,
}

/// A copy of a solution on the host, to go back to after a trial.
pub struct Saved {
    state: State,
    last_increment: Vec<f64>,
}

impl<'a, B: Backend> Solution<'a, B> {
    /// Makes ground that has no stress and has not moved.
    pub fn new(backend: &'a B, domain: &Domain) -> Result<Self> {
        let (vector, history) = (|| backend.vector(domain.unknowns()), backend.history(domain)?);
        Ok(Self {
            backend,
            displacement: vector()?,
            stage_start: vector()?,
            last_increment: vector()?,
            history,
            heads: Heads::default(),
        })
    }

    /// Takes up a state, but for its heads.
    pub fn upload(&mut self, state: &State) -> Result<()> {
        self.backend.upload(&state.displacement, &mut self.displacement)?;
        state.history.copy_to(&mut self.history, |from, to| self.backend.upload(from, to))
    }

    pub fn download(&self) -> Result<State> {
        let history = self.history.try_map(|array| self.backend.download(array))?;
        Ok(State { displacement: self.backend.download(&self.displacement)?, history, heads: self.heads.clone() })
    }

    pub fn save(&self) -> Result<Saved> {
        Ok(Saved { state: self.download()?, last_increment: self.backend.download(&self.last_increment)? })
    }

    pub fn restore(&mut self, saved: &Saved) -> Result<()> {
        self.upload(&saved.state)?;
        self.backend.upload(&saved.last_increment, &mut self.last_increment)
    }

    /// Sets `moved` to the displacement since the start of the stage.
    pub fn moved_in_stage(&self, moved: &mut B::Vector) -> Result<()> {
        self.backend.axpby(moved, 0.0, &[(1.0, &self.displacement), (-1.0, &self.stage_start)])
    }
}
