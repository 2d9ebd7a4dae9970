//! Lays bolts and piles in the cells, and finds what each end of an anchor holds on to.

use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};

use crate::deck::{Anchor, Bar, Deck, Head, Member, Structure};
use crate::element::geometry::{self, Jacobian};
use crate::element::{Shape, interpolate};
use crate::error::Result;
use crate::mesh::topology::Face;
use crate::mesh::{Form, Link, Mesh, Role};
use crate::structure::line::axes;
use crate::tensor::{AXES, Vec3, add_scaled, bounds, dot, norm, sub};
use crate::text::show_place;

/// A point may lie this far outside a cell or a facet, in its own coordinates, as one does that is typed for a curve.
const NEAR: f64 = 0.02;
/// A node that has less of a share in a point has none. The second is for an end, which may be typed to three digits.
const LEAST_SHARES: [f64; 2] = [1e-7, 5e-3];
/// The fewest and the most elements of a bar. Between those, they are as long as the cells.
const ELEMENTS: [f64; 2] = [8.0, 400.0];

/// A point of a cell, a facet or a bar, as shares of its nodes.
struct Grip {
    shape: Shape,
    nodes: Vec<u32>,
    rotations: Vec<u32>,
    shares: Vec<f64>,
    position: Vec3,
    faces: Vec<Face>,
}

impl Grip {
    fn new(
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
    fn add_to(&self, link: &mut Link, factor: f64, is_rotation: bool) {
        link.weigh(
            self.shape,
            if is_rotation { &self.rotations } else { &self.nodes },
            self.shares.iter().map(|share| factor * share),
        );
        link.faces.extend(&self.faces);
    }
}

/// Finds the cell, the plate or the bar that a point lies in.
struct Finder {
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
    fn new(deck: &Deck, mesh: &Mesh, links: &[Link]) -> Self {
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
            let near = (0.5 * plate.section.thickness()).max(NEAR * size);
            Some(GeomWithData::new(boxed(reach, near + 0.1 * size), (index, near)))
        };
        let cells = (0..mesh.cells.len()).map(|cell| GeomWithData::new(boxed(mesh.reach(cell), 0.0), cell));
        Self {
            cells: RTree::bulk_load(cells.collect()),
            facets: RTree::bulk_load(links.iter().enumerate().filter_map(facet).collect()),
        }
    }

    fn in_ground(&self, mesh: &Mesh, point: Vec3, least: f64) -> Option<Grip> {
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
    fn on_plate(&self, mesh: &Mesh, links: &[Link], point: Vec3) -> Option<(usize, Grip)> {
        let hit = |&(index, near): &(usize, f64)| {
            let (link, halves) = (&links[index], links[index].halves()?);
            let at = project(halves.0, &mesh.positions(halves.1), point);
            let grip = Grip::new(mesh, halves, at, LEAST_SHARES[1], link.faces.clone());
            let miss = norm(sub(grip.position, point));
            (halves.0.excess(at) < NEAR && miss <= near).then_some((
                miss + 1e-6 * near * halves.0.excess(at),
                link.structure,
                grip,
            ))
        };
        let hits = self.facets.locate_all_at_point(point).filter_map(|own| hit(&own.data));
        hits.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map(|own| (own.1, own.2))
    }
}

/// Returns where the nodes of a bar lie, as shares of its length.
fn divide(mesh: &Mesh, finder: &Finder, bar: &Bar, [from, to]: [Vec3; 2]) -> Vec<f64> {
    let (length, mut ends) = (norm(sub(to, from)), vec![0.0]);
    // The force in a bar fades over this length.
    let fading = bar.bond_stiffness.map_or(f64::INFINITY, |bond| (bar.section.ea / bond).sqrt());
    let size = |share: f64| {
        let cell =
            finder.in_ground(mesh, add_scaled(from, share.min(1.0), sub(to, from)), 0.0).map(|own| own.faces[0].cell);
        let edges: Vec<f64> = cell.into_iter().flat_map(|cell| mesh.edge_lengths(cell as usize)).collect();
        ((edges.iter().sum::<f64>() / edges.len() as f64).min(0.25 * fading) / length)
            .clamp(1.0 / ELEMENTS[1], 1.0 / ELEMENTS[0])
    };
    while let Some(&last) = ends.last().filter(|&&last| last < 1.0 - 1e-9) {
        ends.push(last + size(last).min(size(last + 0.5 * size(last))));
    }
    let whole = ends[ends.len() - 1];
    ends.windows(2)
        .flat_map(|own| [own[0], 0.5 * (own[0] + own[1])])
        .chain([whole])
        .map(|share| share / whole)
        .collect()
}

/// Lays one copy of a bolt or a pile. Returns its two ends.
fn lay_bar(
    mesh: &mut Mesh,
    finder: &Finder,
    links: &mut Vec<Link>,
    bar: &Bar,
    [structure, copy]: [usize; 2],
) -> [Grip; 2] {
    let mut ends = bar.row.ends[copy];
    let plates = ends.map(|end| finder.on_plate(mesh, links, end).filter(|_| bar.head != Some(Head::Free)));
    (0..2).for_each(|k| ends[k] = plates[k].as_ref().map_or(ends[k], |own| own.1.position));
    let (shares, span) = (divide(mesh, finder, bar, ends), sub(ends[1], ends[0]));
    let nodes: Vec<u32> =
        shares.iter().map(|&share| mesh.add_node(Role::Bar, add_scaled(ends[0], share, span))).collect();
    let rotations: Vec<u32> =
        nodes.iter().filter(|_| bar.diameter.is_some()).map(|&node| mesh.add_twin(Role::Rotation, node)).collect();
    let (mesh, last, new) = (&*mesh, nodes.len() - 1, |form| Link { copy, ..Link::new(structure, form, Vec::new()) });
    let element = |list: &[u32], first: usize| -> Vec<u32> {
        [0, 2, 1].iter().filter_map(|k| list.get(first + k)).copied().collect()
    };
    let on_bar = |k: usize| {
        let first = k.min(last - 1) / 2 * 2;
        let at = [(k - first) as f64 - 1.0, 0.0, 0.0];
        Grip::new(
            mesh,
            (Shape::Line3, &element(&nodes, first), &element(&rotations, first)),
            at,
            LEAST_SHARES[0],
            Vec::new(),
        )
    };
    let mut lengths = vec![0.0; nodes.len()];
    for first in (0..last).step_by(2) {
        let link = new(Form::Facet { shape: Shape::Line3, start: shares[first] * norm(span) });
        links.push(link.with(Shape::Line3, &element(&nodes, first)).with(Shape::Line3, &element(&rotations, first)));
        let length = (shares[first + 2] - shares[first]) * norm(span);
        (0..3).for_each(|k| lengths[first + k] += length * [1.0, 4.0, 1.0][k] / 6.0);
    }
    // A line load in a solid has no limit, so a pile holds on to the ground at its surface.
    let ([_, front, third], radius) = (axes(mesh.dim, span), 0.5 * bar.diameter.unwrap_or(0.0));
    let offsets = match (radius > 0.0, mesh.dim) {
        (true, 3) => vec![(radius, front), (-radius, front), (radius, third), (-radius, third)],
        (true, _) if bar.row.is_on_axis(copy) => vec![(radius, AXES[0])],
        _ => vec![(0.0, front)],
    };
    let base = bar.diameter.map(|_| (last, None));
    for (k, length) in lengths.iter().map(|&length| Some(length)).enumerate().chain(base) {
        let (own, mut link) = (on_bar(k), new(Form::Bond { length, share: shares[k] }));
        let around = offsets
            .iter()
            .filter_map(|&(by, way)| finder.in_ground(mesh, add_scaled(own.position, by, way), LEAST_SHARES[0]));
        let grips: Vec<Grip> = around.collect();
        own.add_to(&mut link, 1.0, false);
        grips.iter().for_each(|grip| grip.add_to(&mut link, -1.0 / grips.len() as f64, false));
        links.extend((!grips.is_empty()).then_some(link));
    }
    for (plate, (k, length)) in plates.into_iter().zip([0, last].map(|k| (k, 6.0 * lengths[k]))) {
        let is_tied = k == 0 && bar.head.is_some_and(|head| head != Head::Free);
        let ground = || finder.in_ground(mesh, ends[0], LEAST_SHARES[1]).filter(|_| is_tied).map(|grip| (None, grip));
        let Some((plate, grip)) = plate.map(|(plate, grip)| (Some(plate), grip)).or_else(ground) else { continue };
        let is_fixed = plate.is_some() && bar.diameter.is_some() && bar.head != Some(Head::Pinned);
        for is_rotation in [false, true].into_iter().take(1 + usize::from(is_fixed)) {
            let mut link = new(Form::Joint { plate, length });
            on_bar(k).add_to(&mut link, 1.0, is_rotation);
            grip.add_to(&mut link, -1.0, is_rotation);
            links.push(link);
        }
    }
    [on_bar(0), on_bar(last)]
}

/// Makes the link of one copy of an anchor. `bars` has the ends of all bolts and piles.
fn tie(
    mesh: &Mesh,
    finder: &Finder,
    (links, bars): (&[Link], &[Grip]),
    (structure, anchor): (&Structure, &Anchor),
    [index, copy]: [usize; 2],
) -> Result<Link> {
    let (mut link, mut ends) =
        (Link { copy, ..Link::new(index, Form::Tie(Default::default()), Vec::new()) }, anchor.row.ends[copy]);
    let length = norm(sub(ends[1], ends[0]));
    for (end, sign) in ends.iter_mut().zip([-1.0, 1.0]).take(2 - usize::from(anchor.is_fixed)) {
        let miss = |grip: &&Grip| norm(sub(grip.position, *end));
        let on_bar = bars.iter().filter(|own| miss(own) < 0.01 * length).min_by(|a, b| miss(a).total_cmp(&miss(b)));
        let (on_plate, in_ground) = (finder.on_plate(mesh, links, *end), finder.in_ground(mesh, *end, LEAST_SHARES[1]));
        let Some(grip) = on_plate.as_ref().map(|own| &own.1).or(on_bar).or(in_ground.as_ref()) else {
            let error = structure.error(format!("ends in the air at {}", show_place(&end[..mesh.dim])));
            return Err(
                error.remedy("move that end onto a plate or into the ground; `fixed = true` holds the end `to`")
            );
        };
        grip.add_to(&mut link, sign, false);
        *end = grip.position;
    }
    if norm(sub(ends[1], ends[0])) < 0.1 * length {
        return Err(structure
            .error("has both ends at one place of a plate")
            .remedy("make it longer than the plate is thick"));
    }
    Ok(Link { form: Form::Tie(ends), ..link })
}

/// Adds the nodes and links of bolts, piles and anchors to those of the plates.
pub fn lay(deck: &Deck, mesh: &mut Mesh, links: &mut Vec<Link>) -> Result<()> {
    if deck.structures.iter().all(|own| !own.groups().is_empty()) {
        return Ok(());
    }
    let (finder, mut ends) = (Finder::new(deck, mesh, links), Vec::new());
    // The deck lists anchors after the bars that they may end on.
    for (index, structure) in deck.structures.iter().enumerate() {
        match &structure.member {
            Member::Bar(bar) if bar.diameter.is_some() && bar.row.ends[0][1][deck.up] > bar.row.ends[0][0][deck.up] => {
                return Err(structure.error("has its base above its head").remedy("swap `from` and `to`"));
            }
            Member::Bar(bar) => {
                for (copy, [from, _]) in bar.row.ends.iter().enumerate() {
                    let first = links.len();
                    ends.extend(lay_bar(mesh, &finder, links, bar, [index, copy]));
                    if links[first..].iter().all(|link| link.weights.is_empty()) {
                        let error =
                            structure.error(format!("from {} lies outside the ground", show_place(&from[..mesh.dim])));
                        return Err(error.remedy("move its ends, or repeat it less often"));
                    }
                }
            }
            Member::Anchor(anchor) => {
                for copy in 0..anchor.row.ends.len() {
                    links.push(tie(mesh, &finder, (links, &ends), (structure, anchor), [index, copy])?);
                }
            }
            _ => {}
        }
    }
    Ok(())
}
