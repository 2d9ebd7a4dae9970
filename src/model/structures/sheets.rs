//! The facets of a plate or a geogrid, all wound one way.

use std::collections::BTreeMap;

use crate::element::Shape;
use crate::element::geometry;
use crate::mesh::Mesh;
use crate::mesh::topology::{Face, Topology};
use crate::structure::front;
use crate::tensor::{Vec3, add_scaled, dot, mean, norm, scaled, sub};

/// A sheet is curved if its normals point away from its centre by this much, on average.
const CURVED: f64 = 0.1;

pub struct Facet {
    pub structure: usize,
    pub shape: Shape,
    pub nodes: Vec<u32>,
    /// The faces of the one or two cells that it lies on.
    pub faces: Vec<Face>,
    /// In 2D, the distance of its first node along the sheet.
    pub start: f64,
}

impl Facet {
    fn flip(&mut self) {
        self.nodes = self.shape.mirror().into_iter().map(|a| self.nodes[a]).collect();
    }

    /// Yields the corners of each end or edge, and which way the facet runs there. Neighbours that agree run opposite ways.
    fn ridges(&self) -> impl Iterator<Item = ([u32; 2], bool)> {
        let corners = &self.nodes[..self.shape.corners()];
        (0..corners.len()).map(move |k| match (corners[k], corners[(k + 1) % corners.len()]) {
            (a, _) if corners.len() == 2 => ([a; 2], k == 1),
            (a, b) => ([a.min(b), a.max(b)], a < b),
        })
    }

    pub fn measure(&self, mesh: &Mesh) -> f64 {
        geometry::measure(self.shape, &mesh.positions(&self.nodes))
    }
}

/// Says whether the front of a sheet is where the manual has it: outside a curved one, above a level one, and else toward +x or +y.
fn faces_forward(mesh: &Mesh, up: usize, facets: &[&Facet]) -> bool {
    let describe = |facet: &&Facet| {
        let positions = mesh.positions(&facet.nodes);
        (facet.measure(mesh), mean(positions.iter().copied()), front(facet.shape, &positions, facet.shape.centre()))
    };
    let parts: Vec<(f64, Vec3, Vec3)> = facets.iter().map(describe).collect();
    let area: f64 = parts.iter().map(|own| own.0).sum();
    let [centre, normal] = [1, 2].map(|k| {
        parts.iter().fold([0.0; 3], |sum, own| add_scaled(sum, own.0 / area, if k == 1 { own.1 } else { own.2 }))
    });
    let [outward, radius] = parts.iter().fold([0.0; 2], |[outward, radius], &(area, at, normal)| {
        [outward + area * dot(normal, sub(at, centre)), radius + area * norm(sub(at, centre))]
    });
    if facets.len() > 1 && outward.abs() > CURVED * radius {
        return outward > 0.0;
    }
    let normal = scaled(normal, 1.0 / norm(normal));
    let level = (0..3).filter(|&axis| axis != up).find(|&axis| normal[axis].abs() > 0.5);
    normal[level.filter(|_| normal[up].abs() < 0.5).unwrap_or(up)] > 0.0
}

/// Returns the facets of a structure on these faces, which are listed from both sides.
pub fn facets(mesh: &Mesh, topology: &Topology, up: usize, structure: usize, faces: &[Face]) -> Vec<Facet> {
    let facet = |&face: &Face| {
        let ((shape, nodes), opposite) = (face.side(mesh), topology.opposite(mesh, face));
        let faces = [face].into_iter().chain(opposite).collect();
        opposite.is_none_or(|other| face < other).then_some(Facet { structure, shape, nodes, faces, start: 0.0 })
    };
    let mut facets: Vec<Facet> = faces.iter().filter_map(facet).collect();
    let mut at_ridge: BTreeMap<[u32; 2], Vec<usize>> = BTreeMap::new();
    for (index, facet) in facets.iter().enumerate() {
        facet.ridges().for_each(|(ridge, _)| at_ridge.entry(ridge).or_default().push(index));
    }
    // A branch is a sheet of its own, since three facets cannot all agree.
    at_ridge.retain(|_, pair| pair.len() == 2);
    let (mut waiting, mut length) = (vec![true; facets.len()], 0.0);
    for seed in 0..facets.len() {
        if !std::mem::take(&mut waiting[seed]) {
            continue;
        }
        let (mut sheet, mut next) = (vec![seed], 0);
        while let Some(&own) = sheet.get(next) {
            for (ridge, way) in facets[own].ridges().collect::<Vec<_>>() {
                for &other in
                    at_ridge.get(&ridge).into_iter().flatten().filter(|&&other| std::mem::take(&mut waiting[other]))
                {
                    if facets[other].ridges().any(|theirs| theirs == (ridge, way)) {
                        facets[other].flip();
                    }
                    sheet.push(other);
                }
            }
            next += 1;
        }
        if !faces_forward(mesh, up, &sheet.iter().map(|&own| &facets[own]).collect::<Vec<_>>()) {
            sheet.iter().for_each(|&own| facets[own].flip());
        }
        if mesh.dim == 2 {
            // A line starts at its end, and a ring at its top.
            let rank = |own: &usize| {
                let start = facets[*own].nodes[0];
                (!at_ridge.contains_key(&[start; 2]), mesh.points[start as usize][up])
            };
            let mut own =
                sheet.iter().copied().max_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("places are numbers"));
            for _ in 0..sheet.len() {
                let Some(index) = own else { break };
                (facets[index].start, length) = (length, length + facets[index].measure(mesh));
                own = at_ridge.get(&[facets[index].nodes[1]; 2]).map(|pair| pair[0] + pair[1] - index);
            }
        }
    }
    facets.sort_by(|a, b| a.start.total_cmp(&b.start));
    facets
}
