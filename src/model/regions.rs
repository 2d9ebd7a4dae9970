//! Which material each cell has, and which cells are there.

use std::sync::Arc;

use super::groups::Groups;
use super::makeup::Makeup;
use crate::deck::{Deck, InitialStress, MaterialSpec, Name};
use crate::error::{Error, Result};
use crate::material::{Material, Setting};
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
    match deck.materials.iter().filter(|material| !material.waits()).collect::<Vec<_>>()[..] {
        [material] if has_implied_region(material) && !has_regions => Some(&material.name),
        _ => None,
    }
}

/// Returns a material's law with the datum and the typical stress of the cells that it covers. It is collective.
fn in_place(deck: &Deck, mesh: &Mesh, material: &MaterialSpec, cells: &[u32]) -> Result<Material> {
    let corners = cells.iter().flat_map(|&cell| mesh.cells.corners(cell as usize));
    let heights = corners.map(|&node| mesh.points[node as usize][deck.up]);
    let [base, top] =
        heights.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], own| [low.min(own), high.max(own)]);
    let (base, top, is_used) = (mesh.ranks().min(base), mesh.ranks().max(top), mesh.ranks().any(!cells.is_empty()));
    let given = if let InitialStress::Uniform(stress) = deck.initial.stress { stress } else { [0.0; 6] };
    let weight = material.unit_weight.max(material.unit_weight_saturated) * (mesh.bounds()[1][deck.up] - base).max(0.0);
    let law = material.law.with(Setting {
        datum: material.datum.unwrap_or(if is_used { top } else { 0.0 }),
        stress: given.iter().fold(weight, |most, own| own.abs().max(most)),
        is_isotropic: given[0] < 0.0 && given == [given[0], given[0], given[0], 0.0, 0.0, 0.0],
        ..material.law.setting
    });
    if is_used && law.traits.shear == 0.0 {
        let error = material.name.place.error(format!("`{}` has no stress, and so no stiffness", material.name.text));
        return Err(error.remedy("give it a `unit_weight` or a `preconsolidation`, or give [initial] a `stress`"));
    }
    Ok(law)
}

/// Says which materials lack the initial stress that they rest on.
pub fn warnings(deck: &Deck) -> Vec<String> {
    let is_moved_at_once =
        deck.stages.iter().all(|stage| !stage.reset_displacement) && !deck.stages[0].seeks_collapse();
    let of_material = |material: &MaterialSpec| {
        let (name, ocr) = (&material.name.text, material.law.number("ocr").unwrap_or(1.0));
        let remedy = "write stress = \"k0\" under [initial]";
        match (material.waits() || deck.initial.stress != InitialStress::None, ocr > 1.0) {
            (true, _) => None,
            (_, true) => Some(format!("the `ocr` of `{name}` multiplies the initial stress, and there is none; {remedy}, or give a `pop`")),
            _ => (material.law.traits.depends_on_path && material.unit_weight > 0.0 && is_moved_at_once)
                .then(|| format!("`{name}` starts with no stress, so displacements include those under its own weight; {remedy}, or set `reset_displacement` once it has settled")),
        }
    };
    deck.materials.iter().filter_map(of_material).collect()
}

fn named(deck: &Deck, name: &Name) -> Result<usize> {
    MaterialSpec::find(&deck.materials, &name.text).map_err(|error| error.at(&name.place))
}

/// Gives regions the materials that a stage names.
pub fn change(deck: &Deck, groups: &Groups, changes: &[(Name, Name)], makeup: &mut Makeup) -> Result<()> {
    for (region, name) in changes {
        let (index, materials) = (named(deck, name)?, Arc::make_mut(&mut makeup.materials));
        groups.cells(region)?.into_iter().for_each(|cell| materials[cell as usize] = index as u32);
    }
    Ok(())
}

/// The laws, and the one that each cell has.
pub fn assign_materials(deck: &Deck, mesh: &Mesh, groups: &Groups) -> Result<(Vec<Material>, Vec<u32>)> {
    let mut of_cell = vec![NONE; mesh.cells.len()];
    let mut laws = Vec::new();
    let describe =
        |cell: usize| format!("element {} at {}", mesh.tags[cell], show_place(&mesh.centre(cell)[..mesh.dim]));
    for (index, material) in deck.materials.iter().enumerate() {
        let mut covered = Vec::new();
        let implied = has_implied_region(material);
        let everywhere = [Name { text: "all".into(), place: material.name.place.clone() }];
        let lone =
            lone_material(deck, mesh).is_some_and(|name| !groups.names.has_beside_sections(name)) && !material.waits();
        for region in if lone { &everywhere } else { &material.regions[..] } {
            let hint = |error: Error| {
                let choices = error.remedy.clone().unwrap_or_default();
                if implied {
                    error.remedy(format!("name the material after its region, or give it `regions`, which are [] if a stage brings it in; {choices}"))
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
                covered.push(cell as u32);
            }
        }
        for (region, name) in deck.stages.iter().flat_map(|stage| &stage.materials) {
            // Ground that a material has from the start sets its datum, so a stage that is added later cannot move that.
            if named(deck, name)? == index && material.waits() {
                covered.extend(groups.cells(region)?);
            }
        }
        laws.push(in_place(deck, mesh, material, &covered)?);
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
