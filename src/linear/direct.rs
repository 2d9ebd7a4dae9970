//! A sparse direct solve on the host: Cholesky where the matrix allows it, and LU elsewhere.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::{CholeskySymbolicParams, LltRef, SymbolicCholesky, factorize_symbolic_cholesky};
use faer::sparse::linalg::lu::{LuRef, LuSymbolicParams, NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::sparse::linalg::{SupernodalThreshold, SymbolicSupernodalParams};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat, SymbolicSparseColMatRef};
use faer::{Conj, MatMut, Par, Side};

use crate::error::{Error, Result};
use crate::sparse::BlockMatrix;

/// A smaller factor is done sooner by one thread.
const PARALLEL_FROM: usize = 20_000_000;
/// LU takes one thread below this many entries of the matrix, since the size of its factors is not known beforehand.
const PARALLEL_LU_FROM: usize = 1_000_000;
/// A node's unknowns always make a small dense block, which faer's own estimate undervalues.
const RELAX: SymbolicSupernodalParams =
    SymbolicSupernodalParams { relax: Some(&[(8, 1.0), (24, 0.5), (48, 0.1), (usize::MAX, 0.05)]) };

struct Cholesky {
    symbolic: SymbolicCholesky<usize>,
    values: Vec<f64>,
    scratch: MemBuffer,
    parallelism: Par,
}

struct Lu {
    symbolic: SymbolicLu<usize>,
    numeric: NumericLu<usize, f64>,
    scratch: MemBuffer,
    parallelism: Par,
}

#[derive(Default)]
enum Factors {
    #[default]
    Singular,
    Cholesky,
    Lu,
}

/// The rows of our matrix are faer's columns, so it factors the transpose.
#[derive(Default)]
pub struct Direct {
    pattern: Option<SymbolicSparseColMat<usize>>,
    values: Vec<f64>,
    cholesky: Option<Cholesky>,
    lu: Option<Lu>,
    factors: Factors,
}

fn too_large(cause: impl std::fmt::Debug) -> Error {
    Error::machine(format!("the direct solve failed: {cause:?}"))
        .remedy("leave `solver.linear` at \"auto\", which needs far less memory")
}

impl Cholesky {
    fn new(pattern: SymbolicSparseColMatRef<usize>) -> Result<Self> {
        let parameters = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SUPERNODAL,
            supernodal_params: RELAX,
            ..Default::default()
        };
        let symbolic =
            factorize_symbolic_cholesky(pattern, Side::Lower, Default::default(), parameters).map_err(too_large)?;
        let parallelism = if symbolic.len_val() < PARALLEL_FROM { Par::Seq } else { Par::rayon(0) };
        let needs = symbolic.factorize_numeric_llt_scratch::<f64>(parallelism, Default::default());
        let scratch =
            MemBuffer::try_new(needs.or(symbolic.solve_in_place_scratch::<f64>(1, Par::Seq))).map_err(too_large)?;
        Ok(Self { values: vec![0.0; symbolic.len_val()], symbolic, scratch, parallelism })
    }

    /// Returns whether the matrix is positive definite.
    fn factor(&mut self, matrix: SparseColMatRef<usize, f64>) -> bool {
        let (stack, none) = (MemStack::new(&mut self.scratch), Default::default());
        self.symbolic
            .factorize_numeric_llt(
                &mut self.values,
                matrix,
                Side::Lower,
                none,
                self.parallelism,
                stack,
                Default::default(),
            )
            .is_ok()
    }
}

impl Lu {
    fn new(pattern: SymbolicSparseColMatRef<usize>) -> Result<Self> {
        let parameters = LuSymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SUPERNODAL,
            supernodal_params: RELAX,
            ..Default::default()
        };
        let symbolic = factorize_symbolic_lu(pattern, parameters).map_err(too_large)?;
        let parallelism = if pattern.compute_nnz() < PARALLEL_LU_FROM { Par::Seq } else { Par::rayon(0) };
        let needs = symbolic.factorize_numeric_lu_scratch::<f64>(parallelism, Default::default());
        let scratch = MemBuffer::try_new(needs.or(symbolic.solve_transpose_in_place_scratch::<f64>(1, Par::Seq)))
            .map_err(too_large)?;
        Ok(Self { symbolic, numeric: NumericLu::new(), scratch, parallelism })
    }

    /// Returns whether it has factors.
    fn factor(&mut self, matrix: SparseColMatRef<usize, f64>) -> bool {
        let stack = MemStack::new(&mut self.scratch);
        self.symbolic
            .factorize_numeric_lu(&mut self.numeric, matrix, self.parallelism, stack, Default::default())
            .is_ok()
    }
}

impl Direct {
    pub fn factor(&mut self, matrix: &BlockMatrix, is_held: &[bool], symmetric: bool) -> Result<()> {
        let pattern = self.pattern.get_or_insert_with(|| {
            let (offsets, columns, _) = matrix.to_csr().disassemble();
            SymbolicSparseColMat::new_checked(offsets.len() - 1, offsets.len() - 1, offsets, None, columns)
        });
        self.values.clear();
        // A held unknown gets a unit diagonal.
        matrix
            .entries()
            .for_each(|(row, column, value)| self.values.push(if row == column && is_held[row] { 1.0 } else { value }));
        let transpose = SparseColMatRef::new(pattern.as_ref(), &self.values);
        if symmetric && self.cholesky.is_none() {
            self.cholesky = Some(Cholesky::new(pattern.as_ref())?);
        }
        self.factors = Factors::Cholesky;
        if symmetric && self.cholesky.as_mut().is_some_and(|cholesky| cholesky.factor(transpose)) {
            return Ok(());
        }
        if self.lu.is_none() {
            self.lu = Some(Lu::new(pattern.as_ref())?);
        }
        self.factors =
            if self.lu.as_mut().is_some_and(|lu| lu.factor(transpose)) { Factors::Lu } else { Factors::Singular };
        Ok(())
    }

    /// A singular matrix gives values that are not numbers.
    pub fn solve(&mut self, mut values: Vec<f64>) -> Vec<f64> {
        let rows = values.len();
        let column = MatMut::from_column_major_slice_mut(&mut values, rows, 1);
        match (&self.factors, &mut self.cholesky, &mut self.lu) {
            (Factors::Cholesky, Some(Cholesky { symbolic, values, scratch, .. }), _) => {
                LltRef::new(symbolic, values).solve_in_place_with_conj(
                    Conj::No,
                    column,
                    Par::Seq,
                    MemStack::new(scratch),
                );
            }
            (Factors::Lu, _, Some(Lu { symbolic, numeric, scratch, .. })) => LuRef::new_unchecked(symbolic, numeric)
                .solve_transpose_in_place_with_conj(Conj::No, column, Par::Seq, MemStack::new(scratch)),
            _ => values.fill(f64::NAN),
        }
        values
    }
}
