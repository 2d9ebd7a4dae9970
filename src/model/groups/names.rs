//! Which group a name in the deck stands for.

use std::collections::{BTreeMap, HashSet};

use crate::deck::{Deck, Member, Name};
use crate::error::{Error, Result};
use crate::mesh::{BadGroup, Group, Mesh, SAVE_ALL};
use crate::tensor::{AXIS_NAMES, Vec3};

pub enum Selection<'a> {
    /// One name may stand for groups of several dimensions, or for none that could be read.
    Mesh(Vec<&'a Group>),
    Box([Vec3; 2]),
    /// The outer faces within a box.
    Outer([Vec3; 2]),
    All,
    /// The heads of a bolt or a pile, by its place in the deck.
    Heads(usize),
}

/// The deck's boxes, the mesh's groups, the deck's bars and the built-in ones. The first of equal names wins.
fn known<'a>(deck: &Deck, mesh: &'a Mesh) -> Vec<(String, Selection<'a>)> {
    let mut known: Vec<_> =
        deck.boxes.iter().map(|(name, corners)| (name.text.clone(), Selection::Box(*corners))).collect();
    let mut by_name = BTreeMap::<(bool, String), Vec<&Group>>::new();
    for group in &mesh.groups {
        let keys =
            [group.name.clone().map(|name| (false, name)), group.number.map(|number| (true, number.to_string()))];
        keys.into_iter().flatten().for_each(|key| by_name.entry(key).or_default().push(group));
    }
    mesh.bad_groups.iter().for_each(|bad| _ = by_name.entry((false, bad.name.clone())).or_default());
    known.extend(by_name.into_iter().map(|((_, name), groups)| (name, Selection::Mesh(groups))));
    let bars = deck.structures.iter().enumerate().filter(|own| matches!(own.1.member, Member::Bar(_)));
    known.extend(bars.map(|(index, bar)| (bar.name.text.clone(), Selection::Heads(index))));
    let whole = mesh.bounds();
    known.extend([("all".into(), Selection::All), ("boundary".into(), Selection::Outer(whole))]);
    for axis in 0..mesh.dim {
        for (end, suffix) in ["min", "max"].iter().enumerate() {
            let mut plane = whole;
            plane[1 - end][axis] = whole[end][axis];
            known.push((format!("{}{suffix}", AXIS_NAMES[axis]), Selection::Outer(plane)));
        }
    }
    known
}

/// Adds the sections whose names are not taken in any letter case.
fn add_sections<'a>(mesh: &'a Mesh, known: &mut Vec<(String, Selection<'a>)>) {
    let taken: HashSet<String> = known.iter().map(|(name, _)| name.to_lowercase()).collect();
    let free = mesh.sections.iter().filter(|section| !taken.contains(&section.label().to_lowercase()));
    known.extend(free.map(|section| (section.label(), Selection::Mesh(vec![section]))));
}

/// Every name that a deck may use for a group.
pub struct Names<'a> {
    mesh: &'a Mesh,
    known: Vec<(String, Selection<'a>)>,
    /// Where the names of sections start in `known`.
    first_section: usize,
}

impl<'a> Names<'a> {
    pub fn new(deck: &Deck, mesh: &'a Mesh) -> Self {
        let mut known = known(deck, mesh);
        let first_section = known.len();
        add_sections(mesh, &mut known);
        Self { mesh, known, first_section }
    }

    fn names(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        self.known.iter().map(|(name, _)| name.as_str()).filter(|name| seen.insert(*name)).collect()
    }

    /// The group's own spelling, which differs from `name` at most in letter case.
    pub fn canonical(&self, name: &Name) -> Result<&str> {
        let (names, wanted) = (self.names(), name.text.to_lowercase());
        let alike: Vec<&str> = names.iter().copied().filter(|known| known.to_lowercase() == wanted).collect();
        // The mesh's own `XMIN` hides the built-in `xmin`, however the deck spells it.
        let built_in = |known: &&str| matches!(self.selection(known), Selection::All | Selection::Outer(_));
        let own: Vec<&str> = alike.iter().copied().filter(|known| !built_in(known)).collect();
        match (own.iter().find(|&&known| known == name.text), &own[..], &alike[..]) {
            (Some(exact), ..) => Ok(exact),
            (None, [only], _) | (None, [], [only]) => Ok(only),
            _ => {
                let mut error = name.place.error(format!("unknown group `{}`", name.text)).suggest(&name.text, &names);
                if let Some(remedy) = error.remedy.as_mut().filter(|_| self.mesh.has_lost_groups) {
                    *remedy += &format!(". No element of the mesh is in a group. {SAVE_ALL}");
                }
                Err(error)
            }
        }
    }

    /// Whether `name` is that of a group other than a section.
    pub fn has_beside_sections(&self, name: &Name) -> bool {
        self.canonical(name).is_ok_and(|own| self.known[..self.first_section].iter().any(|(known, _)| known == own))
    }

    fn selection(&self, canonical: &str) -> &Selection<'a> {
        &self.known.iter().find(|(known, _)| known == canonical).expect("the name is known").1
    }

    /// The group, for a use of its faces or nodes.
    pub(super) fn find(&self, name: &Name) -> Result<&Selection<'a>> {
        self.find_for(name, false)
    }

    /// A set of elements and a set of nodes may share a name, and only one of them be broken.
    pub(super) fn find_for(&self, name: &Name, wants_cells: bool) -> Result<&Selection<'a>> {
        let canonical = self.canonical(name)?;
        let selection = self.selection(canonical);
        let Selection::Mesh(groups) = selection else { return Ok(selection) };
        if self.mesh.has_lost_groups {
            return Err(name.place.error(format!("the group `{}` is empty, as all are", name.text)).remedy(SAVE_ALL));
        }
        let is_meant = |bad: &&BadGroup| bad.name == canonical && (bad.is_of_cells == wants_cells || groups.is_empty());
        self.mesh.bad_groups.iter().find(is_meant).map_or(Ok(selection), |bad| {
            let error = name.place.error(format!("the group `{}` cannot be used: {}", name.text, bad.error));
            Err(Error { remedy: bad.error.remedy.clone(), ..error })
        })
    }

    pub(super) fn lacks(&self, name: &Name, what: &str) -> Error {
        let remedy = match self.find(name) {
            Ok(Selection::Box(_)) => "a box takes only what lies wholly inside it: enlarge it".into(),
            _ => format!("the groups are: {}; `slipline mesh` shows what each holds", self.names().join(", ")),
        };
        name.place.error(format!("the group `{}` has no {what}", name.text)).remedy(remedy)
    }
}
