//! The direct solve of a matrix that may be spread over ranks. It is for small systems, so the root solves them whole.

use std::convert::Infallible;
use std::sync::Arc;

use bytemuck::Pod;

use super::direct::Direct;
use crate::error::Result;
use crate::ranks::{Halo, Ranks};
use crate::sparse::{BlockMatrix, Pattern};

#[derive(Default)]
pub struct Gathered {
    direct: Direct,
    /// The halo of the last matrix, and the size of its blocks, if it is spread.
    spread: Option<(Arc<Halo>, usize)>,
}

/// Returns all ranks' values on the root, and none elsewhere.
fn on_root<T: Pod>(ranks: Ranks, values: &[T]) -> Vec<T> {
    let mut all = Vec::new();
    let Ok(()) = ranks.funnel::<T, Infallible>(values, |piece| {
        all.extend_from_slice(piece);
        Ok(())
    });
    all
}

impl Gathered {
    pub fn factor(&mut self, matrix: &BlockMatrix, is_held: &[bool], symmetric: bool) -> Result<()> {
        let Some(halo) = &matrix.pattern.halo else { return self.direct.factor(matrix, is_held, symmetric) };
        let (ranks, size, numbers) = (halo.ranks, matrix.size, halo.numbers());
        self.spread = Some((halo.clone(), size));
        let own = matrix.with_columns(halo.whole(), |column| numbers[column as usize]);
        let lengths = on_root(ranks, &own.pattern.lengths()[halo.owned.clone()]);
        let pattern = Pattern::from_lengths(&lengths, on_root(ranks, &own.pattern.columns), halo.whole());
        let whole = BlockMatrix { pattern: Arc::new(pattern), size, values: on_root(ranks, &own.values) };
        let held: Vec<u8> = is_held[..halo.entries(size).len].iter().map(|&own| own.into()).collect();
        let is_held: Vec<bool> = on_root(ranks, &held).into_iter().map(|own| own > 0).collect();
        if ranks.is_root() { self.direct.factor(&whole, &is_held, symmetric) } else { Ok(()) }
    }

    /// A singular matrix gives values that are not numbers.
    pub fn solve(&mut self, values: Vec<f64>) -> Vec<f64> {
        let Some((halo, size)) = &self.spread else { return self.direct.solve(values) };
        let (ranks, owned) = (halo.ranks, halo.entries(*size).len);
        let (whole, starts) = (on_root(ranks, &values[..owned]), ranks.starts(owned));
        let mut parts = vec![Vec::new(); ranks.size()];
        if ranks.is_root() {
            let solution = self.direct.solve(whole);
            parts = starts.windows(2).map(|ends| solution[ends[0]..ends[1]].to_vec()).collect();
        }
        let mut own = ranks.all_to_all(parts).swap_remove(0);
        own.resize(values.len(), 0.0);
        own
    }
}
