//! A checkpoint that is open for reading, and the reasons to refuse one.

use bytemuck::Pod;
use hdf5::{Dataset, H5Type};

use crate::output::hdf::read_rows;
use crate::sparse::Pattern;

/// An array is read this many rows at a time, so that no rank holds all of it.
const RUN: usize = 1 << 16;

pub enum Refusal {
    /// The file is not as it was written, in this way.
    Damaged(String),
    /// This part of the model is not that of the file.
    Changed(String),
}

impl Refusal {
    pub fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub fn other_mesh() -> Self {
        Self::Changed("the mesh has changed".into())
    }
}

pub struct Source(pub hdf5::File);

impl Source {
    fn dataset(&self, name: &str, is_right: impl Fn(&Dataset) -> bool) -> Result<Dataset, Refusal> {
        let dataset = self.0.dataset(name).ok().filter(is_right);
        dataset.ok_or_else(|| Refusal::damaged(format!("`{name}` is missing or has the wrong length")))
    }

    fn table(&self, name: &str, [rows, width]: [usize; 2]) -> Result<Dataset, Refusal> {
        self.dataset(name, |own| own.shape() == crate::output::hdf::shape(rows, (width > 1).then_some(width)))
    }

    /// Reads an array that must have `len` numbers.
    pub fn array<T: H5Type>(&self, name: &str, len: usize) -> Result<Vec<T>, Refusal> {
        self.dataset(name, |own| own.size() == len)?.read_raw().map_err(Refusal::damaged)
    }

    /// Visits each of an array's `len` numbers, with its place.
    pub fn scan<T: H5Type>(&self, name: &str, len: usize, mut visit: impl FnMut(usize, &T)) -> Result<(), Refusal> {
        let dataset = self.table(name, [len, 1])?;
        for first in (0..len).step_by(RUN) {
            let values = read_rows(&dataset, first..len.min(first + RUN)).map_err(Refusal::damaged)?;
            (first..).zip(&values).for_each(|(row, value)| visit(row, value));
        }
        Ok(())
    }

    /// Reads the `wanted` rows of an array that must have so many rows of such a width.
    pub fn pick<T: H5Type + Pod>(
        &self,
        name: &str,
        [rows, width]: [usize; 2],
        wanted: &[usize],
    ) -> Result<Vec<T>, Refusal> {
        let (dataset, mut picked) = (self.table(name, [rows, width])?, vec![T::zeroed(); wanted.len() * width]);
        let runs =
            Pattern::from_pairs(rows.div_ceil(RUN), wanted.len(), wanted.iter().map(|row| (row / RUN) as u32).zip(0..));
        for run in (0..runs.rows()).filter(|&run| !runs.row(run).is_empty()) {
            let values: Vec<T> = read_rows(&dataset, run * RUN..rows.min((run + 1) * RUN)).map_err(Refusal::damaged)?;
            for place in runs.row(run).iter().map(|&place| place as usize) {
                picked[place * width..][..width].copy_from_slice(&values[wanted[place] % RUN * width..][..width]);
            }
        }
        Ok(picked)
    }
}
