//! Uniform refinement, which splits each cell into four children in 2D and eight in 3D. A pyramid has ten:
//! six pyramids, and then four tetrahedra.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Cells, Members, Mesh};
use crate::element::{MAX_NODES, Shape, interpolate};
use crate::tensor::{Vec3, cross, dot, mean, norm, sub};

/// The nodes that lie midway between corners, kept so that neighbouring cells share them.
pub struct Midpoints {
    /// Each node's edges to higher nodes, as (other end, midpoint). Short lists beat a hash map here.
    edges: Vec<Vec<(u32, u32)>>,
    /// The centres of faces and cells, by their sorted corners.
    others: FxHashMap<[u32; 8], u32>,
}

impl Midpoints {
    /// Starts with the midpoints that `cells` already have.
    pub fn of(cells: &Cells) -> Self {
        let mut midpoints = Self { edges: Vec::new(), others: FxHashMap::default() };
        for (shape, nodes) in cells.iter() {
            for a in shape.corners()..shape.nodes() {
                midpoints.find(nodes, shape.parents(a), || nodes[a]);
            }
        }
        midpoints
    }

    pub fn find(&mut self, nodes: &[u32], parents: &[usize], create: impl FnOnce() -> u32) -> u32 {
        match *parents {
            [corner] => nodes[corner],
            [a, b] => {
                let (low, high) = (nodes[a].min(nodes[b]) as usize, nodes[a].max(nodes[b]));
                if self.edges.len() <= low {
                    self.edges.resize_with(low + 1, Vec::new);
                }
                let edges = &mut self.edges[low];
                edges.iter().find(|edge| edge.0 == high).map(|edge| edge.1).unwrap_or_else(|| {
                    let midpoint = create();
                    edges.push((high, midpoint));
                    midpoint
                })
            }
            _ => {
                let mut key = [u32::MAX; 8];
                key.iter_mut().zip(parents).for_each(|(slot, &parent)| *slot = nodes[parent]);
                key.sort_unstable();
                *self.others.entry(key).or_insert_with(create)
            }
        }
    }
}

/// A node of a child cell.
struct ChildNode {
    /// The corners that the node lies between: the parent's if it is a corner of the child, and otherwise the child's.
    between: Vec<usize>,
    /// The parent's shape functions at the node, so that curved cells stay curved.
    values: Vec<f64>,
}

type Child = (Shape, Vec<ChildNode>);

/// A pyramid has this many more children than any other solid.
const EXTRA_CHILDREN: u32 = 2;
/// This many of a pyramid's children are pyramids.
const CHILD_PYRAMIDS: usize = 6;

/// The two edges of a tetrahedron that each diagonal of its inner octahedron joins.
const DIAGONALS: [[usize; 4]; 3] = [[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]];

/// Returns the corners of each child, in the parent's reference cell.
fn child_corners(shape: Shape, diagonal: usize) -> Vec<Vec<Vec3>> {
    let mid = |a, b| mean([shape.position(a), shape.position(b)]);
    let corners = 0..shape.corners();
    let mut children: Vec<Vec<Vec3>> = corners.clone().map(|a| corners.clone().map(|b| mid(a, b)).collect()).collect();
    match shape.linear() {
        Shape::Tri3 => children.push(vec![mid(0, 1), mid(1, 2), mid(2, 0)]),
        Shape::Wedge6 => {
            let ring = |low: usize, high: usize| [mid(low, high + 1), mid(low + 1, high + 2), mid(low + 2, high)];
            children.extend([[ring(0, 0), ring(0, 3)].concat(), [ring(0, 3), ring(3, 3)].concat()]);
        }
        Shape::Tet4 => {
            let [a, b, c, d] = DIAGONALS[diagonal];
            let (from, to, ring) = (mid(a, b), mid(c, d), [mid(a, c), mid(a, d), mid(b, d), mid(b, c)]);
            children.extend((0..4).map(|k| {
                let (p, q) = (ring[k], ring[(k + 1) % 4]);
                let upright = dot(cross(sub(to, from), sub(p, from)), sub(q, from)) > 0.0;
                if upright { vec![from, to, p, q] } else { vec![from, to, q, p] }
            }));
        }
        Shape::Pyramid5 => {
            children.push(vec![mid(0, 4), mid(3, 4), mid(2, 4), mid(1, 4), mid(0, 2)]);
            children.extend((0..4).map(|a| vec![mid(a, (a + 1) % 4), mid(0, 2), mid(a, 4), mid((a + 1) % 4, 4)]));
        }
        _ => {}
    }
    children
}

fn children(parent: Shape, diagonal: usize) -> Vec<Child> {
    let node = |shape: Shape, corners: &[Vec3], a: usize| {
        let at = mean(shape.parents(a).iter().map(|&corner| corners[corner]));
        let weights = parent.linear().values(at);
        let between = if a < shape.corners() {
            (0..parent.corners()).filter(|&corner| weights[corner] > 0.0).collect()
        } else {
            shape.parents(a).to_vec()
        };
        ChildNode { between, values: parent.values(at) }
    };
    let tetrahedron = if parent.is_linear() { Shape::Tet4 } else { Shape::Tet10 };
    let child = |corners: &Vec<Vec3>| {
        let shape = if corners.len() == parent.corners() { parent } else { tetrahedron };
        (shape, (0..shape.nodes()).map(|a| node(shape, corners, a)).collect())
    };
    child_corners(parent, diagonal).iter().map(child).collect()
}

/// Returns the places of a cell's children, given its own place and those of the `pyramids`, which ascend.
fn places_of_children(dim: usize, pyramids: &[u32], cell: u32) -> Range<u32> {
    let first = |cell: u32| (cell << dim) + EXTRA_CHILDREN * pyramids.partition_point(|&other| other < cell) as u32;
    first(cell)..first(cell + 1)
}

impl Mesh {
    /// Returns the places of the pyramids among the cells.
    pub(super) fn pyramids(&self) -> Vec<u32> {
        (0..self.cells.len() as u32).filter(|&cell| self.cells.shape(cell as usize).is_pyramid()).collect()
    }

    /// Halves every edge.
    pub fn refine(&mut self) {
        let (dim, pyramids) = (self.dim, self.pyramids());
        let parents = std::mem::take(&mut self.cells);
        let mut refiner = Refiner { midpoints: Midpoints::of(&parents), children: FxHashMap::default() };
        self.cells = refiner.split(self, &parents);
        let children = |&cell: &u32| places_of_children(dim, &pyramids, cell);
        self.tags = self.tags.iter().zip(0..).flat_map(|(&tag, cell)| children(&cell).map(move |_| tag)).collect();
        let ids = |&id: &u32| places_of_children(dim, &self.pyramid_ids, id);
        self.cell_ids = self.cell_ids.iter().flat_map(ids).collect();
        self.pyramid_ids = self.pyramid_ids.iter().flat_map(|id| ids(id).take(CHILD_PYRAMIDS)).collect();
        let mut groups = std::mem::take(&mut self.groups);
        for group in &mut groups {
            match &mut group.members {
                Members::Cells(cells) => *cells = cells.iter().flat_map(children).collect(),
                Members::Sides(sides) => *sides = refiner.split(self, sides),
            }
        }
        self.groups = groups;
    }
}

struct Refiner {
    midpoints: Midpoints,
    children: FxHashMap<(Shape, usize), Vec<Child>>,
}

impl Refiner {
    fn split(&mut self, mesh: &mut Mesh, parents: &Cells) -> Cells {
        let mut cells = Cells::default();
        let mut nodes = [0; MAX_NODES];
        for (shape, parent) in parents.iter() {
            let x = mesh.positions(parent);
            // The shortest diagonal keeps tetrahedra from flattening.
            let length = |&k: &usize| {
                let [a, b, c, d] = DIAGONALS[k];
                norm(sub(mean([x[a], x[b]]), mean([x[c], x[d]])))
            };
            let choices = if shape.linear() == Shape::Tet4 { 0..3 } else { 0..1 };
            let diagonal = choices.min_by(|a, b| length(a).total_cmp(&length(b))).unwrap_or(0);
            for (shape, child) in self.children.entry((shape, diagonal)).or_insert_with(|| children(shape, diagonal)) {
                for (a, node) in child.iter().enumerate() {
                    let corners = if a < shape.corners() { parent } else { &nodes };
                    let create = || mesh.add_point(interpolate(&node.values, &x));
                    nodes[a] = self.midpoints.find(corners, &node.between, create);
                }
                cells.push(*shape, &nodes[..shape.nodes()]);
            }
        }
        cells
    }
}
