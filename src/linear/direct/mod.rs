//! A multifrontal solve on the host (Duff and Reid, 1983): Cholesky where the matrix allows it, and LU elsewhere.
//!
//! faer orders the nodes and does the dense algebra. Its own sparse LU leaves room for any exchange of rows, which
//! a tangent stiffness does not need, and its factorisations take the branches of the tree one after the other.

mod elimination;
mod panel;
mod substitution;
#[cfg(test)]
mod tests;
mod tree;

use elimination::{Spares, eliminate};
use panel::{Factorisation, Panel};
use substitution::substitute;
use tree::AssemblyTree;

use crate::error::Result;
use crate::sparse::BlockMatrix;

/// The arrays that all panels lie in, one after the other.
#[derive(Default)]
struct Factors {
    lower: Vec<f64>,
    upper: Vec<f64>,
    rows: Vec<usize>,
}

impl Factors {
    /// Returns the panel of each front, for nodes of `size` unknowns. The arrays grow to hold them.
    fn panels(&mut self, tree: &AssemblyTree, size: usize, how: Factorisation) -> Vec<Panel<'_>> {
        let shapes = || tree.fronts.iter().map(|front| (front.pivots.len() * size, front.border.len() * size));
        let lengths = |(pivots, border): (usize, usize)| {
            [pivots * (pivots + border), if how == Factorisation::Lu { pivots * border } else { 0 }]
        };
        for (k, array) in [&mut self.lower, &mut self.upper].into_iter().enumerate() {
            let len = shapes().map(|shape| lengths(shape)[k]).sum();
            if array.len() < len {
                *array = vec![0.0; len];
            }
        }
        self.rows.resize(tree.order.len() * size, 0);
        let (mut lower, mut upper, mut rows) = (&mut self.lower[..], &mut self.upper[..], &mut self.rows[..]);
        let panel = |(pivots, border)| {
            let [in_lower, in_upper] = lengths((pivots, border));
            let (lower, upper) = (lower.split_off_mut(..in_lower)?, upper.split_off_mut(..in_upper)?);
            Some(Panel { how, pivots, border, lower, upper, rows: rows.split_off_mut(..pivots)? })
        };
        shapes().map(panel).map(|own| own.expect("the panels fit")).collect()
    }
}

/// The factors of a matrix whose values may change, and whose pattern stays.
#[derive(Default)]
pub struct Direct {
    tree: Option<AssemblyTree>,
    /// The unknowns of a node.
    size: usize,
    factors: Factors,
    spares: Spares,
    /// There is none if the matrix is singular.
    factorisation: Option<Factorisation>,
}

impl Direct {
    pub fn factor(&mut self, matrix: &BlockMatrix, is_held: &[bool], symmetric: bool) -> Result<()> {
        let tree = self.tree.take().map_or_else(|| AssemblyTree::new(&matrix.pattern), Ok)?;
        let eliminate = [eliminate::<1>, eliminate::<2>, eliminate::<3>][matrix.size - 1];
        let mut tried = [Factorisation::Cholesky, Factorisation::Lu].into_iter().skip(usize::from(!symmetric));
        self.factorisation = tried
            .find(|&how| eliminate(&tree, self.factors.panels(&tree, matrix.size, how), &self.spares, matrix, is_held));
        (self.tree, self.size) = (Some(tree), matrix.size);
        Ok(())
    }

    /// A singular matrix gives values that are not numbers.
    pub fn solve(&mut self, mut values: Vec<f64>) -> Vec<f64> {
        let Some((tree, how)) = self.tree.as_ref().zip(self.factorisation) else {
            return vec![f64::NAN; values.len()];
        };
        let substitute = [substitute::<1>, substitute::<2>, substitute::<3>][self.size - 1];
        substitute(tree, &self.factors.panels(tree, self.size, how), &mut values);
        values
    }
}
