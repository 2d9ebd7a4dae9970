//! The mesh as the report draws it: triangles or tetrahedra on its corners, and few enough for one page.

use base64::prelude::{BASE64_STANDARD, Engine};
use integer_encoding::VarIntWriter;
use serde_json::{Value, json};

use crate::element::Shape;
use crate::model::Domain;
use crate::tensor::{Vec3, bounds, dot, mean, sub};

/// Neighbouring corners are merged if there would be more vertices or simplices than these limits.
const MAX_VERTICES: usize = 48_000;
const MAX_SIMPLICES: usize = 300_000;

pub struct Sketch {
    /// The node and material of each vertex.
    pub vertices: Vec<(u32, u32)>,
    /// The vertices of each simplex, and the cell that it comes from.
    pub simplices: Vec<([u32; 4], u32)>,
    pub is_simplified: bool,
}

/// Splits a shape into triangles or tetrahedra on its corners.
fn split(shape: Shape) -> &'static [[usize; 4]] {
    match shape.linear() {
        Shape::Tri3 => &[[0, 1, 2, 2]],
        Shape::Quad4 => &[[0, 1, 2, 2], [0, 2, 3, 3]],
        Shape::Tet4 => &[[0, 1, 2, 3]],
        Shape::Wedge6 => &[[0, 1, 2, 5], [0, 1, 5, 4], [0, 4, 5, 3]],
        _ => &[[0, 1, 2, 6], [0, 2, 3, 6], [0, 3, 7, 6], [0, 7, 4, 6], [0, 4, 5, 6], [0, 5, 1, 6]],
    }
}

/// Halves `nodes` across their longest extent until at most `size` are together, and visits each group.
fn cluster(points: &[Vec3], nodes: &mut [u32], size: usize, visit: &mut impl FnMut(&[u32])) {
    if nodes.len() <= size {
        return visit(nodes);
    }
    let [low, high] = bounds(nodes.iter().step_by(nodes.len().div_ceil(64)).map(|&node| points[node as usize]));
    let axis = (0..3).max_by(|&a, &b| (high[a] - low[a]).total_cmp(&(high[b] - low[b]))).unwrap_or(0);
    let middle = nodes.len().div_ceil(size) / 2 * size;
    nodes.select_nth_unstable_by(middle, |&a, &b| {
        points[a as usize][axis].total_cmp(&points[b as usize][axis]).then(a.cmp(&b))
    });
    let (first, second) = nodes.split_at_mut(middle);
    cluster(points, first, size, visit);
    cluster(points, second, size, visit);
}

/// Returns the node that stands for each corner, when corners are merged `size` at a time.
fn representatives(domain: &Domain, size: usize) -> Vec<u32> {
    let (mesh, mut corners) = (&domain.mesh, domain.spaces[domain.spaces.len() - 1].node_of_row.clone());
    let mut representatives: Vec<u32> = (0..mesh.points.len() as u32).collect();
    if size > 1 {
        let mut is_outer = vec![false; mesh.points.len()];
        for (nodes, count) in domain.topology.boundary().iter().map(|face| face.corners(mesh)) {
            nodes[..count].iter().for_each(|&node| is_outer[node as usize] = true);
        }
        // The outermost member is chosen, so that the outline stays where it is.
        let centre = mean(bounds(mesh.points.iter().copied()));
        let rank = |node: u32| {
            (
                is_outer[node as usize],
                dot(sub(mesh.points[node as usize], centre), sub(mesh.points[node as usize], centre)).to_bits(),
            )
        };
        cluster(&mesh.points, &mut corners, size, &mut |members| {
            let representative = members.iter().copied().max_by_key(|&node| rank(node)).expect("a cluster has members");
            members.iter().for_each(|&node| representatives[node as usize] = representative);
        });
    }
    representatives
}

impl Sketch {
    pub fn new(domain: &Domain) -> Self {
        let (cells, dim) = (&domain.mesh.cells, domain.dim());
        let whole: usize = domain.blocks.iter().map(|block| block.cells.len() * split(block.element.shape).len()).sum();
        let size = domain.spaces[domain.spaces.len() - 1]
            .node_of_row
            .len()
            .div_ceil(MAX_VERTICES)
            .max(whole.div_ceil(MAX_SIMPLICES));
        let representatives = representatives(domain, size);
        let mut sketch = Self { vertices: Vec::new(), simplices: Vec::new(), is_simplified: size > 1 };
        let mut known = rustc_hash::FxHashMap::default();
        for cell in 0..cells.len() {
            for corners in split(cells.shape(cell)) {
                let nodes = corners.map(|a| representatives[cells.nodes(cell)[a] as usize]);
                if (1..=dim).all(|k| !nodes[..k].contains(&nodes[k])) {
                    let vertex = |node| {
                        *known.entry((node, domain.cell_materials[cell])).or_insert_with_key(|&vertex| {
                            sketch.vertices.push(vertex);
                            sketch.vertices.len() as u32 - 1
                        })
                    };
                    let vertices = nodes.map(vertex);
                    sketch.simplices.push((vertices, cell as u32));
                }
            }
        }
        sketch
    }

    pub fn to_json(&self, domain: &Domain) -> Value {
        let ([low, high], dim) = (bounds(domain.mesh.points.iter().copied()), domain.dim());
        // Positions are taken from the middle of the model, where single precision has its digits.
        let middle = mean([low, high]);
        let offsets = self.vertices.iter().flat_map(|&(node, _)| sub(domain.mesh.points[node as usize], middle));
        // Each index is stored as its difference from the one before, in zigzag LEB128.
        let (mut indices, mut before) = (Vec::new(), 0);
        for &index in self.simplices.iter().flat_map(|(vertices, _)| &vertices[..=dim]) {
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
            "indices": BASE64_STANDARD.encode(indices),
        })
    }

    /// Returns the lengths of the alternating runs of active and absent simplices, starting with an active one.
    pub fn runs(&self, active: &[bool]) -> Vec<usize> {
        let runs = self.simplices.chunk_by(|a, b| active[a.1 as usize] == active[b.1 as usize]).map(<[_]>::len);
        self.simplices.first().filter(|first| !active[first.1 as usize]).map(|_| 0).into_iter().chain(runs).collect()
    }
}
