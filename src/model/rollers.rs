//! Supports that hold a node along the normal of its faces.

use std::collections::BTreeMap;

use super::constraints::Frame;
use super::domain::Domain;
use super::groups::Groups;
use crate::deck::Name;
use crate::element::geometry::{self, face_normal};
use crate::error::Result;
use crate::tensor::{AXES, Vec3, add_scaled, dot, norm, reject, scaled, unit};

/// Faces whose normals have a smaller cosine than this meet in a corner, not in a curve.
const CORNER: f64 = 0.8;
/// A normal that keeps less than this outside the directions already held is one of them.
const PARALLEL: f64 = 0.05;

/// Adds to an orthonormal `basis` what is new in `direction`.
pub fn extend(basis: &mut Vec<Vec3>, direction: Vec3) -> Option<Vec3> {
    let new = Some(reject(direction, basis)).filter(|&rest| norm(rest) > PARALLEL).map(unit)?;
    basis.push(new);
    Some(new)
}

/// Takes `normals` out of a frame of axes. A `movement` is made to slide along them.
pub fn roller_frame(axes: &Frame, normals: &[Vec3], mut movement: Option<&mut Vec3>) -> Frame {
    let mut basis: Vec<Vec3> = (0..3).filter(|&axis| axes[axis] == [0.0; 3]).map(|axis| AXES[axis]).collect();
    for &normal in normals {
        if let (Some(new), Some(movement)) = (extend(&mut basis, normal), &mut movement) {
            **movement = add_scaled(**movement, -dot(**movement, normal) / dot(new, normal), new);
        }
    }
    let mut frame = [[0.0; 3]; 3];
    while basis.len() < 3 {
        let rest = |axis: &usize| norm(reject(AXES[*axis], &basis));
        let axis = (0..3).max_by(|a, b| rest(a).total_cmp(&rest(b))).unwrap_or(0);
        frame[axis] = extend(&mut basis, AXES[axis]).expect("a short basis leaves an axis free");
    }
    frame
}

/// One normal for an owned node on a smooth stretch, and several at a corner.
pub fn roller_normals(
    domain: &Domain,
    groups: &Groups,
    name: &Name,
    active: &[bool],
) -> Result<BTreeMap<u32, Vec<Vec3>>> {
    let has_none = |active: &[bool]| groups.faces(name, active).map(|faces| groups.ranks.all(faces.is_empty()));
    if has_none(&vec![true; active.len()])? && has_none(active)? {
        return Err(name
            .place
            .error(format!("the group `{}` has no faces to take a normal from", name.text))
            .remedy("name a group of faces"));
    }
    let mut sums: BTreeMap<u32, Vec<Vec3>> = BTreeMap::new();
    for (shape, nodes) in groups.surface(name, active)?.iter() {
        let positions = domain.mesh.positions(nodes);
        let area = geometry::measure(shape, &positions);
        for (a, &node) in nodes.iter().enumerate().filter(|&(a, _)| domain.mesh.owns(&nodes[a..])) {
            let normal = face_normal(shape, &positions, shape.position(a));
            let sums = sums.entry(node).or_default();
            match sums.iter_mut().find(|sum| dot(unit(**sum), normal).abs() > CORNER) {
                Some(sum) => *sum = add_scaled(*sum, area.copysign(dot(*sum, normal)), normal),
                None => sums.push(scaled(normal, area)),
            }
        }
    }
    Ok(sums.into_iter().map(|(node, sums)| (node, sums.into_iter().map(unit).collect())).collect())
}
