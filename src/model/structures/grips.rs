//! Finds the cell or the plate that a point lies in.

use std::collections::BTreeSet;

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::deck::{Deck, Member};
use crate::element::geometry::{self, Jacobian};
use crate::element::{Shape, interpolate};
use crate::error::Result;
use crate::mesh::topology::Face;
use crate::mesh::{Link, Mesh};
use crate::tensor::{AXES, Vec3, bounds, dot, norm, sub};
use crate::text::show_place;

/// A point may lie this far outside a cell or a facet, in its own coordinates, as one does that is typed for a curve.
const NEAR: f64 = 0.02;
/// A node that has less of a share in a point has none. The second is for an end, which may be typed to three digits.
pub const LEAST_SHARES: [f64; 2] = [1e-7, 5e-3];

/// A point of a cell, a facet or a bar, as shares of its nodes.
pub struct Grip {
    shape: Shape,
    nodes: Vec<u32>,
    rotations: Vec<u32>,
    shares: Vec<f64>,
    pub position: Vec3,
    pub faces: Vec<Face>,
}

impl Grip {
    pub fn new(
        mesh: &Mesh,
        (shape, nodes, rotations): (Shape, &[u32], &[u32]),
        at: Vec3,
        least: f64,
        faces: Vec<Face>,
    ) -> Self {
        let kept: Vec<f64> =
            shape.values(at).into_iter().map(|share| if share.abs() < least { 0.0 } else { share }).collect();
        let shares: Vec<f64> = kept.iter().map(|share| share / kept.iter().sum::<f64>()).collect();
        let position = interpolate(&shares, &mesh.positions(nodes));
        Self { shape, nodes: nodes.to_vec(), rotations: rotations.to_vec(), shares, position, faces }
    }

    /// Adds the movement here, or else the rotation, times a `factor` to the stretch of a link.
    pub fn add_to(&self, link: &mut Link, factor: f64, is_rotation: bool) {
        link.weigh(
            self.shape,
            if is_rotation { &self.rotations } else { &self.nodes },
            self.shares.iter().map(|share| factor * share),
        );
        link.faces.extend(&self.faces);
    }
}

/// Finds the cell or the plate that a point lies in.
pub struct Finder {
    cells: RTree<GeomWithData<Rectangle<Vec3>, usize>>,
    /// The facets of plates, as their places among the links, each with how far off it a point may lie.
    facets: RTree<GeomWithData<Rectangle<Vec3>, (usize, f64)>>,
}

/// Returns the reference coordinates of the point on a facet's surface that is nearest to a `target`.
fn project(shape: Shape, positions: &[Vec3], target: Vec3) -> Vec3 {
    let local: Vec<Vec3> = positions.iter().map(|&own| sub(own, target)).collect();
    (0..12).fold(shape.centre(), |at, _| {
        let [a, b, _] = Jacobian::new(shape.dim(), &shape.gradients(at), &local).0;
        let (b, miss) = (if shape.dim() == 1 { AXES[2] } else { b }, interpolate(&shape.values(at), &local));
        let rows = Jacobian([a, b, crate::tensor::cross(a, b)]).inverse();
        [at[0] - dot(rows[0], miss), at[1] - dot(rows[1], miss), 0.0]
    })
}

impl Finder {
    pub fn new(deck: &Deck, mesh: &Mesh, links: &[Link]) -> Self {
        let boxed = |[low, high]: [Vec3; 2], margin: f64| {
            Rectangle::from_corners(low.map(|x| x - margin), high.map(|x| x + margin))
        };
        let facet = |(index, link): (usize, &Link)| {
            let (Member::Plate(plate), (_, nodes, _)) = (&deck.structures[link.structure].member, link.halves()?)
            else {
                return None;
            };
            let reach = bounds(mesh.positions(nodes).iter().copied());
            let size = norm(sub(reach[1], reach[0]));
            let near = (0.505 * plate.section.thickness()).max(NEAR * size);
            Some(GeomWithData::new(boxed(reach, near + 0.1 * size), (index, near)))
        };
        let cells = (0..mesh.cells.len()).map(|cell| GeomWithData::new(boxed(mesh.reach(cell), 0.0), cell));
        Self {
            cells: RTree::bulk_load(cells.collect()),
            facets: RTree::bulk_load(links.iter().enumerate().filter_map(facet).collect()),
        }
    }

    pub fn in_ground(&self, mesh: &Mesh, point: Vec3, least: f64) -> Option<Grip> {
        let hit = |cell: usize| {
            let at = geometry::locate(mesh.cells.shape(cell), &mesh.positions(mesh.cells.nodes(cell)), point)?;
            Some((mesh.cells.shape(cell).excess(at), cell, at)).filter(|own| own.0 < NEAR)
        };
        let hits = self.cells.locate_all_at_point(point).filter_map(|own| hit(own.data));
        let (_, cell, at) = hits.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
        let faces = vec![Face { cell: cell as u32, local: 0 }];
        Some(Grip::new(mesh, (mesh.cells.shape(cell), mesh.cells.nodes(cell), &[]), at, least, faces))
    }

    /// Returns the nearest plate that a point lies within, and where.
    pub fn on_plate(&self, mesh: &Mesh, links: &[Link], point: Vec3) -> Option<(usize, Grip)> {
        self.near_plate(mesh, links, point, 0.0, |_| true)
    }

    /// Returns the nearest plate that `is_wanted` and is within a further `reach` of a point, and where.
    pub fn near_plate(
        &self,
        mesh: &Mesh,
        links: &[Link],
        point: Vec3,
        reach: f64,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Option<(usize, Grip)> {
        let hit = |&(index, near): &(usize, f64)| {
            let (link, halves) = (&links[index], links[index].halves()?);
            let at = project(halves.0, &mesh.positions(halves.1), point);
            let grip = Grip::new(mesh, halves, at, LEAST_SHARES[1], link.faces.clone());
            let miss = norm(sub(grip.position, point));
            (halves.0.excess(at) < NEAR && miss <= near + reach).then_some((
                miss + 1e-6 * near * halves.0.excess(at),
                link.structure,
                grip,
            ))
        };
        let around = AABB::from_corners(point.map(|x| x - reach), point.map(|x| x + reach));
        let found = self.facets.locate_in_envelope_intersecting(around);
        let hits = found.filter(|own| is_wanted(links[own.data.0].structure)).filter_map(|own| hit(&own.data));
        hits.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map(|own| (own.1, own.2))
    }
}

/// Refuses a plate that ends within the thickness of another, and is not joined to it.
pub fn refuse_gaps(deck: &Deck, mesh: &Mesh, finder: &Finder, links: &[Link]) -> Result<()> {
    let mut nodes = vec![BTreeSet::new(); deck.structures.len()];
    for link in links.iter().filter(|link| deck.structures[link.structure].is_plate()) {
        nodes[link.structure].extend(link.halves().into_iter().flat_map(|own| own.1.iter().copied()));
    }
    for (own, plate) in nodes.iter().zip(&deck.structures).filter(|own| !own.0.is_empty()) {
        let is_apart: Vec<bool> = nodes.iter().map(|other| own.is_disjoint(other)).collect();
        let near =
            |&node: &u32| finder.near_plate(mesh, links, mesh.points[node as usize], 0.0, |other| is_apart[other]);
        if let Some((other, grip)) = own.iter().find_map(near) {
            let (other, place) = (&deck.structures[other].name.text, show_place(&grip.position[..mesh.dim]));
            return Err(plate
                .error(format!("touches `{other}` near {place}, but is not joined to it"))
                .remedy("draw it up to the other's middle; a hinge there keeps moments from crossing"));
        }
    }
    Ok(())
}
