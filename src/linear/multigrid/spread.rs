//! Aggregation across ranks.
//!
//! An aggregate lies within one rank, but smoothing carries it across the border. So each rank fetches its ghosts' rows of the
//! prolongator P once, and those of A P for each matrix. A small level is gathered, and every rank then has it whole.

use std::sync::Arc;

use super::hierarchy::NearNullSpace;
use crate::ranks::Halo;
use crate::sparse::{BlockMatrix, Pattern};

/// A level is gathered if it has no more unknowns than the first of these, and the second for each rank.
const GATHERED: [usize; 2] = [1500, 30];

/// A prolongator, with the patterns of its Galerkin product and the exchanges that complete their values.
pub struct Transfer {
    pub prolong: BlockMatrix,
    pub restrict: BlockMatrix,
    /// The patterns of A P, and of Pᵀ A P.
    pub half: Pattern,
    pub coarse: Pattern,
    /// The entries of A P that stand in the ghosts' rows.
    pub half_halo: Option<Arc<Halo>>,
    /// If the coarse level is the first that is gathered, these are the halos of its rows and of its entries.
    pub gathering: Option<[Arc<Halo>; 2]>,
}

/// The coarse rows that a rank holds.
pub struct Numbering {
    halo: Arc<Halo>,
    /// The place of each ghost in the whole level, unless that is gathered.
    ghosts: Option<Vec<u32>>,
}

impl Numbering {
    /// Numbers the rows that `own` has, and then the others that are `wanted`.
    fn new(own: &Halo, wanted: &[u32]) -> Self {
        let mut ghosts: Vec<u32> =
            wanted.iter().copied().filter(|&row| !own.places().contains(&(row as usize))).collect();
        ghosts.sort_unstable();
        ghosts.dedup();
        let owners: Vec<_> = ghosts.iter().map(|&place| own.locate(place as usize)).collect();
        Self { halo: Arc::new(Halo::new(own.ranks, own.owned.len(), &owners, |row| row)), ghosts: Some(ghosts) }
    }

    fn row(&self, place: u32) -> u32 {
        let (Some(ghosts), own) = (&self.ghosts, self.halo.places()) else { return place };
        ghosts.binary_search(&place).map_or_else(|_| place as usize - own.start, |ghost| own.len() + ghost) as u32
    }

    /// Returns the near null space at these rows, given that of the rank's `own` aggregates.
    fn null_space(&self, own: &NearNullSpace, size: usize) -> NearNullSpace {
        let (halo, owned) = (&self.halo, self.halo.owned.clone());
        let (mut positions, mut modes) = (vec![[0.0; 3]; halo.rows()], vec![[0.0; 6]; halo.rows() * size]);
        positions[owned.clone()].iter_mut().enumerate().for_each(|(row, at)| *at = own.positions[row / own.rows]);
        modes[owned.start * size..owned.end * size].copy_from_slice(&own.modes[..owned.len() * size]);
        halo.exchange(&mut positions, 1);
        halo.exchange(&mut modes, size);
        NearNullSpace { positions: positions.into_iter().step_by(own.rows).collect(), modes, ..*own }
    }
}

/// Returns the halo of a pattern's entries, given that of its `rows`. The owner's `find` gives the entry of a row's `key`.
fn entry_halo(
    pattern: &Pattern,
    rows: &Halo,
    key: impl Fn(usize, usize) -> u32,
    find: impl Fn(usize, u32) -> usize,
) -> Halo {
    let (numbers, mut ghosts) = (rows.numbers(), Vec::new());
    for row in rows.owned.end..pattern.rows() {
        let (owner, theirs) = rows.locate(numbers[row] as usize);
        ghosts.extend(pattern.range(row).map(|entry| (owner, [theirs as u32, key(row, entry)])));
    }
    Halo::new(rows.ranks, pattern.offsets[rows.owned.end] as usize, &ghosts, |[row, key]| find(row as usize, key))
}

/// Fills the ghosts' empty rows of a pattern whose columns are numbered alike on all ranks. Returns the halo of its entries too.
fn with_ghost_rows(pattern: &Pattern, rows: &Halo) -> (Pattern, Halo) {
    let (mut lengths, mut columns) = (pattern.lengths(), pattern.columns.clone());
    rows.exchange(&mut lengths, 1);
    columns.resize(lengths.iter().map(|&own| own as usize).sum(), 0);
    let mut whole = Pattern::from_lengths(&lengths, columns, pattern.column_count);
    let slot = |row: usize, entry: usize| (entry - whole.range(row).start) as u32;
    let entries = entry_halo(&whole, rows, slot, |row, slot| whole.range(row).start + slot as usize);
    entries.exchange(&mut whole.columns, 1);
    (whole, entries)
}

/// Gives a prolongator its ghosts' rows, and numbers its columns as the whole coarse level does.
fn in_places(prolong: &BlockMatrix, fine: &Halo, coarse: &Halo) -> BlockMatrix {
    let numbers = coarse.numbers();
    let BlockMatrix { pattern, size, mut values } =
        prolong.with_columns(coarse.whole(), |column| numbers[column as usize]);
    let (pattern, entries) = with_ghost_rows(&pattern, fine);
    values.resize(pattern.entries() * size * size, 0.0);
    entries.exchange(&mut values, size * size);
    BlockMatrix { pattern: Arc::new(pattern), size, values }
}

/// Extends the `tentative` prolongator of a rank's own aggregates, and their modes, to the aggregates of its ghosts.
pub fn extend(tentative: &BlockMatrix, modes: &NearNullSpace, fine: &Halo) -> (BlockMatrix, NearNullSpace, Numbering) {
    let own = Halo::new::<u32>(fine.ranks, tentative.pattern.column_count, &[], |row| row as usize);
    let whole = in_places(tentative, fine, &own);
    let near = Numbering::new(&own, &whole.pattern.columns);
    (whole.with_columns(near.halo.rows(), |place| near.row(place)), near.null_space(modes, tentative.size), near)
}

/// Returns the transpose of a prolongator from the level with the `fine` pattern, with only the `owned` rows filled.
pub fn restriction(prolong: &BlockMatrix, fine: &Pattern, owned: std::ops::Range<usize>) -> BlockMatrix {
    let mut restrict = prolong.transpose();
    if fine.halo.is_some() {
        restrict = restrict.with_rows(owned);
        Arc::make_mut(&mut restrict.pattern).set_halo(fine.halo.clone());
    }
    restrict
}

impl Transfer {
    /// Makes the transfer from a level that this rank has whole.
    pub fn alone(fine: &Pattern, prolong: BlockMatrix) -> Self {
        let (restrict, half) = rayon::join(|| prolong.transpose(), || fine.product(&prolong.pattern));
        Self { coarse: restrict.pattern.product(&half), prolong, restrict, half, half_halo: None, gathering: None }
    }

    /// Makes the transfer from a level that is spread, and the coarse level's near null space.
    /// The columns of `prolong`, and the `modes`, are those of `near`.
    pub fn spread(
        fine: &Pattern,
        prolong: &BlockMatrix,
        modes: &NearNullSpace,
        near: &Numbering,
    ) -> (Self, NearNullSpace) {
        let (rows, own, size) = (fine.halo.as_deref().expect("the level is spread"), &*near.halo, prolong.size);
        let (ranks, prolong) = (rows.ranks, in_places(prolong, rows, own));
        let (placed, _) = with_ghost_rows(&fine.product(&prolong.pattern), rows);
        let is_gathered = own.whole() * size <= GATHERED[0] + GATHERED[1] * ranks.size();
        let numbering = if is_gathered {
            Numbering { halo: Arc::new(Halo::gathered(ranks, own.owned.len())), ghosts: None }
        } else {
            Numbering::new(own, &placed.columns)
        };
        let (halo, row) = (&numbering.halo, |place: u32| numbering.row(place));
        let (mut prolong, (half, sources)) =
            (prolong.with_columns(halo.rows(), row), placed.with_columns(halo.rows(), row));
        let find = |fine: usize, place: u32| half.find(fine, row(place)).expect("the owner listed this entry");
        let half_halo =
            Some(Arc::new(entry_halo(&half, rows, |_, entry| placed.columns[sources[entry] as usize], find)));

        let restrict = restriction(&prolong, fine, halo.owned.clone());
        let mut coarse = restrict.pattern.product(&half);
        let gathering = is_gathered.then(|| [halo.clone(), Arc::new(Halo::gathered(ranks, coarse.entries()))]);
        if is_gathered {
            let lengths = ranks.concat(coarse.lengths()[halo.owned.clone()].to_vec());
            coarse = Pattern::from_lengths(&lengths, ranks.concat(coarse.columns), halo.rows());
        } else {
            coarse.set_halo(Some(halo.clone()));
            Arc::make_mut(&mut prolong.pattern).set_halo(Some(halo.clone()));
        }
        (Self { prolong, restrict, half, coarse, half_halo, gathering }, numbering.null_space(modes, size))
    }
}
