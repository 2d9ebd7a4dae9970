//! The numeric factorisation, which climbs the assembly tree. Nodes have `N` unknowns.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use super::panel::{Factorisation, Panel};
use super::tree::{AssemblyTree, Front};
use crate::sparse::BlockMatrix;

/// A thread takes the tree's leaves in batches of about this many.
const LEAVES: usize = 8;
/// The allocator gives an update of fewer numbers without asking the system for pages.
const KEPT_FROM: usize = 1 << 14;

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("no thread has panicked")
}

/// Room for large updates, kept from one front to the next. Each length is a power of two.
#[derive(Default)]
pub struct Spares(Mutex<Vec<Vec<f64>>>);

impl Spares {
    /// Returns at least `len` numbers of any value.
    fn take(&self, len: usize) -> Vec<f64> {
        if len < KEPT_FROM {
            return vec![0.0; len];
        }
        let (mut spares, len) = (locked(&self.0), len.next_power_of_two());
        spares.iter().rposition(|own| own.len() == len).map_or_else(|| vec![0.0; len], |place| spares.remove(place))
    }

    fn give(&self, values: Vec<f64>) {
        if values.len() >= KEPT_FROM {
            locked(&self.0).push(values);
        }
    }
}

/// Fills a panel with the matrix's own entries. A held unknown gets a unit diagonal.
fn assemble<const N: usize>(panel: &mut Panel, front: &Front, nodes: &[usize], matrix: &BlockMatrix, is_held: &[bool]) {
    let (pivots, rows, blocks) = (panel.pivots, panel.pivots + panel.border, matrix.values.as_chunks::<N>().0);
    panel.lower.fill(0.0);
    panel.upper.fill(0.0);
    for [entry, row, column] in front.entries.iter().map(|own| own.map(|own| own as usize * N)) {
        let (values, stride) = match column.checked_sub(pivots) {
            None => (&mut panel.lower[column * rows + row..], rows),
            Some(_) if panel.how == Factorisation::Cholesky => continue,
            Some(column) => (&mut panel.upper[column * pivots + row..], pivots),
        };
        (0..N).for_each(|j| values[j * stride..][..N].copy_from_slice(&blocks[entry + j]));
    }
    for (k, &node) in nodes.iter().enumerate() {
        (0..N).filter(|i| is_held[node * N + i]).for_each(|i| panel.lower[(k * N + i) * (rows + 1)] = 1.0);
    }
}

/// Adds a child's `update` to the part `to` of its parent, which has these `rows` and `columns` of nodes.
fn extend_add<const N: usize>(
    (child, update): &(&Front, Vec<f64>),
    how: Factorisation,
    [rows, columns]: [Range<usize>; 2],
    to: &mut [f64],
) {
    let (places, update, to) = (&child.places, update.as_chunks::<N>().0, to.as_chunks_mut::<N>().0);
    let [[top, bottom], [left, right]] =
        [&rows, &columns].map(|own| [own.start, own.end].map(|end| places.partition_point(|&place| place < end)));
    for j in left..right {
        let top = if how == Factorisation::Cholesky { top.max(j).min(bottom) } else { top };
        for k in 0..N {
            let from = &update[(j * N + k) * places.len()..][top..bottom];
            let to = &mut to[((places[j] - columns.start) * N + k) * rows.len()..][..rows.len()];
            for (from, place) in from.iter().zip(&places[top..bottom]) {
                let to = &mut to[place - rows.start];
                *to = std::array::from_fn(|i| to[i] + from[i]);
            }
        }
    }
}

/// Turns the `panels` into the factors, and returns whether there are any.
///
/// A front adds its children in their own order, so the factors are the same on any number of threads.
pub fn eliminate<const N: usize>(
    tree: &AssemblyTree,
    panels: Vec<Panel>,
    spares: &Spares,
    matrix: &BlockMatrix,
    is_held: &[bool],
) -> bool {
    let panels: Vec<_> = panels.into_iter().map(Mutex::new).collect();
    let AssemblyTree { order, fronts } = tree;
    let updates: Vec<Mutex<Vec<f64>>> = fronts.iter().map(|_| Mutex::default()).collect();
    tree.climb(LEAVES, |index| {
        let (front, panel) = (&fronts[index], &mut *locked(&panels[index]));
        let (pivots, end) = (front.pivots.len(), front.pivots.len() + front.border.len());
        let child = |&child: &usize| (&fronts[child], std::mem::take(&mut *locked(&updates[child])));
        let children: Vec<_> = front.children.iter().map(child).collect();
        assemble::<N>(panel, front, &order[front.pivots.clone()], matrix, is_held);
        for child in &children {
            extend_add::<N>(child, panel.how, [0..end, 0..pivots], panel.lower);
            if panel.how == Factorisation::Lu {
                extend_add::<N>(child, panel.how, [0..pivots, pivots..end], panel.upper);
            }
        }
        let mut update = spares.take(panel.border.pow(2));
        if !panel.eliminate(&mut update[..panel.border.pow(2)]) {
            return false;
        }
        for child in children {
            extend_add::<N>(&child, panel.how, [pivots..end, pivots..end], &mut update);
            spares.give(child.1);
        }
        *locked(&updates[index]) = update;
        true
    })
}
