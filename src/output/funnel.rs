//! Arrays whose rows are spread over the ranks. The root writes them one rank's piece at a time.

use bytemuck::Pod;
use hdf5::{H5Type, Result};

use crate::ranks::Ranks;

/// A file that takes arrays in pieces. A row has `width` values, or is a single value where that is `None`.
pub trait Destination {
    /// Makes ready for so many `rows`.
    fn begin<T: H5Type>(&mut self, name: &str, width: Option<usize>, rows: usize) -> Result<()>;
    /// Writes some of those rows, from the `first` on. They come in order.
    fn put<T: H5Type + Pod + Sync>(
        &mut self,
        name: &str,
        width: Option<usize>,
        first: usize,
        piece: &[T],
    ) -> Result<()>;
}

pub struct Funnel<'a, D> {
    pub ranks: Ranks,
    /// The file to write, which only the root has.
    pub file: Option<&'a mut D>,
}

impl<D: Destination> Funnel<'_, D> {
    /// Writes every rank's `values`, in the order of the ranks. It is collective.
    pub fn write<T: H5Type + Pod + Sync>(&mut self, name: &str, width: usize, values: &[T]) -> Result<()> {
        self.write_parts(name, width, &[values])
    }

    /// Writes every rank's first part, then every rank's second, and so on.
    pub fn write_parts<T: H5Type + Pod + Sync>(
        &mut self,
        name: &str,
        width: usize,
        parts: &[impl AsRef<[T]>],
    ) -> Result<()> {
        let rows = self.ranks.count(parts.iter().map(|part| part.as_ref().len() / width).sum());
        let (shape, mut first) = ((width > 1).then_some(width), 0);
        self.file.iter_mut().try_for_each(|file| file.begin::<T>(name, shape, rows))?;
        parts.iter().try_for_each(|part| {
            self.ranks.funnel(part.as_ref(), |piece| {
                let start = first;
                first += piece.len() / width;
                self.file
                    .iter_mut()
                    .filter(|_| !piece.is_empty())
                    .try_for_each(|file| file.put(name, shape, start, piece))
            })
        })
    }
}
