//! Finds ground that could move without straining, before a solver meets it.

use nalgebra::{DMatrix, Matrix6, Vector6};

use super::constraints::Constraints;
use super::domain::Domain;
use crate::error::{Error, Result};
use crate::mesh::{MERGE, Mesh};
use crate::tensor::{AXES, AXIS_NAMES, Vec3, bounds, cross, mean, norm, scaled, sub};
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

/// Refuses active ground that its supports leave free to translate or rotate.
pub fn refuse_free_motion(domain: &Domain, active: &[bool], present: &[bool], constraints: &Constraints) -> Result<()> {
    let mesh = &domain.mesh;
    let mut pieces = super::pieces::find(domain, active);
    let whole = pieces.len() == 1;
    let mut anchored = vec![false; mesh.points.len()];
    // A piece that is held holds the nodes it shares with others.
    loop {
        let (count, mut first_free) = (pieces.len(), None);
        pieces.retain(|piece| {
            // The one piece of most models is found node by node, which lists none twice.
            let nodes: Vec<u32> = if whole {
                (0..mesh.owned_nodes() as u32).filter(|&node| present[node as usize]).collect()
            } else {
                piece
                    .iter()
                    .flat_map(|&cell| mesh.cells.nodes(cell))
                    .copied()
                    .filter(|&node| mesh.owns(&[node]))
                    .collect()
            };
            match free_motion(domain, &nodes, constraints, &anchored) {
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
            Some((motion, _)) if whole => {
                return Err(Error::input(format!("a support is missing: the model is free to {motion}"))
                    .remedy("hold more components in [supports]"));
            }
            Some((motion, piece)) => {
                return Err(Error::input(format!("a support is missing: {piece} is loose, and free to {motion}"))
                    .remedy(format!("support it, or {MERGE}")));
            }
        }
    }
}

fn free_motion(domain: &Domain, nodes: &[u32], constraints: &Constraints, anchored: &[bool]) -> Option<String> {
    let points = &domain.mesh.points;
    let supported = || {
        nodes.iter().map(|&node| node as usize).filter(|&node| anchored[node] || constraints.frame_of_node[node] != 0)
    };
    // Lever arms are measured among the supports, so that ground far from them changes nothing.
    let (ranks, own) = (domain.mesh.ranks(), bounds(supported().map(|node| points[node])));
    let [low, high] = bounds(ranks.concat(supported().next().map_or(Vec::new(), |_| own.to_vec())));
    let (centre, size) = (mean([low, high]), norm(sub(high, low)).max(1e-100));
    // How strongly the held components resist each pair of the three translations and three rotations.
    let mut resistance = Matrix6::<f64>::zeros();
    for node in supported() {
        for &axis in &AXES[..domain.dim()] {
            let held: Vec3 = if anchored[node] { axis } else { constraints.held_part(node, axis) };
            let moment = cross(scaled(sub(points[node], centre), 1.0 / size), held);
            let row = Vector6::from_iterator(held.into_iter().chain(moment));
            resistance += row * row.transpose();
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
