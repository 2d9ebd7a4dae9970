//! The assembly tree of a multifrontal factorisation. It is found on nodes, so it serves blocks of any size.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use faer::sparse::linalg::cholesky::{CholeskySymbolicParams, SymbolicCholeskyRaw, factorize_symbolic_cholesky};
use faer::sparse::linalg::{SupernodalThreshold, SymbolicSupernodalParams};
use faer::sparse::{FaerError, SymbolicSparseColMat};
use nalgebra_sparse::ops::serial::spadd_pattern;
use nalgebra_sparse::pattern::SparsityPattern;
use rayon::prelude::*;

use crate::sparse::Pattern;

/// Supernodes are merged up to so many nodes while no more than this share of their entries are zeros.
const RELAX: SymbolicSupernodalParams = SymbolicSupernodalParams { relax: Some(&[(4, 0.2), (usize::MAX, 0.05)]) };

/// A dense matrix on some nodes that are eliminated together, and then on their border.
/// Nodes are numbered in the order of elimination.
#[derive(Default)]
pub struct Front {
    pub pivots: Range<usize>,
    /// The later nodes that the pivots are coupled to, in rising order.
    pub border: Vec<usize>,
    /// Each entry of the sparse matrix that this front takes in, with its row and its column here.
    pub entries: Vec<[u32; 3]>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    descendants: usize,
    /// The place in the parent of each node of the border.
    pub places: Vec<usize>,
}

impl Front {
    fn place(&self, node: usize) -> usize {
        if node < self.pivots.end {
            return node - self.pivots.start;
        }
        self.pivots.len() + self.border.binary_search(&node).expect("a front has every node that it is coupled to")
    }
}

pub struct AssemblyTree {
    /// The matrix's own number of each node, in the order of elimination.
    pub order: Vec<usize>,
    /// Children come before their parents.
    pub fronts: Vec<Front>,
}

impl AssemblyTree {
    /// Orders the nodes by approximate minimum degree on the pattern of A + Aᵀ, and groups them into fronts.
    pub fn new(pattern: &Pattern) -> Result<Self, FaerError> {
        let (nodes, widened) = (pattern.rows(), |own: &[u32]| Vec::from_iter(own.iter().map(|&own| own as usize)));
        let (offsets, columns) = (widened(&pattern.offsets), widened(&pattern.columns));
        let own =
            SparsityPattern::try_from_offsets_and_indices(nodes, nodes, offsets, columns).expect("rows are sorted");
        let (offsets, columns) = spadd_pattern(&own, &own.transpose()).disassemble();
        let graph = SymbolicSparseColMat::new_checked(nodes, nodes, offsets, None, columns);
        let parameters = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SUPERNODAL,
            supernodal_params: RELAX,
            ..Default::default()
        };
        let symbolic = factorize_symbolic_cholesky(graph.as_ref(), faer::Side::Lower, Default::default(), parameters)?;
        let (order, ranks) = symbolic.perm().expect("an ordering was asked for").arrays();
        let front = |pivots, border: &[usize]| Front { pivots, border: border.to_vec(), ..Front::default() };
        let mut fronts: Vec<Front> = match symbolic.raw() {
            SymbolicCholeskyRaw::Supernodal(all) => (0..all.n_supernodes())
                .map(|k| front(all.supernode_begin()[k]..all.supernode_end()[k], all.supernode(k).pattern()))
                .collect(),
            // faer makes no supernodes where no two nodes are coupled.
            SymbolicCholeskyRaw::Simplicial(_) => (0..nodes).map(|node| front(node..node + 1, &[])).collect(),
        };
        let owners: Vec<usize> =
            fronts.iter().enumerate().flat_map(|(index, own)| own.pivots.clone().map(move |_| index)).collect();
        for index in 0..fronts.len() {
            let Some(parent) = fronts[index].border.first().map(|&node| owners[node]) else { continue };
            let places = fronts[index].border.iter().map(|&node| fronts[parent].place(node)).collect();
            (fronts[index].parent, fronts[index].places) = (Some(parent), places);
            fronts[parent].children.push(index);
            fronts[parent].descendants += 1 + fronts[index].descendants;
        }
        for row in 0..nodes {
            for entry in pattern.range(row) {
                let (row, column) = (ranks[row], ranks[pattern.columns[entry] as usize]);
                let front = &mut fronts[owners[row.min(column)]];
                front.entries.push([entry, front.place(row), front.place(column)].map(|own| own as u32));
            }
        }
        Ok(Self { order: order.to_vec(), fronts })
    }

    /// Visits each front after its children, until a visit returns false. A thread takes about a `batch` of leaves at a
    /// time, and the one that ends a front's last child goes on to that front.
    pub fn climb(&self, batch: usize, visit: impl Fn(usize) -> bool + Sync) -> bool {
        let fronts = &self.fronts;
        let waiting: Vec<_> = fronts.iter().map(|front| AtomicUsize::new(front.children.len())).collect();
        let leaves: Vec<usize> = (0..fronts.len()).filter(|&index| fronts[index].children.is_empty()).collect();
        let next =
            |&index: &usize| fronts[index].parent.filter(|&own| waiting[own].fetch_sub(1, Ordering::AcqRel) == 1);
        leaves.into_par_iter().with_min_len(batch).with_max_len(batch).all(|leaf| {
            let mut at = Some(leaf);
            while let Some(index) = at.filter(|&index| visit(index)) {
                at = next(&index);
            }
            at.is_none()
        })
    }

    /// Visits each front before its children. A branch of at least a `batch` of fronts may go to another thread.
    pub fn descend(&self, batch: usize, visit: impl Fn(usize) + Sync) {
        let roots = (0..self.fronts.len()).filter(|&index| self.fronts[index].parent.is_none()).collect();
        rayon::in_place_scope(|scope| self.descend_from(scope, roots, batch, &visit));
    }

    fn descend_from<'a>(
        &'a self,
        scope: &rayon::Scope<'a>,
        mut stack: Vec<usize>,
        batch: usize,
        visit: &'a (impl Fn(usize) + Sync),
    ) {
        while let Some(index) = stack.pop() {
            visit(index);
            for &child in &self.fronts[index].children {
                if self.fronts[child].descendants < batch {
                    stack.push(child);
                } else {
                    scope.spawn(move |scope| self.descend_from(scope, vec![child], batch, visit));
                }
            }
        }
    }
}
