//! Compressed rows of indices: matrix patterns, and any other one-to-many map.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::ranks::{Halo, Owned, Ranks};

/// The number of rows in one parallel task. It is fixed, so that nothing depends on the number of threads.
const CHUNK: usize = 512;

/// The indices of a matrix in compressed sparse row (CSR) form.
#[derive(Clone, Debug, Default)]
pub struct Pattern {
    /// Row `i` has the entries from `offsets[i]` up to `offsets[i + 1]`.
    pub offsets: Vec<u32>,
    /// The column of each entry. [`Self::find`] needs them to ascend within each row.
    pub columns: Vec<u32>,
    pub column_count: usize,
    /// This is there if some columns are ghosts. A product fetches those from their owners, whatever the vector holds
    /// there. In a square matrix the ghosts' rows are empty.
    pub halo: Option<Arc<Halo>>,
    /// If so, this many rows come before the first that has a ghost.
    pub interior: usize,
}

/// A set that collects the distinct columns of one row.
pub struct RowSet {
    columns: Vec<u32>,
    seen: Vec<u64>,
}

impl RowSet {
    #[inline(always)]
    pub fn insert(&mut self, column: u32) {
        let (word, bit) = (&mut self.seen[column as usize / 64], 1 << (column % 64));
        if *word & bit == 0 {
            *word |= bit;
            self.columns.push(column);
        }
    }

    pub fn extend(&mut self, columns: &[u32]) {
        columns.iter().for_each(|&column| self.insert(column));
    }
}

impl Pattern {
    /// Builds a pattern by calling `fill` for each row, in parallel. The columns of each row are sorted.
    pub fn from_rows(rows: usize, column_count: usize, fill: impl Fn(usize, &mut RowSet) + Sync) -> Self {
        let mut offsets = vec![0; rows + 1];
        let new_set = || RowSet { columns: Vec::new(), seen: vec![0; column_count.div_ceil(64)] };
        let chunks: Vec<Vec<u32>> = (offsets[1..].par_chunks_mut(CHUNK).enumerate())
            .map_init(new_set, |set, (chunk, lengths)| {
                for (k, length) in lengths.iter_mut().enumerate() {
                    let start = set.columns.len();
                    fill(chunk * CHUNK + k, set);
                    let row = &mut set.columns[start..];
                    row.sort_unstable();
                    row.iter().for_each(|&column| set.seen[column as usize / 64] = 0);
                    *length = row.len() as u32;
                }
                let columns = set.columns.clone();
                set.columns.clear();
                columns
            })
            .collect();
        prefix_sum(&mut offsets);
        let mut columns = vec![0; offsets[rows] as usize];
        let parts = split_by(&mut columns, chunks.iter().map(Vec::len));
        parts.into_par_iter().zip(chunks).for_each(|(part, chunk)| part.copy_from_slice(&chunk));
        Self { offsets, columns, column_count, ..Self::default() }
    }

    /// Groups the values of `(row, value)` pairs by row, keeping their order.
    pub fn from_pairs(rows: usize, column_count: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut offsets = vec![0; rows + 1];
        pairs.clone().for_each(|(row, _)| offsets[row as usize + 1] += 1);
        prefix_sum(&mut offsets);
        let mut next = offsets.clone();
        let mut columns = vec![0; offsets[rows] as usize];
        pairs.for_each(|(row, value)| {
            columns[next[row as usize] as usize] = value;
            next[row as usize] += 1;
        });
        Self { offsets, columns, column_count, ..Self::default() }
    }

    /// Builds a pattern from the length of each row, and the columns of all.
    pub fn from_lengths(lengths: &[u32], columns: Vec<u32>, column_count: usize) -> Self {
        let mut offsets = [&[0], lengths].concat();
        prefix_sum(&mut offsets);
        Self { offsets, columns, column_count, ..Self::default() }
    }

    pub fn lengths(&self) -> Vec<u32> {
        self.offsets.windows(2).map(|ends| ends[1] - ends[0]).collect()
    }

    /// Gives each column a `new` number, and sorts the rows again. Returns the entry that each came from too.
    pub fn with_columns(&self, column_count: usize, new: impl Fn(u32) -> u32 + Sync) -> (Self, Vec<u32>) {
        let mut entries: Vec<(u32, u32)> = self.columns.iter().map(|&column| new(column)).zip(0..).collect();
        self.for_rows(&mut entries, 1, |_, row| row.sort_unstable());
        let (columns, sources) = entries.into_iter().unzip();
        (Self { offsets: self.offsets.clone(), columns, column_count, ..Self::default() }, sources)
    }

    pub fn diagonal(rows: usize) -> Self {
        let (offsets, columns) = ((0..=rows as u32).collect(), (0..rows as u32).collect());
        Self { offsets, columns, column_count: rows, ..Self::default() }
    }

    /// Says which columns are ghosts.
    pub fn set_halo(&mut self, halo: Option<Arc<Halo>>) {
        let ghost = halo.as_ref().and_then(|halo| self.columns.iter().position(|&own| own as usize >= halo.owned.end));
        self.interior =
            ghost.map_or(self.rows(), |entry| self.offsets.partition_point(|&end| end as usize <= entry) - 1);
        self.halo = halo;
    }

    pub fn ranks(&self) -> Ranks {
        self.halo.as_ref().map_or(Ranks::ALONE, |halo| halo.ranks)
    }

    /// Returns the owned entries of a vector that has `width` of them for each column.
    pub fn owned(&self, width: usize) -> Owned {
        self.halo.as_ref().map_or(Owned::all(self.column_count * width), |halo| halo.entries(width))
    }

    /// Returns the number of columns that all ranks own together.
    pub fn whole_columns(&self) -> usize {
        self.halo.as_ref().map_or(self.column_count, |halo| halo.whole())
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn entries(&self) -> usize {
        self.columns.len()
    }

    /// Returns the bytes that one matrix-vector product moves, for blocks of `size` rows whose numbers are `width`
    /// bytes wide. The numbers in the vectors take at least 4 bytes.
    pub fn product_bytes(&self, size: usize, width: usize) -> f64 {
        (self.entries() * (size * size * width + 4)
            + self.rows() * 4
            + (self.rows() + self.column_count) * size * width.max(4)) as f64
    }

    #[inline(always)]
    pub fn range(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.columns[self.range(row)]
    }

    /// Returns the index of the entry at `row` and `column`, if there is one.
    pub fn find(&self, row: usize, column: u32) -> Option<usize> {
        self.row(row).binary_search(&column).ok().map(|slot| self.offsets[row] as usize + slot)
    }

    pub fn transpose(&self) -> Self {
        let pairs = (0..self.rows()).flat_map(|row| self.row(row).iter().map(move |&column| (column, row as u32)));
        Self::from_pairs(self.column_count, self.rows(), pairs)
    }

    /// Returns the pattern of the matrix product `self * other`.
    pub fn product(&self, other: &Self) -> Self {
        Self::from_rows(self.rows(), other.column_count, |row, set| {
            self.row(row).iter().for_each(|&middle| set.extend(other.row(middle as usize)));
        })
    }

    /// Visits in parallel each row with its part of `values`, which hold `width` items an entry.
    pub fn for_rows<T: Send>(&self, values: &mut [T], width: usize, visit: impl Fn(usize, &mut [T]) + Sync) {
        self.for_row_chunks(values, width, |rows, mut rest| {
            for row in rows {
                let own;
                (own, rest) = rest.split_at_mut(self.range(row).len() * width);
                visit(row, own);
            }
        });
    }

    /// Works as [`Self::for_rows`] does, but gives each call a range of rows.
    pub fn for_row_chunks<T: Send>(
        &self,
        values: &mut [T],
        width: usize,
        visit: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) {
        let size = (self.rows() / 64).clamp(8, CHUNK);
        let rows = |chunk: usize| chunk * size..self.rows().min((chunk + 1) * size);
        let length = |rows: Range<usize>| (self.offsets[rows.end] - self.offsets[rows.start]) as usize * width;
        let parts = split_by(values, (0..self.rows().div_ceil(size)).map(|chunk| length(rows(chunk))));
        parts.into_par_iter().enumerate().for_each(|(chunk, part)| visit(rows(chunk), part));
    }
}

fn prefix_sum(counts: &mut [u32]) {
    for i in 1..counts.len() {
        counts[i] = counts[i].checked_add(counts[i - 1]).expect("the limit on nodes keeps entries within 32 bits");
    }
}

/// Cuts `values` into consecutive parts of the given lengths.
pub fn split_by<T>(mut values: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|length| values.split_off_mut(..length).expect("the parts fit")).collect()
}
