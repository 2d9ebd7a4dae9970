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
use tree::{AssemblyTree, Front};

use crate::error::{Error, Result};
use crate::sparse::BlockMatrix;

fn too_large(cause: impl std::fmt::Display) -> Error {
    Error::machine(format!("the direct solve failed: {cause}"))
        .remedy("leave `solver.linear` at \"auto\", which needs far less memory")
}

/// The arrays that all panels lie in, one after the other.
#[derive(Default)]
struct Factors {
    lower: Vec<f64>,
    upper: Vec<f64>,
    rows: Vec<usize>,
}

/// Returns the unknowns of a front's pivots and of its border, and the lengths of its panel's two matrices.
fn shape(front: &Front, size: usize, how: Factorisation) -> ([usize; 2], [usize; 2]) {
    let (pivots, border) = (front.pivots.len() * size, front.border.len() * size);
    ([pivots, border], [pivots * (pivots + border), if how == Factorisation::Lu { pivots * border } else { 0 }])
}

impl Factors {
    /// Makes room for the panels, for nodes of `size` unknowns.
    fn reserve(&mut self, tree: &AssemblyTree, size: usize, how: Factorisation) -> Result<()> {
        for (k, array) in [&mut self.lower, &mut self.upper].into_iter().enumerate() {
            let len = tree.fronts.iter().map(|front| shape(front, size, how).1[k]).sum::<usize>().max(array.len());
            array.try_reserve_exact(len - array.len()).map_err(too_large)?;
            array.resize(len, 0.0);
        }
        self.rows.resize(tree.order.len() * size, 0);
        Ok(())
    }

    fn panels(&mut self, tree: &AssemblyTree, size: usize, how: Factorisation) -> Vec<Panel<'_>> {
        let (mut lower, mut upper, mut rows) = (&mut self.lower[..], &mut self.upper[..], &mut self.rows[..]);
        let panel = |front| {
            let ([pivots, border], [in_lower, in_upper]) = shape(front, size, how);
            let (lower, upper) = (lower.split_off_mut(..in_lower)?, upper.split_off_mut(..in_upper)?);
            Some(Panel { how, pivots, border, lower, upper, rows: rows.split_off_mut(..pivots)? })
        };
        tree.fronts.iter().map(panel).map(|own| own.expect("room was made")).collect()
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
        let tree = match &mut self.tree {
            Some(tree) => tree,
            none => none.insert(AssemblyTree::new(&matrix.pattern).map_err(too_large)?),
        };
        (self.size, self.factorisation) = (matrix.size, None);
        let eliminate = [eliminate::<1>, eliminate::<2>, eliminate::<3>][self.size - 1];
        for how in [Factorisation::Cholesky, Factorisation::Lu].into_iter().skip(usize::from(!symmetric)) {
            self.factors.reserve(tree, self.size, how)?;
            if eliminate(tree, self.factors.panels(tree, self.size, how), &self.spares, matrix, is_held) {
                self.factorisation = Some(how);
                break;
            }
        }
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
