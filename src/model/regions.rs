//! Which material each cell has, and which cells are there.

use super::groups::Groups;
use crate::deck::{Deck, MaterialSpec, Name};
use crate::error::{Error, Result};
use crate::material::Material;
use crate::mesh::Mesh;
use crate::text::show_place;

const NONE: u32 = u32::MAX;

/// Whether the material's region is its own name, for want of `regions`.
fn has_implied_region(material: &MaterialSpec) -> bool {
    material.regions.len() == 1 && material.regions[0].place.span == material.name.place.span
}

/// A lone material needs no region of its own name, unless the mesh has regions to choose from.
pub fn lone_material<'a>(deck: &'a Deck, mesh: &Mesh) -> Option<&'a Name> {
    let has_regions =
        mesh.ranks().any(mesh.groups.iter().any(|group| group.node_set.is_none() && !group.cells().is_empty()));
    match &deck.materials[..] {
        [material] if has_implied_region(material) && !has_regions => Some(&material.name),
        _ => None,
    }
}

/// The laws, and the one that each cell has.
pub fn assign_materials(deck: &Deck, mesh: &Mesh, groups: &Groups) -> Result<(Vec<Material>, Vec<u32>)> {
    let mut of_cell = vec![NONE; mesh.cells.len()];
    let mut laws = Vec::new();
    let describe =
        |cell: usize| format!("element {} at {}", mesh.tags[cell], show_place(&mesh.centre(cell)[..mesh.dim]));
    for (index, material) in deck.materials.iter().enumerate() {
        let mut top = f64::NEG_INFINITY;
        let implied = has_implied_region(material);
        let everywhere = [Name { text: "all".into(), place: material.name.place.clone() }];
        let lone = lone_material(deck, mesh).is_some_and(|name| !groups.names.has_beside_sections(name));
        for region in if lone { &everywhere } else { &material.regions[..] } {
            let hint = |error: Error| {
                let choices = error.remedy.clone().unwrap_or_default();
                if implied {
                    error.remedy(format!("name the material after its region, or give it `regions`; {choices}"))
                } else {
                    error
                }
            };
            for cell in groups.cells(region).map_err(hint)? {
                let (cell, earlier) = (cell as usize, of_cell[cell as usize]);
                if earlier != NONE && earlier != index as u32 {
                    let names = [&deck.materials[earlier as usize].name.text, &material.name.text];
                    let message = format!("{} has two materials, `{}` and `{}`", describe(cell), names[0], names[1]);
                    return Err(region.place.error(message).remedy("list regions that do not overlap"));
                }
                of_cell[cell] = index as u32;
                top = mesh
                    .cells
                    .corners(cell)
                    .iter()
                    .fold(top, |top, &node| top.max(mesh.points[node as usize][deck.up]));
            }
        }
        let top = groups.ranks.max(top);
        laws.push(material.law.with_datum(material.datum.unwrap_or(if top.is_finite() { top } else { 0.0 })));
    }
    let Some(bare) = of_cell.iter().position(|&material| material == NONE) else { return Ok((laws, of_cell)) };
    let region = mesh.sections.iter().chain(&mesh.groups).find(|group| group.cells().contains(&(bare as u32)));
    let remedy = region
        .map_or("it is in no region of the mesh: cover it with a box in [groups], or with `all`".into(), |region| {
            format!("add its region `{}` to the `regions` of a material", region.label())
        });
    Err(deck.mesh.place.error(format!("{} has no material", describe(bare))).remedy(remedy))
}

/// Adds or removes regions. One that is already wholly so is a mistake in the deck.
pub fn switch(groups: &Groups, regions: &[Name], active: &mut [bool], to: bool) -> Result<()> {
    let before = active.to_vec();
    for region in regions {
        let cells = groups.cells(region)?;
        if groups.ranks.all(cells.iter().all(|&cell| before[cell as usize] == to)) {
            let (state, remedy) = if to {
                ("there", "list it under `inactive` in [initial], or remove it in an earlier stage")
            } else {
                ("absent", "remove a region once, after it was added")
            };
            return Err(region.place.error(format!("the region `{}` is already {state}", region.text)).remedy(remedy));
        }
        cells.iter().for_each(|&cell| active[cell as usize] = to);
    }
    Ok(())
}
