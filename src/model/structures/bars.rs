//! Lays bolts and piles in the cells, and finds what each end of an anchor holds on to.

use super::grips::{Finder, Grip, LEAST_SHARES, refuse_gaps};
use crate::deck::{Anchor, Bar, Deck, Head, Member, Structure};
use crate::element::Shape;
use crate::error::Result;
use crate::mesh::{Form, Link, Mesh, Role};
use crate::structure::line::axes;
use crate::tensor::{AXES, Vec3, add_scaled, norm, sub};
use crate::text::show_place;

/// The head of an anchor was meant for a plate if it misses that by less than this share of its length.
const MISS: f64 = 0.1;
/// The fewest and the most elements of a bar. Between those, they are as long as the cells.
const ELEMENTS: [f64; 2] = [8.0, 400.0];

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
        let is_astray = sign < 0.0 && on_plate.is_none() && on_bar.is_none();
        if let Some((_, meant)) = finder.near_plate(mesh, links, *end, MISS * length, |_| is_astray) {
            let [head, meant] = [*end, meant.position].map(|own| show_place(&own[..mesh.dim]));
            return Err(structure
                .error(format!("just misses a plate at {head}"))
                .remedy(format!("start it at {meant}")));
        }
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
    let plates = deck.structures.iter().filter(|own| own.is_plate()).count();
    if plates < 2 && deck.structures.iter().all(|own| !own.groups().is_empty()) {
        return Ok(());
    }
    let (finder, mut ends) = (Finder::new(deck, mesh, links), Vec::new());
    refuse_gaps(deck, mesh, &finder, links)?;
    // The deck lists anchors after the bars that they may end on.
    for (index, structure) in deck.structures.iter().enumerate() {
        match &structure.member {
            Member::Bar(bar) if bar.diameter.is_some() && bar.row.ends[0][1][deck.up] > bar.row.ends[0][0][deck.up] => {
                return Err(structure.error("has its base above its head").remedy("swap `from` and `to`"));
            }
            Member::Bar(bar) => {
                for (copy, &[from, to]) in bar.row.ends.iter().enumerate() {
                    let first = links.len();
                    ends.extend(lay_bar(mesh, &finder, links, bar, [index, copy]));
                    if links[first..].iter().all(|link| link.weights.is_empty()) {
                        let error =
                            structure.error(format!("from {} lies outside the ground", show_place(&from[..mesh.dim])));
                        return Err(error.remedy("move its ends, or repeat it less often"));
                    }
                    if finder.in_ground(mesh, to, 0.0).is_none() && finder.on_plate(mesh, links, to).is_none() {
                        let error =
                            structure.error(format!("ends outside the ground, at {}", show_place(&to[..mesh.dim])));
                        return Err(error.remedy("make the model larger, or put the end that sticks out at `from`"));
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
