//! Rigid plates: groups whose nodes share a component of their movement.

use super::constraints::Constraints;
use super::domain::Domain;
use super::groups::Groups;
use super::makeup::Makeup;
use super::structures::Carriers;
use crate::deck::Name;
use crate::error::Result;
use crate::tensor::{AXIS_NAMES, dot};
use crate::text::show_place;

/// The unknowns that move as one, each with the sign of its direction along the axis. Ghosts are among them.
pub type Tie = Vec<(u32, f64)>;

/// The plates in force, carried from stage to stage.
#[derive(Default)]
pub struct RigidGroups(Vec<(Name, [bool; 3])>);

impl RigidGroups {
    pub fn change(&mut self, groups: &Groups, changes: &[(Name, [bool; 3])]) -> Result<()> {
        for (name, axes) in changes {
            groups.take(&mut self.0, name)?;
            self.0.push((name.clone(), *axes));
        }
        Ok(())
    }

    /// A plate that is held as a whole, or whose ground is absent, needs no tie.
    pub fn resolve(
        &self,
        domain: &Domain,
        groups: &Groups,
        active: &Makeup,
        present: &[bool],
        constraints: &Constraints,
    ) -> Result<Vec<Tie>> {
        let (dim, ranks, mut ties) = (domain.dim(), groups.ranks, Vec::new());
        let mut is_tied = std::collections::HashSet::new();
        for (name, axis) in
            self.0.iter().flat_map(|(name, axes)| (0..dim).filter(|&axis| axes[axis]).map(move |axis| (name, axis)))
        {
            let nodes = match Carriers::new(domain, active).nodes(groups, name)? {
                Some(carried) => groups.among_ghosts(carried, |node| present[node]),
                None => groups.all_nodes(name, |node| present[node])?,
            };
            let along = |node: u32| constraints.frame(node as usize).map(|direction| direction[axis]);
            if ranks.all(nodes.iter().all(|&node| dot(along(node), along(node)) < 1e-12)) {
                continue;
            }
            let refuse = |node: Option<&u32>, what: &str, remedy: &str| {
                let place = ranks.first(node.map(|&node| show_place(&domain.mesh.points[node as usize][..dim])));
                place.map_or(Ok(()), |place| {
                    let message = format!(
                        "the rigid plate `{}` cannot move in {}: its node at {place} {what}",
                        name.text, AXIS_NAMES[axis]
                    );
                    Err(name.place.error(message).remedy(remedy))
                })
            };
            let unknown = |&node: &u32| {
                let (k, sign) = along(node).into_iter().enumerate().find(|(_, part)| part.abs() > 1.0 - 1e-9)?;
                Some((node * dim as u32 + k as u32, sign.signum()))
            };
            refuse(
                nodes.iter().find(|node| unknown(node).is_none()),
                "is held",
                "free that node along the plate's axis",
            )?;
            let is_shared = |node: &&u32| unknown(node).is_some_and(|(own, _)| !is_tied.insert(own));
            refuse(nodes.iter().find(is_shared), "belongs to another plate", "make the two one group")?;
            ties.push(nodes.iter().filter_map(unknown).collect());
        }
        Ok(ties)
    }
}

impl Constraints {
    /// Returns these constraints with the tied unknowns held too.
    pub fn holding(&self, ties: &[Tie], dim: usize) -> Self {
        let (mut frames, mut frame_of_node) = (self.frames.clone(), self.frame_of_node.clone());
        for unknown in ties.iter().flatten().map(|&(unknown, _)| unknown as usize) {
            let mut frame = frames[frame_of_node[unknown / dim] as usize];
            (frame[unknown % dim], frame_of_node[unknown / dim]) = ([0.0; 3], frames.len() as u32);
            frames.push(frame);
        }
        Self::new(frames, frame_of_node, dim)
    }
}
