//! The dense algebra of one front: the elimination of its pivots, and substitution with the factors that this leaves.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::lu::partial_pivoting::factor::{lu_in_place, lu_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

/// A front of fewer unknowns is eliminated by one thread.
const PARALLEL_FROM: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Factorisation {
    /// It reads only the lower triangle, and fails unless that is positive definite.
    Cholesky,
    /// It exchanges rows only among the pivots of one front.
    Lu,
}

/// The rows and columns of a front's pivots, which elimination turns into its part of the factors.
/// Its matrices are stored column by column.
pub struct Panel<'a> {
    pub how: Factorisation,
    /// The numbers of unknowns.
    pub pivots: usize,
    pub border: usize,
    /// The pivots' columns. They become those of L, with the pivots' own part of U on and above the diagonal of an LU.
    pub lower: &'a mut [f64],
    /// The rest of the pivots' rows, which only an LU has.
    pub upper: &'a mut [f64],
    /// The row that each pivot of an LU came from.
    pub rows: &'a mut [usize],
}

fn column(values: &mut [f64]) -> MatMut<'_, f64> {
    let rows = values.len();
    MatMut::from_column_major_slice_mut(values, rows, 1)
}

fn permute(values: &mut [f64], rows: &[usize]) {
    if !rows.is_sorted() {
        values.copy_from_slice(&Vec::from_iter(rows.iter().map(|&row| values[row])));
    }
}

impl Panel<'_> {
    /// Eliminates the pivots, and sets `update` to what that adds to the border. Returns whether it was possible.
    pub fn eliminate(&mut self, update: &mut [f64]) -> bool {
        let (pivots, border) = (self.pivots, self.border);
        let par = if pivots + border < PARALLEL_FROM { Par::Seq } else { Par::rayon(0) };
        let lower = MatMut::from_column_major_slice_mut(self.lower, pivots + border, pivots);
        let (mut head, mut below) = lower.split_at_row_mut(pivots);
        let update = MatMut::from_column_major_slice_mut(update, border, border);
        if self.how == Factorisation::Cholesky {
            let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(pivots, par, Default::default()));
            let stack = MemStack::new(&mut scratch);
            if cholesky_in_place(head.rb_mut(), Default::default(), par, stack, Default::default()).is_err() {
                return false;
            }
            solve_lower_triangular_in_place(head.rb(), below.rb_mut().transpose_mut(), par);
            let (half, whole, below) = (BlockStructure::TriangularLower, BlockStructure::Rectangular, below.rb());
            triangular::matmul(update, half, Accum::Replace, below, whole, below.transpose(), whole, -1.0, par);
            return true;
        }
        let mut scratch = MemBuffer::new(lu_in_place_scratch::<usize, f64>(pivots, pivots, par, Default::default()));
        let (stack, mut inverse) = (MemStack::new(&mut scratch), vec![0; pivots]);
        lu_in_place(head.rb_mut(), self.rows, &mut inverse, par, stack, Default::default());
        if !(0..pivots).all(|k| head[(k, k)].is_normal()) {
            return false;
        }
        self.upper.chunks_exact_mut(pivots).for_each(|column| permute(column, self.rows));
        let mut upper = MatMut::from_column_major_slice_mut(self.upper, pivots, border);
        solve_unit_lower_triangular_in_place(head.rb(), upper.rb_mut(), par);
        solve_lower_triangular_in_place(head.rb().transpose(), below.rb_mut().transpose_mut(), par);
        matmul(update, Accum::Replace, below.rb(), upper.rb(), -1.0, par);
        true
    }

    /// Returns the pivots' own factors, and the part of L below them.
    fn split(&self) -> (MatRef<'_, f64>, MatRef<'_, f64>) {
        MatRef::from_column_major_slice(self.lower, self.pivots + self.border, self.pivots).split_at_row(self.pivots)
    }

    /// Solves with L for the pivots' part of a front's `vector`, and takes their effect from the rest.
    pub fn forward(&self, vector: &mut [f64]) {
        let ((head, below), (pivots, border)) = (self.split(), vector.split_at_mut(self.pivots));
        if self.how == Factorisation::Cholesky {
            solve_lower_triangular_in_place(head, column(pivots), Par::Seq);
        } else {
            permute(pivots, self.rows);
            solve_unit_lower_triangular_in_place(head, column(pivots), Par::Seq);
        }
        matmul(column(border), Accum::Add, below, column(pivots), -1.0, Par::Seq);
    }

    /// Solves with U for the pivots' part of a front's `vector`, whose rest is the solution on the border.
    pub fn backward(&self, vector: &mut [f64]) {
        let ((head, below), (pivots, border)) = (self.split(), vector.split_at_mut(self.pivots));
        let (head, right) = match self.how {
            Factorisation::Cholesky => (head.transpose(), below.transpose()),
            Factorisation::Lu => (head, MatRef::from_column_major_slice(self.upper, self.pivots, self.border)),
        };
        matmul(column(pivots), Accum::Add, right, column(border), -1.0, Par::Seq);
        solve_upper_triangular_in_place(head, column(pivots), Par::Seq);
    }
}
