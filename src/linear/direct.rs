//! A sparse direct solve on the host: Cholesky where the matrix allows it, and LU elsewhere.

use faer::linalg::solvers::Solve;
use faer::sparse::linalg::solvers::{Llt, Lu, SymbolicLlt, SymbolicLu};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use faer::{MatMut, Side};

use crate::error::{Error, Result};
use crate::sparse::BlockMatrix;

enum Factors {
    Cholesky(Llt<usize, f64>),
    Lu(Box<Lu<usize, f64>>),
}

/// The rows of our matrix are faer's columns, so it factors the transpose.
#[derive(Default)]
pub struct Direct {
    pattern: Option<SymbolicSparseColMat<usize>>,
    values: Vec<f64>,
    cholesky: Option<SymbolicLlt<usize>>,
    lu: Option<SymbolicLu<usize>>,
    /// `None` after a singular matrix.
    factors: Option<Factors>,
}

fn too_large(cause: impl std::fmt::Debug) -> Error {
    Error::machine(format!("the direct solve failed: {cause:?}"))
        .remedy("leave `solver.linear` at \"auto\", which needs far less memory")
}

impl Direct {
    pub fn factor(&mut self, matrix: &BlockMatrix, symmetric: bool) -> Result<()> {
        let pattern = self.pattern.get_or_insert_with(|| {
            let (offsets, columns, _) = matrix.to_csr().disassemble();
            SymbolicSparseColMat::new_checked(offsets.len() - 1, offsets.len() - 1, offsets, None, columns)
        });
        self.values.clear();
        // A dead unknown gets a unit diagonal.
        matrix
            .entries()
            .for_each(|(row, column, value)| self.values.push(if row == column && value == 0.0 { 1.0 } else { value }));
        let transpose = SparseColMatRef::new(pattern.as_ref(), &self.values);
        self.factors = None;
        if symmetric {
            if self.cholesky.is_none() {
                self.cholesky = Some(SymbolicLlt::try_new(pattern.as_ref(), Side::Lower).map_err(too_large)?);
            }
            let factor = |symbolic| Llt::try_new_with_symbolic(symbolic, transpose, Side::Lower).ok();
            self.factors = self.cholesky.clone().and_then(factor).map(Factors::Cholesky);
        }
        if self.factors.is_none() {
            if self.lu.is_none() {
                self.lu = Some(SymbolicLu::try_new(pattern.as_ref()).map_err(too_large)?);
            }
            let factor = |symbolic| Lu::try_new_with_symbolic(symbolic, transpose).ok();
            self.factors = self.lu.clone().and_then(factor).map(|lu| Factors::Lu(Box::new(lu)));
        }
        Ok(())
    }

    /// A singular matrix gives values that are not numbers.
    pub fn solve(&self, mut values: Vec<f64>) -> Vec<f64> {
        let rows = values.len();
        let column = MatMut::from_column_major_slice_mut(&mut values, rows, 1);
        match &self.factors {
            Some(Factors::Cholesky(factors)) => factors.solve_in_place(column),
            Some(Factors::Lu(factors)) => factors.solve_transpose_in_place(column),
            None => values.fill(f64::NAN),
        }
        values
    }
}
