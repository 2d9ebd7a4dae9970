//! Forward and back substitution along the assembly tree. Nodes have `N` unknowns.

use std::sync::RwLock;

use super::panel::Panel;
use super::tree::AssemblyTree;
use crate::sparse::split_by;

/// A thread takes about this many fronts at a time, since each has little work.
const BATCH: usize = 32;

/// Replaces a right-hand side by its solution. Each front has a vector of its own, so threads never add to one place.
pub fn substitute<const N: usize>(tree: &AssemblyTree, panels: &[Panel], values: &mut [f64]) {
    let (AssemblyTree { order, fronts }, values) = (tree, values.as_chunks_mut::<N>().0);
    let lengths = || fronts.iter().map(|front| front.pivots.len() + front.border.len());
    let mut all = vec![[0.0; N]; lengths().sum()];
    let parts: Vec<_> = split_by(&mut all, lengths()).into_iter().map(RwLock::new).collect();
    let read = |index: usize| parts[index].read().expect("no thread has panicked");
    let write = |index: usize| parts[index].write().expect("no thread has panicked");
    tree.climb(BATCH, |index| {
        let (front, mut own) = (&fronts[index], write(index));
        own.iter_mut().zip(&order[front.pivots.clone()]).for_each(|(own, &node)| *own = values[node]);
        for &child in &front.children {
            for (change, &place) in read(child)[fronts[child].pivots.len()..].iter().zip(&fronts[child].places) {
                own[place] = std::array::from_fn(|i| own[place][i] + change[i]);
            }
        }
        panels[index].forward(own.as_flattened_mut());
        true
    });
    tree.descend(BATCH, |index| {
        let (front, mut own) = (&fronts[index], write(index));
        if let Some(parent) = front.parent.map(read) {
            own[front.pivots.len()..].iter_mut().zip(&front.places).for_each(|(own, &place)| *own = parent[place]);
        }
        panels[index].backward(own.as_flattened_mut());
    });
    for (index, front) in fronts.iter().enumerate() {
        order[front.pivots.clone()].iter().zip(read(index).iter()).for_each(|(&node, own)| values[node] = *own);
    }
}
