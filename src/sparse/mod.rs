//! Sparse matrices on the host: CSR whose entries are small square blocks, one per pair of nodes.

pub mod block;
mod pattern;

use std::sync::Arc;

pub use pattern::{Pattern, split_by};

/// Calls `$function::<N>(...)` with the block size as a constant.
macro_rules! with_block_size {
    ($size:expr, $function:ident($($argument:expr),* $(,)?)) => {
        if $size == 2 { $function::<2>($($argument),*) } else { $function::<3>($($argument),*) }
    };
}
pub(crate) use with_block_size;

/// A matrix in block compressed sparse row (BSR) form.
///
/// An unknown whose row and column are all zero is *dead*: held, or on ground that is absent.
/// Every solver leaves dead unknowns at zero.
#[derive(Clone, Debug)]
pub struct BlockMatrix {
    pub pattern: Arc<Pattern>,
    /// The size of a block, which is the number of unknowns at a node: 2 or 3, or 1 for pore pressure.
    pub size: usize,
    /// The values, with one block for each entry of the pattern, each stored column by column.
    pub values: Vec<f64>,
}

impl BlockMatrix {
    pub fn zeros(pattern: Arc<Pattern>, size: usize) -> Self {
        Self { values: vec![0.0; pattern.entries() * size * size], pattern, size }
    }

    /// Calls `fill` in parallel with each row, column and its zeroed block.
    pub fn from_fn(pattern: Pattern, size: usize, fill: impl Fn(usize, usize, &mut [f64]) + Sync) -> Self {
        let mut matrix = Self::zeros(Arc::new(pattern), size);
        let pattern = &matrix.pattern;
        pattern.for_rows(&mut matrix.values, size * size, |row, blocks| {
            for (&column, block) in pattern.row(row).iter().zip(blocks.chunks_exact_mut(size * size)) {
                fill(row, column as usize, block);
            }
        });
        matrix
    }

    #[inline(always)]
    pub fn block(&self, entry: usize) -> &[f64] {
        &self.values[entry * self.size * self.size..][..self.size * self.size]
    }

    pub fn at(&self, row: usize, column: usize) -> Option<&[f64]> {
        self.pattern.find(row, column as u32).map(|entry| self.block(entry))
    }

    /// Returns the diagonal block of `row`, or zero if the pattern has none there.
    pub fn diagonal<const N: usize>(&self, row: usize) -> block::Block<N> {
        self.at(row, row).map_or([[0.0; N]; N], |values| block::blocks(values)[0])
    }

    /// Gives each column a `new` number.
    pub fn with_columns(&self, column_count: usize, new: impl Fn(u32) -> u32 + Sync) -> Self {
        let ((pattern, sources), mut values) =
            (self.pattern.with_columns(column_count, new), Vec::with_capacity(self.values.len()));
        sources.iter().for_each(|&entry| values.extend_from_slice(self.block(entry as usize)));
        Self { pattern: Arc::new(pattern), size: self.size, values }
    }

    /// Empties all but these `rows`.
    pub fn with_rows(&self, rows: std::ops::Range<usize>) -> Self {
        let (old, width, mut lengths) = (&self.pattern, self.size * self.size, vec![0; self.pattern.rows()]);
        let [from, to] = [rows.start, rows.end].map(|row| old.offsets[row] as usize);
        lengths[rows.clone()].copy_from_slice(&old.lengths()[rows]);
        let pattern = Pattern::from_lengths(&lengths, old.columns[from..to].to_vec(), old.column_count);
        Self { pattern: Arc::new(pattern), size: self.size, values: self.values[from * width..to * width].to_vec() }
    }

    pub fn transpose(&self) -> Self {
        let size = self.size;
        Self::from_fn(self.pattern.transpose(), size, |row, column, block| {
            let source = self.at(column, row).expect("the transposed pattern has the same entries");
            (0..size * size).for_each(|k| block[k] = source[k % size * size + k / size]);
        })
    }

    /// Yields the row, column and value of each scalar entry, row by row.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let (pattern, size) = (&self.pattern, self.size);
        (0..pattern.rows() * size).flat_map(move |row| {
            pattern.range(row / size).flat_map(move |entry| {
                (0..size).map(move |j| {
                    (row, pattern.columns[entry] as usize * size + j, self.block(entry)[j * size + row % size])
                })
            })
        })
    }
}
