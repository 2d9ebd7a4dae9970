//! Which structures and links each stage has, and what it may not ask of them.

use rayon::prelude::*;

use crate::deck::{Deck, Hold, Interface, InterfaceStrength, Kind, Member, Name, StageSpec, Structure};
use crate::error::Result;
use crate::mesh::{Form, Link, Role};
use crate::model::domain::Domain;
use crate::model::groups::Groups;
use crate::model::makeup::Makeup;
use crate::tensor::AXIS_NAMES;
use crate::text::show_place;

/// Adds or removes the structures that have these names. One that is already so is a mistake in the deck.
pub fn switch(deck: &Deck, groups: &Groups, names: &[Name], makeup: &mut Makeup, to: bool) -> Result<()> {
    let before = makeup.structures.clone();
    for name in names {
        for (index, structure) in deck.structures.iter().enumerate().filter(|own| own.1.is_named(name)) {
            let refuse = |what: &str| name.place.error(format!("the {} `{}` {what}", structure.kind(), name.text));
            if groups.cells(name).is_ok() {
                return Err(refuse("has the name of a region")
                    .remedy("give it a name of its own, and name the region in its `group`"));
            }
            match (before[index], to) {
                (true, true) => return Err(refuse("is already there").remedy("list it under `inactive` in [initial]")),
                (false, false) => {
                    return Err(refuse("is already absent").remedy("remove a structure once, after it was added"));
                }
                _ => makeup.structures[index] = to,
            }
        }
    }
    Ok(())
}

/// Applies a stage's changes of structures.
pub fn change(deck: &Deck, groups: &Groups, spec: &StageSpec, makeup: &mut Makeup) -> Result<()> {
    if let Some(name) = spec
        .build
        .iter()
        .find(|name| spec.dismantle.iter().any(|own| own.text.to_lowercase() == name.text.to_lowercase()))
    {
        return Err(name
            .place
            .error(format!("this stage removes and adds `{}`", name.text))
            .remedy("use one stage for each"));
    }
    switch(deck, groups, &spec.dismantle, makeup, false)?;
    switch(deck, groups, &spec.build, makeup, true)?;
    makeup.jacks.clear();
    for (name, force) in &spec.prestress {
        let anchor = Structure::jacked(&deck.structures, spec, name, *force)?;
        if !makeup.structures[anchor] {
            return Err(name
                .place
                .error(format!("the anchor `{}` is not there to be prestressed", name.text))
                .remedy("`add` it in this stage"));
        }
        makeup.jacks.push((anchor, *force));
    }
    Ok(())
}

/// Finds which links are there. Returns whether an active cell or link has each node. It is collective.
pub fn connect(deck: &Deck, domain: &Domain, makeup: &mut Makeup) -> Vec<bool> {
    let (mesh, there) = (&domain.mesh, &makeup.structures);
    let has_cell = |node: usize| domain.topology.node_cells.row(node).iter().any(|&cell| makeup[cell as usize]);
    let mut present: Vec<bool> = (0..mesh.points.len()).into_par_iter().map(has_cell).collect();
    mesh.exchange_flags(&mut present);
    let is_there = |link: &Link| {
        let is_grounded =
            || link.weighted().all(|node| present[node as usize] || mesh.links.role(node as usize) == Role::Bar);
        match (&link.form, &deck.structures[link.structure].member) {
            (Form::Contact { .. }, _) => link.cells().all(|cell| makeup[cell]),
            (Form::Seam { sheets }, Member::Interface(interface)) => {
                let is_walled = sheets.iter().any(|&own| there[own] && deck.structures[own].is_plate());
                let is_built = there[link.structure] && (sheets.is_empty() || sheets.iter().any(|&own| there[own]));
                link.cells().all(|cell| makeup[cell]) && (!is_built || interface.is_permeable.unwrap_or(!is_walled))
            }
            _ if !there[link.structure] => false,
            (_, Member::Geogrid(_)) => link.cells().any(|cell| makeup[cell]),
            (Form::Joint { plate: Some(plate), .. }, _) => there[*plate],
            (Form::Joint { .. } | Form::Bond { .. }, _) => is_grounded(),
            _ => true,
        }
    };
    makeup.links = mesh.links.list.iter().map(is_there).collect();
    if !mesh.links.are_absent() {
        let solid = domain.links(makeup).filter(|(_, link)| link.halves().is_some());
        solid.flat_map(|(_, link)| &link.nodes).for_each(|&node| present[node as usize] = true);
        mesh.exchange_flags(&mut present);
    }
    present
}

/// Refuses a structure that has nothing to hold on to in a stage. It is collective.
pub fn check(deck: &Deck, domain: &Domain, spec: &StageSpec, active: &Makeup, present: &[bool]) -> Result<()> {
    let (mesh, ranks, stage) = (&domain.mesh, domain.mesh.ranks(), &spec.name);
    for (index, structure) in deck.structures.iter().enumerate().filter(|own| active.structures[own.0]) {
        let mut links = domain.links(active).map(|own| own.1).filter(|link| link.structure == index);
        match &structure.member {
            Member::Anchor(_) => {
                let loose = links.flat_map(Link::weighted).find(|&node| !present[node as usize]);
                if let Some(place) = ranks.first(loose.map(|node| show_place(&mesh.points[node as usize][..mesh.dim])))
                {
                    let error = structure.error(format!("ends in the air in the stage `{stage}`, near {place}"));
                    return Err(error.remedy(
                        "add it after what it holds on to, and remove it before; `fixed = true` holds the end `to`",
                    ));
                }
            }
            Member::Bar(bar) => {
                let mut held =
                    ranks.concat(links.filter(|link| !link.weights.is_empty()).map(|link| link.copy).collect());
                held.sort_unstable();
                if let Some(copy) = (0..bar.row.ends.len()).find(|copy| held.binary_search(copy).is_err()) {
                    let from = show_place(&bar.row.ends[copy][0][..mesh.dim]);
                    let error = structure.error(format!("from {from} lies in no ground in the stage `{stage}`"));
                    return Err(error.remedy("add it after its ground, and remove it before"));
                }
            }
            Member::Interface(Interface { grip: InterfaceStrength::Share(share), .. }) if *share > 0.0 => {
                let yields = |link: &Link| link.cells().any(|cell| active.law(domain, cell).traits.yields);
                if ranks.any(links.clone().next().is_some()) && !ranks.any(links.any(yields)) {
                    let error =
                        structure.error("takes a share of the ground's strength, but the ground beside it is elastic");
                    return Err(error.remedy("give it `cohesion` and `friction`"));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Says what an author may have overlooked. It is collective.
pub fn warnings(deck: &Deck, domain: &Domain, groups: &Groups) -> Result<Vec<String>> {
    let (mesh, mut warnings) = (&domain.mesh, Vec::new());
    let flows = deck.stages.iter().any(|stage| matches!(stage.kind, Kind::Seepage | Kind::Consolidation));
    for (index, plate) in deck.structures.iter().enumerate().filter(|own| own.1.is_plate()) {
        let (name, facets) = (&plate.name.text, || mesh.links.list.iter().filter(move |link| link.structure == index));
        let is_on = |link: &Link| matches!(&link.form, Form::Contact { sheets, .. } if sheets.contains(&index));
        if flows
            && mesh.ranks().any(facets().any(|link| link.faces.len() == 2))
            && !mesh.ranks().any(mesh.links.list.iter().any(is_on))
        {
            warnings.push(format!("water flows through the plate `{name}`; an interface on it would close it"));
        }
        let ([low, high], extent) = (mesh.bounds(), mesh.extent());
        for (group, support) in deck.supports.iter().filter(|own| own.1.rotations == [false; 3]) {
            let canonical = groups.names.canonical(group)?;
            let mut sides = (0..mesh.dim).flat_map(|axis| [(axis, "min", low[axis]), (axis, "max", high[axis])]);
            let Some((axis, _, level)) =
                sides.find(|(axis, end, _)| canonical == format!("{}{end}", AXIS_NAMES[*axis]))
            else {
                continue;
            };
            let is_roller = [Hold::Normal, Hold::Axes([0, 1, 2].map(|own| own == axis))].contains(&support.hold);
            let ends_there = |link: &Link| {
                let count = link
                    .nodes
                    .iter()
                    .filter(|&&node| (mesh.points[node as usize][axis] - level).abs() <= 1e-9 * extent)
                    .count();
                0 < count && count < link.nodes.len()
            };
            if is_roller
                && !(domain.is_axisymmetric() && axis == 0)
                && axis != deck.up
                && mesh.ranks().any(facets().any(ends_there))
            {
                let turns = (0..3).filter(|&own| own != axis).map(|own| format!(", \"r{}\"", AXIS_NAMES[own]));
                let hold = if mesh.dim == 2 {
                    format!("\"{}r\"", AXIS_NAMES[axis])
                } else {
                    format!("[\"{}\"{}]", AXIS_NAMES[axis], turns.collect::<String>())
                };
                warnings.push(format!("the plate `{name}` turns freely where it meets `{}`; if that is a plane of symmetry, hold it by {hold}", group.text));
            }
        }
    }
    Ok(warnings)
}
