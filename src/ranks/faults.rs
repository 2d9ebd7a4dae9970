//! Makes one rank's error the error of all, so that none waits for it and it is reported once.
//!
//! Every sum carries a flag. A rank that has failed raises it in one last sum, which meets whichever collective the
//! others have come to. They then unwind to the same [`Ranks::together`].

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::{Ranks, World};
use crate::error::{Fault, Result};

/// The values in one sum. Every sum has this length, so that any can meet the flag.
pub const SUMS: usize = 31;

/// What a rank unwinds with when another has failed.
struct Elsewhere;

impl World {
    pub(super) fn sum(&self, values: &mut [f64]) {
        let mut own = [0.0; SUMS + 1];
        own[..values.len()].copy_from_slice(values);
        let sums = self.mpi.sum(own);
        if sums[SUMS] > 0.0 {
            resume_unwind(Box::new(Elsewhere));
        }
        values.copy_from_slice(&sums[..values.len()]);
    }

    fn raise_flag(&self) {
        self.mpi.sum([1.0; SUMS + 1]);
    }
}

impl Ranks {
    /// Does `work` on every rank. If it fails on any, it fails on all, with the error of the first.
    ///
    /// The others must be bound for a collective, and not for the exchange in a matrix product. So a fault in the midst
    /// of a solve is a [`Fault::Rank`], which passes through.
    pub fn together<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(world) = self.0 else { return work() };
        self.barrier();
        let own = match catch_unwind(AssertUnwindSafe(|| work().inspect(|_| self.barrier()))) {
            Ok(Err(error)) if error.fault != Fault::Rank => {
                world.raise_flag();
                Some(error)
            }
            Ok(result) => return result,
            Err(cause) if cause.is::<Elsewhere>() => None,
            Err(panic) => resume_unwind(panic),
        };
        Err(self.first(own).expect("some rank raised the flag"))
    }
}
