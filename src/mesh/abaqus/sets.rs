//! Resolves the labels and names in sets and surfaces.

use std::collections::BTreeMap;

use super::assembly::Assembly;
use super::scope::{Item, Kind, Scope, Set};
use crate::element::MAX_FACES;
use crate::error::{Error, Result};
use crate::mesh::limits::MAX_CONNECTIVITY;

/// A face is encoded as its cell times this, plus its number or one of the two marks below.
pub const SIDES: u32 = MAX_FACES as u32 + 2;
/// This mark stands for the cell itself, as for a shell.
pub const WHOLE: u32 = SIDES - 2;
/// This mark stands for whichever of the cell's faces are on the boundary.
pub const OUTER: u32 = SIDES - 1;
/// The most labels that all sets together may list or scan.
const MAX_WORK: usize = MAX_CONNECTIVITY / 4;

/// A set or surface whose members are indices into the assembly.
pub struct Resolved {
    pub name: String,
    pub members: Vec<u32>,
    pub is_internal: bool,
    /// The name without its instance, which also stands for the set of that name in every instance.
    pub plain: Option<String>,
    /// The reason why the set cannot be used, if there is one.
    pub fault: Option<Error>,
    /// Whether it is all the cells of an instance, and no set that the file writes.
    pub is_instance: bool,
}

#[derive(Default)]
pub struct Sets {
    /// The sets, by their full name in capitals and their kind.
    pub all: BTreeMap<(String, Kind), Resolved>,
    /// The cells of each material, by its name in capitals.
    pub sections: BTreeMap<String, Resolved>,
    work: usize,
}

impl Resolved {
    pub fn empty(name: &str) -> Self {
        Self {
            name: name.into(),
            members: Vec::new(),
            is_internal: false,
            plain: None,
            fault: None,
            is_instance: false,
        }
    }

    pub fn add(&mut self, members: std::result::Result<&[u32], &Error>) {
        match members {
            Ok(members) => self.members.extend(members),
            Err(error) => _ = self.fault.get_or_insert_with(|| error.clone()),
        }
    }

    pub fn members(&self) -> std::result::Result<&[u32], &Error> {
        self.fault.as_ref().map_or(Ok(&self.members), Err)
    }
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
                Resolved { members, is_instance: true, ..Resolved::empty(instance) },
            );
        }
        for set in scopes.iter().flat_map(|scope| &scope.sets) {
            let members = self.resolve(assembly, instance, set);
            // Of all that can be wrong with a set, only the limit on their size stops the reading.
            self.spend(0, set)?;
            let (name, plain) = (qualified(instance, &set.name), (!instance.is_empty()).then(|| set.name.clone()));
            let fresh = Resolved { is_internal: set.is_internal, plain, ..Resolved::empty(&name) };
            // A set that has the name of an instance takes it over.
            let key = (name.to_uppercase(), set.kind);
            if self.all.get(&key).is_some_and(|own| own.is_instance) {
                self.all.remove(&key);
            }
            self.all.entry(key).or_insert(fresh).add(members.as_deref());
        }
        for section in scopes.iter().flat_map(|scope| &scope.sections) {
            let members = self.resolve(assembly, instance, section);
            self.spend(0, section)?;
            let material = self.sections.entry(section.name.to_uppercase());
            material.or_insert_with(|| Resolved::empty(&section.name)).add(members.as_deref());
        }
        Ok(())
    }

    fn resolve(&mut self, assembly: &Assembly, instance: &str, set: &Set) -> Result<Vec<u32>> {
        let mut members = set.fault.clone().map_or(Ok(Vec::new()), Err)?;
        for (item, face) in &set.items {
            let kind = if face.is_some() { Kind::Elements } else { set.kind };
            let first = members.len();
            self.find(assembly, set, set.instance.as_deref().unwrap_or(instance), kind, item, &mut members)?;
            self.spend(1 + members.len() - first, set)?;
            let Some(face) = face else { continue };
            let cells = members.split_off(first);
            for &cell in &cells {
                match set.kind {
                    Kind::Faces => members.push(cell * SIDES + side(assembly, set, cell, face)?),
                    _ => members.extend(assembly.nodes(&assembly.cells[cell as usize])),
                }
            }
            self.spend((members.len() - first).saturating_sub(cells.len()), set)?;
        }
        Ok(members)
    }

    /// Counts `work` toward the limit on the size of all sets, since sets of sets can double at every line.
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
                    (Some(other), _) => found.extend(other.members().map_err(Error::clone)?),
                    (None, Some((instance, label))) => found.push(one(instance, label)?),
                    _ => return Err(unknown(format!("the {what} set `{}`", crate::text::excerpt(name)))),
                }
            }
        }
        Ok(())
    }
}

/// Returns the number or mark of the face that a surface names. Abaqus numbers the faces of a solid as we do, but from
/// 1. The edges of a shell are E1 and on; CalculiX calls them S3 and on, after the two sides.
fn side(assembly: &Assembly, set: &Set, cell: u32, face: &str) -> Result<u32> {
    // An element that was left out has no faces to give.
    let Some(shape) = assembly.cells[cell as usize].shape else { return Ok(WHOLE) };
    let (faces, is_solid) = (shape.faces().len() as u32, shape.dim() == assembly.dim);
    let (letters, number) = face.split_at(face.find(|c: char| c.is_ascii_digit()).unwrap_or(face.len()));
    match (letters, number.parse::<u32>().ok()) {
        _ if face.is_empty() => Ok(OUTER),
        _ if ["SPOS", "SNEG", "SP", "SN"].contains(&face) => Ok(WHOLE),
        ("S", Some(1 | 2)) if !is_solid => Ok(WHOLE),
        ("S", Some(3..=6)) if shape.dim() == 1 => Ok(WHOLE),
        ("S", Some(number)) if !is_solid && (3..faces + 3).contains(&number) => Ok(number - 3),
        ("S" | "E" | "END", Some(number)) if (1..=faces).contains(&number) => Ok(number - 1),
        _ => Err(set.at.error(format!(
            "the surface `{}` names a face `{}` that its element does not have",
            set.name,
            crate::text::excerpt(face)
        ))),
    }
}
