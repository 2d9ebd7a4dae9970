//! Resolves the labels and names in sets and surfaces.

use std::collections::BTreeMap;

use super::Assembly;
use super::parse::{Item, Kind, Scope, Set};
use crate::element::MAX_FACES;
use crate::error::Result;
use crate::mesh::MAX_CONNECTIVITY;

/// A face is its cell times this, plus its number, or one of the two marks below.
pub const SIDES: u32 = MAX_FACES as u32 + 2;
/// The cell itself, as for a shell.
pub const WHOLE: u32 = SIDES - 2;
/// Whichever of the cell's faces are on the boundary.
pub const OUTER: u32 = SIDES - 1;
/// The most labels that all sets together may list or scan.
const MAX_WORK: usize = MAX_CONNECTIVITY / 4;

pub struct Resolved {
    pub name: String,
    pub members: Vec<u32>,
    pub is_internal: bool,
    /// The name without its instance, which also stands for the set of that name in every instance.
    pub plain: Option<String>,
}

#[derive(Default)]
pub struct Sets {
    /// By the full name in capitals.
    pub all: BTreeMap<(String, Kind), Resolved>,
    work: usize,
}

fn qualified(instance: &str, name: &str) -> String {
    if instance.is_empty() { name.into() } else { format!("{instance}.{name}") }
}

impl Sets {
    /// Adds the sets of an instance that has just been placed, and one of all its cells.
    pub fn add_instance(&mut self, assembly: &Assembly, instance: &str, scopes: &[&Scope]) -> Result<()> {
        if !instance.is_empty() {
            let members = assembly.labels[&instance.to_uppercase()].cells.values().copied().collect();
            self.all.insert(
                (instance.to_uppercase(), Kind::Elements),
                Resolved { name: instance.into(), members, is_internal: false, plain: None },
            );
        }
        for set in scopes.iter().flat_map(|scope| &scope.sets) {
            let mut members = Vec::new();
            for (item, face) in &set.items {
                let kind = if face.is_some() { Kind::Elements } else { set.kind };
                let first = members.len();
                self.find(assembly, set, set.instance.as_deref().unwrap_or(instance), kind, item, &mut members)?;
                if let Some(face) = face {
                    for cell in members.split_off(first) {
                        match set.kind {
                            Kind::Faces => members.push(cell * SIDES + side(assembly, set, cell, face)?),
                            _ => members.extend(assembly.nodes(&assembly.cells[cell as usize])),
                        }
                    }
                }
                self.spend(1 + members.len() - first, set)?;
            }
            let (name, plain) = (qualified(instance, &set.name), (!instance.is_empty()).then(|| set.name.clone()));
            let fresh = Resolved { name: name.clone(), members: Vec::new(), is_internal: set.is_internal, plain };
            self.all.entry((name.to_uppercase(), set.kind)).or_insert(fresh).members.extend(members);
        }
        Ok(())
    }

    /// Sets of sets can double at every line, so their size is counted as it grows.
    fn spend(&mut self, work: usize, set: &Set) -> Result<()> {
        self.work += work;
        if self.work > MAX_WORK {
            return Err(set
                .at
                .error(format!("the sets list more than {MAX_WORK} members in all"))
                .remedy("export only the sets that the deck needs"));
        }
        Ok(())
    }

    fn find(
        &mut self,
        assembly: &Assembly,
        set: &Set,
        instance: &str,
        kind: Kind,
        item: &Item,
        found: &mut Vec<u32>,
    ) -> Result<()> {
        let what = if kind == Kind::Nodes { "node" } else { "element" };
        let unknown = |thing: String| set.at.error(format!("`{}` lists {thing}, which is not defined", set.name));
        let labels = |instance: &str| {
            let labels = assembly
                .labels
                .get(&instance.to_uppercase())
                .ok_or_else(|| unknown(format!("the instance `{instance}`")));
            labels.map(|labels| if kind == Kind::Nodes { &labels.nodes } else { &labels.cells })
        };
        let one = |instance: &str, label: u64| {
            labels(instance)?.get(&label).copied().ok_or_else(|| unknown(format!("{what} {label}")))
        };
        match item {
            Item::Label(label) => found.push(one(instance, *label)?),
            // A range may span gaps, and far more labels than there are.
            &Item::Range([first, last, step]) => {
                let labels = labels(instance)?;
                self.spend(((last - first) / step).min(labels.len() as u64) as usize, set)?;
                if (last - first) / step < labels.len() as u64 {
                    found.extend((first..=last).step_by(step as usize).filter_map(|label| labels.get(&label)));
                } else {
                    found.extend(
                        labels
                            .iter()
                            .filter(|(label, _)| (first..=last).contains(label) && (*label - first) % step == 0)
                            .map(|(_, index)| index),
                    );
                }
            }
            Item::Name(name) => {
                let named = [qualified(instance, name), name.clone()]
                    .into_iter()
                    .find_map(|name| self.all.get(&(name.to_uppercase(), kind)));
                match (named, name.rsplit_once('.').and_then(|(instance, label)| Some((instance, label.parse().ok()?))))
                {
                    (Some(other), _) => found.extend(&other.members),
                    (None, Some((instance, label))) => found.push(one(instance, label)?),
                    _ => return Err(unknown(format!("the {what} set `{}`", crate::text::excerpt(name)))),
                }
            }
        }
        Ok(())
    }
}

/// Abaqus numbers faces as we do, from 1.
fn side(assembly: &Assembly, set: &Set, cell: u32, face: &str) -> Result<u32> {
    let faces = assembly.cells[cell as usize].shape.map_or(0, |shape| shape.faces().len() as u32);
    match (face, face.strip_prefix(['S', 'E']).and_then(|number| number.parse::<u32>().ok())) {
        ("", _) => Ok(OUTER),
        ("SPOS" | "SNEG", _) => Ok(WHOLE),
        (_, Some(number)) if (1..=faces).contains(&number) => Ok(number - 1),
        _ => Err(set.at.error(format!(
            "the surface `{}` names a face `{}` that its element does not have",
            set.name,
            crate::text::excerpt(face)
        ))),
    }
}
