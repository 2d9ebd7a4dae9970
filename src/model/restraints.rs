//! Supports and prescribed displacements, from stage to stage.

use std::collections::BTreeMap;

use super::constraints::{Constraints, Frame};
use super::domain::Domain;
use super::groups::Groups;
use super::makeup::Makeup;
use super::rollers::{extend, roller_frame, roller_normals};
use super::structures::Carriers;
use crate::deck::{Hold, Motion, Name, Support};
use crate::error::Result;
use crate::mesh::{Mesh, Role};
use crate::tensor::{AXES, AXIS_NAMES, Vec3};
use crate::text::show_point;

/// The components that a group holds, at the nodes that this rank owns.
#[derive(PartialEq)]
pub struct Held {
    pub name: String,
    pub components: Vec<(u32, Vec3)>,
}

pub struct Restrained {
    pub constraints: Constraints,
    /// The prescribed movement during the stage, at the nodes that this rank owns.
    pub movement: Vec<(u32, Vec3)>,
    pub held: Vec<Held>,
}

struct Restraint {
    name: Name,
    support: Hold,
    rotations: [bool; 3],
    displaced: [bool; 3],
    /// The movement in the current stage.
    movement: [Option<f64>; 3],
}

/// The supports and displacements in force, carried from stage to stage.
#[derive(Default)]
pub struct Restraints(Vec<Restraint>);

impl Restraints {
    fn entry(&mut self, groups: &Groups, name: &Name) -> Result<&mut Restraint> {
        let canonical = groups.names.canonical(name)?;
        let found =
            self.0.iter().position(|known| groups.names.canonical(&known.name).is_ok_and(|known| known == canonical));
        let index = found.unwrap_or_else(|| {
            self.0.push(Restraint {
                name: name.clone(),
                support: Hold::FREE,
                rotations: [false; 3],
                displaced: [false; 3],
                movement: [None; 3],
            });
            self.0.len() - 1
        });
        Ok(&mut self.0[index])
    }

    /// Starts a stage with these changes.
    pub fn change(
        &mut self,
        groups: &Groups,
        supports: &[(Name, Support)],
        displacements: &[(Name, [Motion; 3])],
    ) -> Result<()> {
        self.0.iter_mut().for_each(|restraint| restraint.movement = [None; 3]);
        for (name, Support { hold, rotations }) in supports {
            let restraint = self.entry(groups, name)?;
            (restraint.support, restraint.rotations) = (*hold, *rotations);
            restraint.displaced =
                restraint.displaced.map(|displaced| displaced && (*hold != Hold::FREE || rotations.contains(&true)));
        }
        for (name, motions) in displacements {
            let restraint = self.entry(groups, name)?;
            for (axis, motion) in motions.iter().enumerate() {
                match (motion, &mut restraint.support) {
                    (Motion::By(by), _) => (restraint.displaced[axis], restraint.movement[axis]) = (true, Some(*by)),
                    (Motion::Free, Hold::Axes(axes)) => (restraint.displaced[axis], axes[axis]) = (false, false),
                    (Motion::Free, Hold::Normal) => restraint.displaced[axis] = false,
                    (Motion::Unchanged, _) => {}
                }
            }
        }
        Ok(())
    }

    pub fn resolve(&self, domain: &Domain, groups: &Groups, active: &Makeup, present: &[bool]) -> Result<Restrained> {
        let on_axis = |node: usize| domain.is_axisymmetric() && domain.mesh.points[node][0] == 0.0;
        let is_idle = |node: usize| domain.dim() == 2 && domain.mesh.links.role(node) == Role::Rotation;
        let mask = |node: usize| {
            if present[node] { u32::from(on_axis(node)) | u32::from(is_idle(node)) << 1 } else { Constraints::ALL_HELD }
        };
        let mut frame_of_node: Vec<u32> = (0..present.len()).map(mask).collect();
        let mut moved: BTreeMap<u32, [Option<f64>; 3]> = BTreeMap::new();
        let mut rollers: BTreeMap<u32, Vec<Vec3>> = BTreeMap::new();
        let (mut held, carriers) = (Vec::new(), Carriers::new(domain, active));
        for Restraint { name, support, rotations, displaced, movement } in &self.0 {
            let mut components = Vec::new();
            let axes = (0..3).filter(|&axis| displaced[axis] || matches!(support, Hold::Axes(axes) if axes[axis]));
            // A group that lies on a structure holds that alone. Any other holds the ground, and the sheets that cross it.
            let carried = carriers.nodes(groups, name)?;
            let with_twin = |node: u32| {
                [
                    carried.is_none().then_some(node),
                    carriers.twin(node).filter(|&twin| twin != node || carried.is_some()),
                ]
            };
            let mut nodes: Vec<u32> = match &carried {
                _ if axes.clone().count() == 0 && !rotations.contains(&true) => Vec::new(),
                Some(nodes) => nodes.iter().copied().collect(),
                None => groups.nodes(name)?.into_iter().flat_map(with_twin).flatten().collect(),
            };
            nodes.retain(|&node| present[node as usize] && domain.mesh.owns(&[node]));
            nodes.sort_unstable();
            nodes.dedup();
            let turns = if domain.dim() == 2 { [rotations[2], false, false] } else { *rotations };
            for node in nodes.iter().flat_map(|&node| carriers.rotations(node)) {
                (0..3).for_each(|axis| frame_of_node[node as usize] |= u32::from(turns[axis]) << axis);
            }
            if movement.iter().any(Option::is_some) && groups.ranks.all(nodes.is_empty()) {
                return Err(name
                    .place
                    .error(format!("`{}` cannot be displaced: its ground is absent", name.text))
                    .remedy("add the ground first"));
            }
            for (node, axis) in nodes.iter().flat_map(|&node| axes.clone().map(move |axis| (node, axis))) {
                frame_of_node[node as usize] |= 1 << axis;
                components.push((node, AXES[axis]));
                // The axis of symmetry cannot open.
                let Some(by) = movement[axis].filter(|_| axis > 0 || !on_axis(node as usize)) else { continue };
                if moved.entry(node).or_default()[axis].replace(by).is_some_and(|other| other != by) {
                    let at = show_point(&domain.mesh.points[node as usize][..domain.dim()]);
                    let message = format!(
                        "`{}` and another group move the node at {at} differently in {}",
                        name.text, AXIS_NAMES[axis]
                    );
                    return Err(name.place.error(message).remedy("use groups that share no node"));
                }
            }
            if *support == Hold::Normal {
                let found = roller_normals(domain, groups, name, active)?.into_iter();
                let with_twins = found.flat_map(|(node, normals)| {
                    with_twin(node).into_iter().flatten().map(move |own| (own, normals.clone()))
                });
                for (node, normals) in with_twins.collect::<BTreeMap<_, _>>() {
                    let mut basis: Vec<Vec3> = axes.clone().map(|axis| AXES[axis]).collect();
                    components.extend(
                        normals.iter().filter_map(|&normal| extend(&mut basis, normal)).map(|normal| (node, normal)),
                    );
                    rollers.entry(node).or_default().extend(normals);
                }
            }
            if *support != Hold::FREE || displaced.contains(&true) {
                held.push(Held { name: name.text.clone(), components });
            }
        }

        let mut movement: BTreeMap<u32, Vec3> =
            moved.into_iter().map(|(node, by)| (node, by.map(|by| by.unwrap_or(0.0)))).collect();
        let axis_frame = |mask: u32| {
            [0, 1, 2].map(|axis| if mask >> axis & 1 == 0 && axis < domain.dim() { AXES[axis] } else { [0.0; 3] })
        };
        let mut frames: Vec<Frame> = (0..=Constraints::ALL_HELD).map(axis_frame).collect();
        for (node, normals) in rollers {
            let frame = roller_frame(&frames[frame_of_node[node as usize] as usize], &normals, movement.get_mut(&node));
            frame_of_node[node as usize] = frames.len() as u32;
            frames.push(frame);
        }
        copy_to_ghosts(&domain.mesh, &mut frames, &mut frame_of_node);
        let movement = movement.into_iter().filter(|(_, by)| *by != [0.0; 3]).collect();
        Ok(Restrained { constraints: Constraints::new(frames, frame_of_node, domain.dim()), movement, held })
    }
}

/// Gives each ghost node the frame that its owner has found for it.
fn copy_to_ghosts(mesh: &Mesh, frames: &mut Vec<Frame>, frame_of_node: &mut [u32]) {
    let Some(part) = &mesh.part else { return };
    mesh.exchange(frame_of_node, 1);
    let is_roller = |node: &usize| frame_of_node[*node] > Constraints::ALL_HELD;
    let rollers: Vec<usize> = (mesh.owned_nodes()..mesh.points.len()).filter(is_roller).collect();
    let questions: Vec<_> = rollers.iter().map(|&node| (part.halo.owner(node), frame_of_node[node])).collect();
    for (node, frame) in rollers.into_iter().zip(mesh.ranks().ask(&questions, |frame| frames[frame as usize])) {
        frame_of_node[node] = frames.len() as u32;
        frames.push(frame);
    }
}
