//! Local refinement of tri6 and tet10, by Rivara's bisection of longest edges.
//!
//! An edge is split in all its cells at once, and only when it is the longest of each, so the mesh stays conforming and
//! its angles stay open. New nodes lie on the parent's quadratic map. So curves are kept, and each mesh can take every
//! displacement of the ones before it.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::{Cells, Members, Mesh};
use crate::element::Shape;
use crate::tensor::{Vec3, bounds, norm, sub};

/// The corners of an edge, the lower first.
pub type Edge = [u32; 2];

/// The quadratic functions of an edge's near and far end, a quarter of the way along it.
const ALONG: [f64; 4] = [0.375, -0.125, 0.0, 0.0];
/// The quadratic functions of an edge's ends and of the middles of a face's other edges, halfway from the edge's middle
/// to the opposite corner.
const ACROSS: [f64; 4] = [-0.125, -0.125, 0.5, 0.5];

/// How a refined mesh comes from its root, the mesh of the deck.
#[derive(Clone, Debug)]
pub struct Lineage {
    /// The edges that were split, in order, in the numbering of a [`Bisection`].
    pub splits: Vec<Edge>,
    pub births: Vec<Birth>,
    /// The root's [`Mesh::tolerance`].
    pub tolerance: f64,
}

/// Where a node comes from. A group by position goes by this, so that it stays the same ground on every mesh.
#[derive(Clone, Copy, Debug)]
pub struct Birth {
    /// The box around the corners of the root's edge, face or cell that the node lies within.
    pub span: [Vec3; 2],
    pub is_in_root: bool,
}

/// A new node as a weighted sum. The middle of the split edge has the weight that the others leave.
struct Stencil {
    middle: u32,
    others: [u32; 4],
    weights: &'static [f64; 4],
}

impl Stencil {
    /// Returns the sum. It is taken relative to the middle, since coordinates on a survey grid are huge beside a cell.
    fn apply(&self, value: impl Fn(usize) -> f64) -> f64 {
        let middle = value(self.middle as usize);
        let terms =
            self.others.iter().zip(self.weights).map(|(&node, weight)| weight * (value(node as usize) - middle));
        middle + terms.sum::<f64>()
    }
}

/// A mesh that is being refined. Its numbering starts as the root's, and lasts: new nodes and cells go at the end.
pub struct Bisection<'a> {
    root: &'a Mesh,
    shape: Shape,
    points: Vec<Vec3>,
    cells: Vec<[u32; 10]>,
    /// The cell of the root that each cell is part of.
    ancestors: Vec<u32>,
    /// The cells at each corner.
    stars: Vec<Vec<u32>>,
    stencils: Vec<Stencil>,
    /// For each edge that was split, its place among the splits and its middle node.
    middles: FxHashMap<Edge, (usize, u32)>,
    lineage: Lineage,
}

fn edge(a: u32, b: u32) -> Edge {
    [a.min(b), a.max(b)]
}

impl<'a> Bisection<'a> {
    /// Makes the `splits` in a mesh of tri6 or tet10. Returns `None` if they are not those of this mesh.
    pub fn replay(root: &'a Mesh, splits: &[Edge]) -> Option<Self> {
        let shape = if root.dim == 2 { Shape::Tri6 } else { Shape::Tet10 };
        let mut births: Vec<_> =
            root.points.iter().map(|&point| Birth { span: [point; 2], is_in_root: true }).collect();
        let (mut cells, mut stars) = (Vec::new(), vec![Vec::new(); root.points.len()]);
        for (own, nodes) in root.cells.iter() {
            (own == shape).then_some(())?;
            nodes[..shape.corners()].iter().for_each(|&corner| stars[corner as usize].push(cells.len() as u32));
            for (ends, &middle) in shape.edges().zip(&nodes[shape.corners()..]) {
                births[middle as usize].span = bounds(ends.iter().map(|&end| root.points[nodes[end] as usize]));
            }
            cells.push(std::array::from_fn(|a| nodes.get(a).copied().unwrap_or(0)));
        }
        let mut bisection = Self {
            root,
            shape,
            points: root.points.clone(),
            ancestors: (0..cells.len() as u32).collect(),
            cells,
            stars,
            stencils: Vec::new(),
            middles: FxHashMap::default(),
            lineage: Lineage { splits: Vec::new(), births, tolerance: root.tolerance() },
        };
        for &[a, b] in splits {
            let ring = (a < b && (b as usize) < bisection.points.len()).then(|| bisection.ring([a, b]))?;
            (!ring.is_empty()).then(|| bisection.split([a, b], &ring))?;
        }
        Some(bisection)
    }

    pub fn nodes(&self) -> usize {
        self.points.len()
    }

    /// Returns the cells around an edge.
    fn ring(&self, [a, b]: Edge) -> Vec<u32> {
        let has_other_end = |cell: &u32| self.cells[*cell as usize][..self.shape.corners()].contains(&b);
        self.stars[a as usize].iter().copied().filter(has_other_end).collect()
    }

    fn length(&self, [a, b]: Edge) -> f64 {
        norm(sub(self.points[a as usize], self.points[b as usize]))
    }

    /// Returns a cell's longest edge. Lengths are compared to five digits, so that rounding does not choose between
    /// equal edges.
    fn longest_edge(&self, cell: u32) -> Edge {
        let nodes = &self.cells[cell as usize];
        let edges = self.shape.edges().map(|ends| edge(nodes[ends[0]], nodes[ends[1]]));
        edges.max_by_key(|&edge| ((self.length(edge).to_bits() + (1 << 34)) >> 35, edge)).expect("a cell has edges")
    }

    fn add_node(&mut self, stencil: Stencil, between: Edge) -> u32 {
        self.points.push(std::array::from_fn(|axis| stencil.apply(|node| self.points[node][axis])));
        let span = bounds(between.iter().flat_map(|&end| self.lineage.births[end as usize].span));
        self.lineage.births.push(Birth { span, is_in_root: false });
        self.stencils.push(stencil);
        self.stars.push(Vec::new());
        self.points.len() as u32 - 1
    }

    /// Halves each cell of an edge's `ring`. The half at the lower end keeps the cell's number.
    fn split(&mut self, [a, b]: Edge, ring: &[u32]) {
        let (shape, corners) = (self.shape, self.shape.corners());
        // The nodes between the edge's middle and each corner of the ring.
        let mut spokes: Vec<(u32, u32)> = Vec::new();
        for &cell in ring {
            let nodes = self.cells[cell as usize];
            let slots = || shape.edges().map(|ends| edge(nodes[ends[0]], nodes[ends[1]])).zip(corners..);
            let slot = |p, q| slots().find(|slot| slot.0 == edge(p, q)).expect("a simplex joins all its corners").1;
            let (middle, mut halves) = (nodes[slot(a, b)], [nodes; 2]);
            self.middles.insert([a, b], (self.lineage.splits.len(), middle));
            for (local, &corner) in nodes[..corners].iter().enumerate() {
                if spokes.iter().all(|spoke| spoke.0 != corner) {
                    let (others, weights) = if corner == a || corner == b {
                        ([corner, if corner == a { b } else { a }, middle, middle], &ALONG)
                    } else {
                        ([a, b, nodes[slot(a, corner)], nodes[slot(b, corner)]], &ACROSS)
                    };
                    spokes.push((corner, self.add_node(Stencil { middle, others, weights }, [middle, corner])));
                }
                let spoke = spokes.iter().find(|spoke| spoke.0 == corner).expect("it was just added").1;
                for (half, lost) in halves.iter_mut().zip([b, a]) {
                    if corner == lost { half[local] = middle } else { half[slot(lost, corner)] = spoke }
                }
            }
            self.stars[b as usize].retain(|&own| own != cell);
            self.stars[middle as usize].push(cell);
            halves[1][..corners].iter().for_each(|&corner| self.stars[corner as usize].push(self.cells.len() as u32));
            self.cells[cell as usize] = halves[0];
            self.cells.push(halves[1]);
            self.ancestors.push(self.ancestors[cell as usize]);
        }
        self.lineage.splits.push([a, b]);
    }

    /// Follows ever longer edges from a cell's longest, to one that is the longest of all its cells.
    fn terminal_edge(&self, cell: u32) -> (Edge, Vec<u32>) {
        let mut edge = self.longest_edge(cell);
        loop {
            let ring = self.ring(edge);
            match ring.iter().map(|&cell| self.longest_edge(cell)).find(|&longest| longest != edge) {
                Some(longer) => edge = longer,
                None => return (edge, ring),
            }
        }
    }

    /// Bisects the cell of the largest error, again and again, while the mesh stays within `most` nodes. The error of
    /// a cell is taken to go with its volume times its size. Returns the share of the error that lies in cells which are
    /// too small to split.
    pub fn refine(&mut self, mut errors: Vec<f64>, most: usize) -> f64 {
        let (decay, total) = (0.5f64.powf(1.0 + 1.0 / self.root.dim as f64), errors.iter().sum::<f64>());
        let [low, high] = bounds(self.root.points.iter().copied());
        let shortest = (20.0 * self.lineage.tolerance).max(1e5 * f64::EPSILON * norm(low).max(norm(high)));
        // Errors are not negative, so their bits are in order.
        let mut queue: BinaryHeap<(u64, u32)> = errors.iter().map(|error| error.to_bits()).zip(0..).collect();
        let mut stuck = 0.0;
        while let Some(&(bits, cell)) = queue.peek() {
            let is_current = bits == errors[cell as usize].to_bits();
            if !is_current || self.length(self.longest_edge(cell)) < shortest {
                stuck += if is_current { errors[cell as usize] } else { 0.0 };
                queue.pop();
                continue;
            }
            let (edge, ring) = self.terminal_edge(cell);
            if self.nodes() + ring.len() + 3 > most {
                break;
            }
            self.split(edge, &ring);
            for &halved in &ring {
                let error = decay * errors[halved as usize];
                queue.extend([(error.to_bits(), halved), (error.to_bits(), errors.len() as u32)]);
                errors[halved as usize] = error;
                errors.push(error);
            }
        }
        stuck / total
    }

    /// Adds the parts that a side of the root has been split into.
    fn split_side(&self, shape: Shape, corners: &[u32], parts: &mut Cells) {
        let split =
            |ends: &'static [usize]| Some((*self.middles.get(&edge(corners[ends[0]], corners[ends[1]]))?, ends));
        let Some(((_, middle), ends)) = shape.edges().filter_map(split).min() else {
            return parts.push(shape, corners);
        };
        for &end in ends {
            let mut half = corners.to_vec();
            half[end] = middle;
            self.split_side(shape, &half, parts);
        }
    }

    /// Returns the mesh as it is now, numbered for a solve.
    pub fn mesh(&self) -> Mesh {
        let mut mesh = Mesh {
            points: self.points.clone(),
            cells: self.cells.iter().map(|nodes| (self.shape, &nodes[..self.shape.nodes()])).collect(),
            tags: self.ancestors.iter().map(|&cell| self.root.tags[cell as usize]).collect(),
            lineage: Some(self.lineage.clone()),
            ..self.root.clone()
        };
        let pairs = self.ancestors.iter().copied().zip(0..);
        let offspring = crate::sparse::Pattern::from_pairs(self.root.cells.len(), self.cells.len(), pairs);
        for group in mesh.groups.iter_mut().chain(&mut mesh.sections) {
            match &mut group.members {
                Members::Cells(cells) => {
                    *cells = cells.iter().flat_map(|&cell| offspring.row(cell as usize)).copied().collect();
                }
                Members::Sides(sides) => {
                    std::mem::take(sides).iter().for_each(|(shape, corners)| self.split_side(shape, corners, sides));
                }
            }
        }
        mesh.renumber();
        mesh
    }

    /// Returns the number here of each cell and of each node of `mesh`, which must be the mesh as it is now, or a part of it.
    pub fn numbers(&self, mesh: &Mesh) -> [Vec<u32>; 2] {
        let mut cells = mesh.cell_ids.clone();
        if mesh.lineage.is_none() {
            let places = super::numbering::inverse(&self.root.cell_ids, self.root.cells.len());
            cells.iter_mut().for_each(|id| *id = places[*id as usize]);
        }
        let mut nodes = vec![0; mesh.points.len()];
        for ((_, theirs), &cell) in mesh.cells.iter().zip(&cells) {
            theirs.iter().zip(self.cells[cell as usize]).for_each(|(&node, own)| nodes[node as usize] = own);
        }
        [cells, nodes]
    }

    /// Interpolates a vector at each node from an earlier mesh to a later one, given the [`Self::numbers`] of their nodes.
    pub fn transfer(&self, values: &[f64], from: &[u32], to: &[u32]) -> Vec<f64> {
        let dim = self.root.dim;
        let mut own = vec![0.0; values.len()];
        from.iter()
            .zip(values.chunks(dim))
            .for_each(|(&node, row)| own[node as usize * dim..][..dim].copy_from_slice(row));
        for stencil in &self.stencils[from.len() - self.root.points.len()..] {
            (0..dim).for_each(|axis| own.push(stencil.apply(|node| own[node * dim + axis])));
        }
        to.iter().flat_map(|&node| &own[node as usize * dim..][..dim]).copied().collect()
    }
}
