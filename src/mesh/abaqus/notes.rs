//! Tells the user what was left out of a file, and what that does to the model.

use std::collections::BTreeMap;

use super::parse::Input;
use super::scope::Elements;
use super::types::Role;
use crate::error::Result;
use crate::mesh::Mesh;
use crate::text::abridged;

/// Refuses a file whose only cells are of a type that is left out.
pub fn check_solids(blocks: &[&Elements], dim: usize) -> Result<()> {
    let Some(block) = blocks.iter().find(|block| dim < 2 && block.kind.role > Role::Link) else { return Ok(()) };
    Err(block
        .at
        .error(format!("the element type {} is not supported, and the file has no solid cells", block.kind.name))
        .remedy("use continuum elements of the C3D, CPE, CPS or CAX families"))
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    abridged(&items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "), 1000)
}

/// Counts the elements of each wanted type, as in "4 B21, 2 SAX1". Returns `None` if there are none.
fn count(blocks: &[&Elements], wanted: impl Fn(Role) -> bool) -> Option<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for block in blocks.iter().filter(|block| wanted(block.kind.role)) {
        *counts.entry(&block.kind.name).or_default() += block.records().count();
    }
    (!counts.is_empty()).then(|| list(counts.iter().map(|(name, count)| format!("{count} {name}"))))
}

pub fn add(mesh: &mut Mesh, input: &Input, blocks: &[&Elements]) {
    let mut notes = Vec::new();
    if !input.skipped.is_empty() {
        notes.push(format!(
            "only the mesh and its sets are read; these keywords were skipped: {}",
            list(&input.skipped)
        ));
    }
    if !input.joints.is_empty() {
        notes.push(format!(
            "skipping {} changes the model: cells are joined only where they share nodes, and a deck has no ties, \
             constraints or contact",
            list(&input.joints)
        ));
    }
    if let Some(lower) = count(blocks, |role| matches!(role, Role::Shaped(shape) if shape.dim() < mesh.dim)) {
        notes.push(format!("elements of lower dimension ({lower}) only mark groups; they add no stiffness"));
    }
    let consequences = [
        (Role::Link, "they add no stiffness or weight, and join nothing"),
        (Role::Infinite, "the ground ends where they began, and is free there unless the deck supports it"),
        (Role::Filler, "the body has a hole or an open crack wherever they filled it"),
    ];
    for (role, consequence) in consequences {
        let found = count(blocks, |own| own == role);
        notes.extend(found.map(|found| format!("some elements ({found}) are left out: {consequence}")));
    }
    if !mesh.bad_groups.is_empty() {
        let names = list(mesh.bad_groups.iter().map(|bad| format!("`{}`", bad.name)));
        notes.push(format!("a deck cannot use {names}: {}", mesh.bad_groups[0].error));
    }
    mesh.notes.extend(notes.iter().map(|note| format!("{}: {note}", mesh.name)));
    if let Some((at, kind)) = blocks.iter().find_map(|block| Some((block.surplus.as_ref()?, &block.kind.name))) {
        let note =
            format!("an element lists more nodes than a {kind} has; the rest are passed over, so check its type");
        mesh.notes.push(at.error(note).message);
    }
    let joining = count(blocks, |role| matches!(role, Role::Link | Role::Filler));
    mesh.lost_joints = input.joints.iter().cloned().chain(joining).collect();
}
