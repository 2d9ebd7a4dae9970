//! What the structures add to the tangent: their elastic stiffness, less what yielding has taken from it.

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::mesh::Link;
use crate::model::{Constraints, Domain, Makeup};
use crate::sparse::Pattern;
use crate::structure::Response;
use crate::tensor::sub;

/// Links are far stiffer than the ground, so they take only this share of its regularisation.
const BLEND: f64 = 0.03;
const NONE: u32 = u32::MAX;

/// A matrix for each link that has one.
type OfLinks = Vec<Option<DMatrix<f64>>>;

/// The structures' part of the matrix of one of the domain's spaces.
pub struct LinkMatrix {
    level: usize,
    /// The entries of the space's pattern that links have, in order.
    entries: Vec<u32>,
    /// Those entries again, by rows.
    pattern: Pattern,
    /// For each row, each link that has it and each place of the row among that link's.
    users: Vec<Vec<(usize, usize)>>,
    /// For each link, where each pair of its rows stands in the first's row of `pattern`.
    slots: Vec<Vec<u32>>,
    /// The matrix B of each link that has stiffness, on this space's unknowns, and their elastic sum. They last for a stage.
    elastic: Option<(OfLinks, Vec<f64>)>,
    values: Vec<f64>,
}

/// Returns the movement of a link's nodes along the axes, for each unknown of its nodes or only of its corners.
fn prolongation(link: &Link, constraints: &Constraints, dim: usize, corners_only: bool) -> DMatrix<f64> {
    let is_kept = |a: &usize| !corners_only || link.parents[*a].is_empty();
    let kept: Vec<usize> = (0..link.nodes.len()).filter(is_kept).collect();
    let mut matrix = DMatrix::zeros(link.nodes.len() * dim, kept.len() * dim);
    for (a, &node) in link.nodes.iter().enumerate() {
        let parents = if is_kept(&a) { std::slice::from_ref(&a) } else { &link.parents[a] };
        for (&parent, j) in parents.iter().flat_map(|parent| (0..dim).map(move |j| (parent, j))) {
            let direction = constraints.frame(link.nodes[parent] as usize)[j];
            let free = sub(direction, constraints.held_part(node as usize, direction));
            (0..dim).for_each(|i| {
                matrix[(a * dim + i, kept.partition_point(|&own| own < parent) * dim + j)] =
                    free[i] / parents.len() as f64
            });
        }
    }
    matrix
}

impl LinkMatrix {
    pub fn new(domain: &Domain, level: usize) -> Self {
        let (space, links) = (&domain.spaces[level], &domain.mesh.links.list);
        let rows = |link: usize| links[link].nodes_in(level > 0).map(|node| space.row_of_node[node as usize]);
        let mut users = std::collections::BTreeMap::<u32, Vec<_>>::new();
        for link in (0..links.len()).filter(|&link| domain.structures.elements[link].width() > 0) {
            rows(link)
                .enumerate()
                .filter(|own| (own.1 as usize) < space.owned_rows())
                .for_each(|(a, row)| users.entry(row).or_default().push((link, a)));
        }
        let (used, users): (Vec<u32>, Vec<_>) = users.into_iter().unzip();
        let pattern = Pattern::from_rows(used.len(), space.pattern.column_count, |row, set| {
            users[row].iter().flat_map(|own| rows(own.0)).for_each(|column| set.insert(column));
        });
        let mut entries = pattern.columns.clone();
        pattern.for_rows(&mut entries, 1, |row, own| {
            own.iter_mut().for_each(|own| {
                *own = space.pattern.find(used[row] as usize, *own).expect("the space has its links") as u32
            });
        });
        let slots = |link: usize| {
            let slot = |row: u32, column: u32| {
                Some(pattern.row(used.binary_search(&row).ok()?).binary_search(&column).ok()? as u32)
            };
            rows(link).flat_map(|row| rows(link).map(move |column| slot(row, column).unwrap_or(NONE))).collect()
        };
        let slots = (0..links.len()).into_par_iter().map(slots).collect();
        Self { level, entries, pattern, users, slots, elastic: None, values: Vec::new() }
    }

    /// Drops what holds only for one stage's links and supports.
    pub fn forget(&mut self) {
        self.elastic = None;
    }

    /// Sets `values` to the `start`, if there is one, plus the matrices of some links.
    fn sum(&self, dim: usize, start: Option<&[f64]>, parts: &[Option<DMatrix<f64>>], values: &mut [f64]) {
        self.pattern.for_rows(values, dim * dim, |row, values| {
            start.iter().for_each(|start| {
                values.copy_from_slice(&start[self.pattern.range(row).start * dim * dim..][..values.len()])
            });
            for (part, (link, a)) in self.users[row].iter().filter_map(|own| Some((parts[own.0].as_ref()?, *own))) {
                let count = part.nrows() / dim;
                for (b, &slot) in self.slots[link][a * count..][..count].iter().enumerate() {
                    let block = &mut values[slot as usize * dim * dim..][..dim * dim];
                    for (j, column) in block.chunks_exact_mut(dim).enumerate() {
                        let own = &part.as_slice()[(b * dim + j) * part.nrows() + a * dim..];
                        column.iter_mut().zip(own).for_each(|(sum, value)| *sum += value);
                    }
                }
            }
        });
    }

    /// Returns the blocks of the tangent at some `responses`, and the entries that they belong to.
    pub fn assemble(
        &mut self,
        domain: &Domain,
        (active, constraints): (&Makeup, &Constraints),
        responses: &[Option<Response>],
        blend: f64,
    ) -> (&[f64], &[u32]) {
        let (dim, elements, links) = (domain.dim(), &domain.structures.elements, &domain.mesh.links.list);
        let len = self.entries.len() * dim * dim;
        let (strains, elastic) = self.elastic.take().unwrap_or_else(|| {
            let of_link = |link: usize| {
                let is_jacked = active.jacks.iter().any(|own| own.0 == links[link].structure);
                if !active.links[link] || is_jacked || elements[link].width() == 0 {
                    return (None, None);
                }
                let strains = &elements[link].strains * prolongation(&links[link], constraints, dim, self.level > 0);
                let matrix = elements[link]
                    .matrix(&strains, elements[link].sections.iter().map(|own| &own.stiffness).enumerate());
                (Some(strains), Some(matrix))
            };
            let ((strains, parts), mut elastic): ((Vec<_>, Vec<_>), _) =
                ((0..links.len()).into_par_iter().map(of_link).unzip(), vec![0.0; len]);
            self.sum(dim, None, &parts, &mut elastic);
            (strains, elastic)
        });
        let lost = |link: usize| {
            let losses = &responses[link].as_ref().filter(|own| !own.losses.is_empty())?.losses;
            Some(
                elements[link].matrix(strains[link].as_ref()?, losses.iter().map(|own| (own.0, &own.1)))
                    * (BLEND * blend / domain.structures.excess[link] - 1.0),
            )
        };
        let (parts, mut values): (Vec<_>, _) =
            ((0..links.len()).into_par_iter().with_min_len(16).map(lost).collect(), std::mem::take(&mut self.values));
        values.resize(len, 0.0);
        self.sum(dim, Some(&elastic), &parts, &mut values);
        (self.values, self.elastic) = (values, Some((strains, elastic)));
        (&self.values, &self.entries)
    }
}
