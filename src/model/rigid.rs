//! Finds ground that could move without straining, before a solver meets it.

use nalgebra::{DMatrix, Matrix6, Vector6};

use super::constraints::Constraints;
use super::domain::Domain;
use super::makeup::Makeup;
use crate::deck::Deck;
use crate::error::{Error, Result};
use crate::mesh::{Form, Link, MERGE, Mesh, Role};
use crate::tensor::{AXES, AXIS_NAMES, Vec3, bounds, cross, mean, norm, scaled, sub, unit};
use crate::text::{show_place, show_point};

/// Describes a piece, of which this rank has these `cells`.
fn describe(mesh: &Mesh, cells: &[usize]) -> String {
    let mut own = cells.iter().filter(|&&cell| mesh.owns_cell(cell));
    let count = mesh.ranks().count(own.clone().count());
    let text = own.next().map(|&cell| {
        let mut groups = mesh.groups.iter().chain(&mesh.sections);
        let region = groups.find(|group| group.cells().binary_search(&(cell as u32)).is_ok());
        format!(
            "the piece of {count} cells with element {} at {}{}",
            mesh.tags[cell],
            show_place(&mesh.centre(cell)[..mesh.dim]),
            region.map_or(String::new(), |region| format!(" in `{}`", region.label()))
        )
    });
    mesh.ranks().first(text).expect("a piece has a cell")
}

fn unsupported(motion: &str) -> Error {
    Error::input(format!("a support is missing: the model is free to {motion}"))
        .remedy("hold more components in [supports]")
}

/// Refuses plates that touch no ground, unless supports, anchors, piles or other plates hold them.
fn refuse_loose_plates(deck: &Deck, domain: &Domain, active: &Makeup, constraints: &Constraints) -> Result<()> {
    let (mesh, links) =
        (&domain.mesh, |plate: usize| domain.links(active).map(|own| own.1).filter(move |own| own.structure == plate));
    let has_cell = |node: usize| domain.topology.node_cells.row(node).iter().any(|&cell| active[cell as usize]);
    let mut anchored: Vec<bool> = (0..mesh.points.len()).map(has_cell).collect();
    let is_holding = |link: &&Link| matches!(link.form, Form::Joint { .. } | Form::Contact { .. });
    domain
        .links(active)
        .map(|own| own.1)
        .filter(is_holding)
        .flat_map(|own| &own.nodes)
        .for_each(|&node| anchored[node as usize] = true);
    let nodes = |plates: &[usize]| -> Vec<u32> {
        plates
            .iter()
            .flat_map(|&plate| links(plate))
            .flat_map(|own| &own.nodes)
            .copied()
            .filter(|&node| mesh.owns(&[node]))
            .collect()
    };
    let mut loose: Vec<usize> =
        (0..deck.structures.len()).filter(|&own| active.structures[own] && deck.structures[own].is_plate()).collect();
    while let Some(held) =
        loose.iter().position(|&own| free_motion(domain, active, &nodes(&[own]), constraints, &anchored).is_none())
    {
        nodes(&[loose.remove(held)]).into_iter().for_each(|node| anchored[node as usize] = true);
    }
    // Plates that are left may still hold each other, as the halves of an arch do.
    let motion = loose.first().and_then(|_| free_motion(domain, active, &nodes(&loose), constraints, &anchored));
    motion.map_or(Ok(()), |motion| {
        let error = deck.structures[loose[0]].error(format!("is free to {motion}, since nothing holds it"));
        Err(error.remedy("support it, with `r` for its rotation; or add it with the ground that it lies on"))
    })
}

/// Refuses active ground that its supports leave free to translate or rotate.
pub fn refuse_free_motion(
    deck: &Deck,
    domain: &Domain,
    active: &Makeup,
    present: &[bool],
    constraints: &Constraints,
) -> Result<()> {
    let mesh = &domain.mesh;
    let mut pieces = super::pieces::find(domain, active, &Default::default());
    let whole = pieces.len() == 1 && mesh.links.are_absent();
    let mut anchored = vec![false; mesh.points.len()];
    let all_nodes = || (0..mesh.owned_nodes() as u32).filter(|&node| present[node as usize]).collect::<Vec<_>>();
    if !mesh.links.are_absent() {
        // Ground that a structure touches is taken to be held by it, if the model is as a whole.
        refuse_loose_plates(deck, domain, active, constraints)?;
        free_motion(domain, active, &all_nodes(), constraints, &anchored)
            .map_or(Ok(()), |motion| Err(unsupported(&motion)))?;
        let touching = domain
            .links(active)
            .filter(|(_, link)| !deck.structures[link.structure].is_interface() || link.faces.len() == 1);
        touching
            .flat_map(|(_, link)| link.cells())
            .flat_map(|cell| mesh.cells.nodes(cell))
            .for_each(|&node| anchored[node as usize] = true);
    }
    // A piece that is held holds the nodes it shares with others.
    loop {
        let (count, mut first_free) = (pieces.len(), None);
        pieces.retain(|piece| {
            // The one piece of most models is found node by node, which lists none twice.
            let nodes: Vec<u32> = if whole {
                all_nodes()
            } else {
                piece
                    .iter()
                    .flat_map(|&cell| mesh.cells.nodes(cell))
                    .copied()
                    .filter(|&node| mesh.owns(&[node]))
                    .collect()
            };
            match free_motion(domain, active, &nodes, constraints, &anchored) {
                Some(motion) => _ = first_free.get_or_insert_with(|| (motion, describe(mesh, piece))),
                None => {
                    nodes.iter().for_each(|&node| anchored[node as usize] = true);
                    return false;
                }
            }
            true
        });
        match first_free {
            None => return Ok(()),
            Some(_) if pieces.len() < count => {}
            Some((motion, _)) if whole => return Err(unsupported(&motion)),
            Some((motion, piece)) => {
                return Err(Error::input(format!("a support is missing: {piece} is loose, and free to {motion}"))
                    .remedy(format!("support it, or {MERGE}")));
            }
        }
    }
}

/// Returns the place and the direction of each anchor that has one end among some `nodes`.
fn props(domain: &Domain, active: &Makeup, nodes: &[u32]) -> Vec<[Vec3; 2]> {
    let mut has = vec![false; domain.mesh.links.roles.len()];
    nodes.iter().take_while(|_| !domain.mesh.links.are_absent()).for_each(|&node| has[node as usize] = true);
    let prop = |(_, link): (usize, &Link)| {
        let Form::Tie([from, to]) = link.form else { return None };
        let share: f64 = link.nodes.iter().zip(&link.weights).filter(|own| has[*own.0 as usize]).map(|own| own.1).sum();
        (share.abs() > 0.1).then(|| [from, unit(sub(to, from))])
    };
    domain.links(active).filter_map(prop).collect()
}

fn free_motion(
    domain: &Domain,
    active: &Makeup,
    nodes: &[u32],
    constraints: &Constraints,
    anchored: &[bool],
) -> Option<String> {
    let points = &domain.mesh.points;
    let supported = || {
        nodes.iter().map(|&node| node as usize).filter(|&node| anchored[node] || constraints.frame_of_node[node] != 0)
    };
    // Lever arms are measured among the supports, so that ground far from them changes nothing.
    let props = props(domain, active, nodes);
    let places = || supported().map(|node| points[node]).chain(props.iter().map(|own| own[0]));
    let (ranks, own) = (domain.mesh.ranks(), bounds(places()));
    let [low, high] = bounds(ranks.concat(places().next().map_or(Vec::new(), |_| own.to_vec())));
    let (centre, size) = (mean([low, high]), norm(sub(high, low)).max(1e-100));
    // How strongly the held components resist each pair of the three translations and three rotations.
    let mut resistance = Matrix6::<f64>::zeros();
    let mut add = |force: Vec3, moment: Vec3| {
        let row = Vector6::from_iterator(force.into_iter().chain(moment));
        resistance += row * row.transpose();
    };
    let lever = |at: Vec3| scaled(sub(at, centre), 1.0 / size);
    props.iter().for_each(|&[at, along]| add(along, cross(lever(at), along)));
    for node in supported() {
        for &axis in &AXES[..domain.dim()] {
            let held: Vec3 = if anchored[node] { axis } else { constraints.held_part(node, axis) };
            match (domain.mesh.links.role(node), domain.dim()) {
                (Role::Rotation, 2) => add([0.0; 3], [0.0, 0.0, held[0]]),
                (Role::Rotation, _) => add([0.0; 3], held),
                _ => add(held, cross(lever(points[node]), held)),
            }
        }
    }
    ranks.sum(resistance.as_mut_slice());
    let modes: &[usize] = match domain.dim() {
        2 if domain.is_axisymmetric() => &[1],
        2 => &[0, 1, 5],
        _ => &[0, 1, 2, 3, 4, 5],
    };
    let negligible = 1e-13 * resistance.trace();
    let translations: Vec<&str> =
        modes.iter().filter(|&&m| m < 3 && resistance[(m, m)] <= negligible).map(|&m| AXIS_NAMES[m]).collect();
    if !translations.is_empty() {
        return Some(format!("move in {}", translations.join(" and ")));
    }
    let eigen = DMatrix::from_fn(modes.len(), modes.len(), |i, j| resistance[(modes[i], modes[j])]).symmetric_eigen();
    let (weakest, least) = eigen.eigenvalues.argmin();
    (least <= negligible).then(|| {
        let mut motion = [0.0; 6];
        modes
            .iter()
            .zip(eigen.eigenvectors.column(weakest))
            .for_each(|(&mode, &part)| motion[mode] = (part * 1e3).round() / 1e3);
        match (3..6).filter(|&mode| motion[mode] != 0.0).max_by(|&a, &b| motion[a].abs().total_cmp(&motion[b].abs())) {
            Some(mode) => format!("rotate about {}", AXIS_NAMES[mode - 3]),
            None => format!("slide along {}", show_point(&motion[..domain.dim()])),
        }
    })
}
