//! The mesh as the report draws it: triangles or tetrahedra on its corners, and few enough for one page.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use integer_encoding::VarIntWriter;
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::element::Shape;
use crate::model::{Domain, Makeup, Model};
use crate::tensor::{Vec3, bounds, dot, mean, sub};

/// Neighbouring corners are merged if there would be more vertices or simplices than these limits.
const MAX_VERTICES: usize = 48_000;
const MAX_SIMPLICES: usize = 300_000;

const EDGES: [[usize; 2]; 6] = [[0, 1], [0, 2], [1, 2], [0, 3], [1, 3], [2, 3]];

/// The simplices that the report draws. Every rank has the whole sketch.
pub struct Sketch {
    /// The node and first material of each vertex. The node is numbered as in the whole mesh.
    pub vertices: Vec<(u32, u32)>,
    /// The vertices of each simplex.
    pub simplices: Vec<[u32; 4]>,
    /// For each simplex, a bit for each of its `EDGES` that only splits its cell.
    diagonals: Vec<u8>,
    pub is_simplified: bool,
    pub positions: Vec<Vec3>,
    /// The cells of this rank's own simplices.
    cells: Vec<u32>,
    /// The numbers of this rank's own nodes.
    owned: Range<usize>,
}

/// Splits a shape into triangles or tetrahedra on its corners.
fn split(shape: Shape) -> &'static [[usize; 4]] {
    match shape.linear() {
        Shape::Tri3 => &[[0, 1, 2, 2]],
        Shape::Quad4 => &[[0, 1, 2, 2], [0, 2, 3, 3]],
        Shape::Tet4 => &[[0, 1, 2, 3]],
        Shape::Pyramid5 => &[[0, 1, 2, 4], [0, 2, 3, 4]],
        Shape::Wedge6 => &[[0, 1, 2, 5], [0, 1, 5, 4], [0, 4, 5, 3]],
        _ => &[[0, 1, 2, 6], [0, 2, 3, 6], [0, 3, 7, 6], [0, 7, 4, 6], [0, 4, 5, 6], [0, 5, 1, 6]],
    }
}

/// Marks the edges of a simplex on these `corners` that are none of the shape's own.
fn diagonals(shape: Shape, corners: &[usize; 4]) -> u8 {
    let is_own =
        |[a, b]: [usize; 2]| a == b || shape.edges().any(|edge| edge[..2].contains(&a) && edge[..2].contains(&b));
    EDGES.iter().zip(0..).map(|(ends, bit)| u8::from(!is_own(ends.map(|end| corners[end]))) << bit).sum()
}

/// Halves `nodes` across their longest extent, again and again, so that each chunk of `size` lies close together.
fn cluster(points: &[Vec3], nodes: &mut [u32], size: usize) {
    if nodes.len() <= size {
        return;
    }
    let [low, high] = bounds(nodes.iter().step_by(nodes.len().div_ceil(64)).map(|&node| points[node as usize]));
    let axis = (0..3).max_by(|&a, &b| (high[a] - low[a]).total_cmp(&(high[b] - low[b]))).unwrap_or(0);
    let middle = nodes.len().div_ceil(size) / 2 * size;
    nodes.select_nth_unstable_by(middle, |&a, &b| {
        points[a as usize][axis].total_cmp(&points[b as usize][axis]).then(a.cmp(&b))
    });
    let (first, second) = nodes.split_at_mut(middle);
    rayon::join(|| cluster(points, first, size), || cluster(points, second, size));
}

/// Returns the number of the node that stands for each corner, when corners are merged `size` at a time.
fn representatives(domain: &Domain, size: usize) -> Vec<u32> {
    let (mesh, mut corners) = (&domain.mesh, domain.spaces[domain.spaces.len() - 1].node_of_row.clone());
    let mut representatives = mesh.node_numbers();
    corners.retain(|&node| mesh.owns(&[node]));
    if size > 1 && !corners.is_empty() {
        let mut is_outer = vec![false; mesh.points.len()];
        for (nodes, count) in domain.topology.boundary().iter().map(|face| face.corners(mesh)) {
            nodes[..count].iter().for_each(|&node| is_outer[node as usize] = true);
        }
        // The outermost member is chosen, so that the outline stays where it is.
        let centre = mean(mesh.bounds());
        let rank = |node: u32| {
            (
                is_outer[node as usize],
                dot(sub(mesh.points[node as usize], centre), sub(mesh.points[node as usize], centre)).to_bits(),
            )
        };
        cluster(&mesh.points, &mut corners, size);
        for members in corners.chunks(size) {
            let representative = members.iter().copied().max_by_key(|&node| rank(node)).expect("a cluster has members");
            let number = representatives[representative as usize];
            members.iter().for_each(|&node| representatives[node as usize] = number);
        }
    }
    mesh.exchange(&mut representatives, 1);
    representatives
}

impl Sketch {
    /// Makes the sketch, and merges corners if the mesh is too fine for a page. It is collective.
    pub fn new(model: &Model) -> Self {
        let (domain, last) = (&model.domain, model.stages.last().map_or(&model.start, |stage| &stage.active));
        let (mesh, ranks, dim) = (&domain.mesh, domain.mesh.ranks(), domain.dim());
        let whole: usize = domain.elements.iter().map(|(element, cells)| cells * split(element.shape).len()).sum();
        let corners = domain.spaces[domain.spaces.len() - 1].pattern.whole_columns();
        let size = corners.div_ceil(MAX_VERTICES).max(whole.div_ceil(MAX_SIMPLICES));
        let (representatives, mut cells, mut own) = (representatives(domain, size), Vec::new(), Vec::new());
        let mut marks = Vec::new();
        for cell in mesh.own_cells() {
            for corners in split(mesh.cells.shape(cell)) {
                let nodes = corners.map(|a| representatives[mesh.cells.nodes(cell)[a] as usize]);
                if (1..=dim).all(|k| !nodes[..k].contains(&nodes[k])) {
                    own.push(nodes.map(|node| [node, domain.first_materials[cell], last.materials[cell]]));
                    cells.push(cell as u32);
                    marks.extend((size == 1).then(|| diagonals(mesh.cells.shape(cell), corners)));
                }
            }
        }
        let (mut known, mut vertices) = (rustc_hash::FxHashMap::default(), Vec::new());
        let mut vertex = |key: [u32; 3]| {
            *known.entry(key).or_insert_with(|| {
                vertices.push((key[0], key[1]));
                vertices.len() as u32 - 1
            })
        };
        let simplices = ranks.concat(own).into_iter().map(|simplex| simplex.map(&mut vertex)).collect();
        let owned = mesh.part.as_ref().map_or(0..mesh.points.len(), |part| part.halo.places());
        let diagonals = Some(ranks.concat(marks)).filter(|own| own.iter().any(|&bits| bits != 0)).unwrap_or_default();
        let sketch =
            Self { vertices, simplices, diagonals, is_simplified: size > 1, positions: Vec::new(), cells, owned };
        Self {
            positions: sketch.sample(domain, |_, node| Some(mesh.points[node])).into_iter().flatten().collect(),
            ..sketch
        }
    }

    /// Returns what `find` gives on the owner of each vertex, for the vertex and its node there. It is collective.
    pub fn sample<T: Clone + Send + Serialize + DeserializeOwned>(
        &self,
        domain: &Domain,
        find: impl Fn(usize, usize) -> Option<T> + Sync,
    ) -> Vec<Option<T>> {
        let own = self.vertices.par_iter().enumerate().filter(|(_, vertex)| self.owned.contains(&(vertex.0 as usize)));
        let found: Vec<_> =
            own.map(|(index, vertex)| (index, find(index, vertex.0 as usize - self.owned.start))).collect();
        let mut samples = vec![None; self.vertices.len()];
        domain.mesh.ranks().gather_all(found).into_iter().for_each(|(index, sample)| samples[index] = sample);
        samples
    }

    /// Says of each simplex whether its cell is `active`. It is collective.
    pub fn activity(&self, domain: &Domain, active: &[bool]) -> Vec<bool> {
        domain.mesh.ranks().gather_all(self.cells.iter().map(|&cell| active[cell as usize]))
    }

    /// Returns the material that each vertex has in a stage. It is collective.
    pub fn materials(&self, domain: &Domain, makeup: &Makeup) -> Vec<u32> {
        let mut materials: Vec<u32> = self.vertices.iter().map(|own| own.1).collect();
        if domain.changes_material {
            let of_simplices =
                domain.mesh.ranks().gather_all(self.cells.iter().map(|&cell| makeup.materials[cell as usize]));
            for (vertices, material) in self.simplices.iter().zip(of_simplices) {
                vertices.iter().for_each(|&vertex| materials[vertex as usize] = material);
            }
        }
        materials
    }

    pub fn to_json(&self, domain: &Domain) -> Value {
        let ([low, high], dim) = (domain.mesh.bounds(), domain.dim());
        // Positions are taken from the middle of the model, where single precision has its digits.
        let middle = mean([low, high]);
        let offsets = self.positions.iter().flat_map(|&position| sub(position, middle));
        // Each index is stored as its difference from the one before, in zigzag LEB128.
        let (mut indices, mut before) = (Vec::new(), 0);
        for &index in self.simplices.iter().flat_map(|vertices| &vertices[..=dim]) {
            let step = index as i32 - std::mem::replace(&mut before, index as i32);
            indices.write_varint(step).expect("memory takes any number");
        }
        json!({
            "dim": dim,
            "up": domain.up,
            "middle": middle,
            "size": sub(high, low),
            "count": self.simplices.len(),
            "points": BASE64_STANDARD.encode(offsets.flat_map(|x| (x as f32).to_le_bytes()).collect::<Vec<_>>()),
            "materials": BASE64_STANDARD.encode(self.vertices.iter().map(|vertex| vertex.1 as u8).collect::<Vec<_>>()),
            "diagonals": BASE64_STANDARD.encode(&self.diagonals),
            "indices": BASE64_STANDARD.encode(indices),
        })
    }
}
