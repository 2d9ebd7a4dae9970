//! The deck: what the user wrote, typed and checked as far as is possible without the mesh.

mod field;
mod ground;
mod material;
mod mesh;
mod node;
mod settings;
mod stage;

use std::io::Read;
use std::path::Path;

use field::{Field, Table};
pub use ground::{Initial, InitialStress, Water, WaterTable};
pub use material::MaterialSpec;
pub use mesh::{MeshSource, MeshSpec};
pub use node::Name;
use node::Node;
pub use settings::{Check, Fields, Linear, Method, Preconditioner, Solver, Spmv};
pub use stage::{FLOWS, Hold, KINDS, Kind, Load, Motion, StageSpec};

use crate::error::{Error, Place, Result};
use crate::tensor::Vec3;
use crate::text;

/// The JSON Schema, for editors.
pub const SCHEMA: &str = include_str!("schema.json");

const FORMAT: usize = 1;
const MAX_BYTES: u64 = 16 << 20;
const MAX_STAGES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Analysis {
    PlaneStrain,
    Axisymmetric,
    Solid,
}

pub const ANALYSES: [(&str, Analysis); 3] =
    [("plane-strain", Analysis::PlaneStrain), ("axisymmetric", Analysis::Axisymmetric), ("3d", Analysis::Solid)];

impl Analysis {
    pub fn dim(self) -> usize {
        if self == Self::Solid { 3 } else { 2 }
    }
}

/// The word that a deck uses for `value`.
pub fn word<T: PartialEq>(choices: &[(&'static str, T)], value: T) -> &'static str {
    choices.iter().find(|choice| choice.1 == value).expect("every choice has a word").0
}

/// Evenly spaced probes.
#[derive(Clone, Debug)]
pub struct LineSpec {
    pub name: Name,
    pub ends: [Vec3; 2],
    pub points: usize,
}

#[derive(Clone, Debug)]
pub struct Deck {
    /// The file's name without its extension.
    pub name: String,
    pub title: String,
    pub analysis: Analysis,
    pub analysis_place: Place,
    /// The vertical axis.
    pub up: usize,
    pub mesh: MeshSpec,
    /// Groups by position: the lowest and highest corner.
    pub boxes: Vec<(Name, [Vec3; 2])>,
    pub materials: Vec<MaterialSpec>,
    pub supports: Vec<(Name, Hold)>,
    pub water: Option<Water>,
    pub initial: Initial,
    pub stages: Vec<StageSpec>,
    pub probes: Vec<(Name, Vec3)>,
    pub lines: Vec<LineSpec>,
    pub solver: Solver,
    pub fields: Fields,
    pub checks: Vec<Check>,
    /// The deck with every `--set` applied.
    pub resolved: toml::Value,
}

const KEYS: [&str; 17] = [
    "format", "title", "analysis", "up", "mesh", "groups", "material", "supports", "water", "drainage", "initial",
    "stage", "probes", "lines", "solver", "output", "check",
];

impl Deck {
    pub fn read(path: &Path, settings: &[String]) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(
            |cause| {
                Error::input(format!("cannot read the deck {}: {cause}", path.display()))
                    .remedy("give the path of a .toml file")
            },
        )?;
        if bytes.len() as u64 > MAX_BYTES || bytes.starts_with(b"$MeshFormat") {
            return Err(Error::input(format!(
                "{} is not a deck: it is a mesh, or over the limit of 16 MiB",
                path.display()
            ))
            .remedy("give the .toml file that names the mesh"));
        }
        Self::parse(path, text::decode(&bytes), settings)
    }

    /// Whether two decks from one folder ask for the same mesh.
    pub fn has_mesh_of(&self, other: &Self) -> bool {
        (self.analysis, self.up, entry(&self.resolved, "mesh"))
            == (other.analysis, other.up, entry(&other.resolved, "mesh"))
    }

    /// `path` names the deck in messages, and its folder is where relative paths start.
    pub fn parse(path: &Path, text: String, settings: &[String]) -> Result<Self> {
        Error::refuse_nulls(path.display(), &text)?;
        let mut root = Node::parse(&path.display().to_string(), text)?;
        settings.iter().try_for_each(|setting| root.set(setting))?;
        let root = Field { path: String::new(), node: &root };
        check_format(&root)?;
        let table = root.table(&KEYS)?;
        table.forbid(&["drainage"], "is reserved: every analysis is drained")?;
        let analysis = table.need("analysis")?.choice(&ANALYSES)?;
        let dim = analysis.dim();
        let axes = [("x", 0), ("y", 1), ("z", 2)];
        let vertical = if analysis == Analysis::Axisymmetric { &axes[1..2] } else { &axes[..dim] };
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let water = table.read("water", Water::read)?;
        let stages = read_stages(&table, analysis, water.is_some())?;
        let checks = table.get("check").map(Field::items).unwrap_or_default();
        table.need("material")?;
        Ok(Self {
            title: table.read("title", Field::text)?.unwrap_or(&name).into(),
            name,
            analysis,
            analysis_place: table.need("analysis")?.place().clone(),
            up: table.read("up", |up| up.choice(vertical))?.unwrap_or(dim - 1),
            mesh: MeshSpec::read(table.need("mesh")?, dim, path.parent().unwrap_or(Path::new("")))?,
            boxes: table.each("groups", |name, group| Ok((name, read_box(group, dim)?)))?,
            materials: table.each("material", MaterialSpec::read)?,
            supports: table.each("supports", |name, hold| Ok((name, Hold::read(hold, dim)?)))?,
            water,
            initial: table.read("initial", |initial| Initial::read(initial, dim))?.unwrap_or_default(),
            probes: table.each("probes", |name, at| Ok((name, at.vector(dim)?)))?,
            lines: table.each("lines", |name, line| read_line(name, line, dim))?,
            solver: table.read("solver", Solver::read)?.unwrap_or_default(),
            fields: table.read("output", Fields::read)?.unwrap_or_default(),
            checks: checks.iter().map(|check| Check::read(check, &stages)).collect::<Result<_>>()?,
            stages,
            resolved: root.node.to_toml(),
        })
    }
}

/// An entry of a resolved deck, whose keys are in the user's letter case.
pub fn entry<'a>(deck: &'a toml::Value, key: &str) -> Option<&'a toml::Value> {
    deck.as_table()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

/// Comes first, so that a newer deck is refused for its format and not for its keys.
fn check_format(root: &Field) -> Result<()> {
    match root.entries()?.iter().find(|(name, _)| name.text.eq_ignore_ascii_case("format")) {
        Some((_, format)) if format.count(1..=usize::MAX)? > FORMAT => Err(format
            .error(format!("is newer than {FORMAT}, the one that this Slipline reads"))
            .remedy("upgrade Slipline")),
        _ => Ok(()),
    }
}

fn read_stages(table: &Table, analysis: Analysis, wet: bool) -> Result<Vec<StageSpec>> {
    let list = table.need("stage").map_err(|error| error.remedy("add a [[stage]]; an empty one applies gravity"))?;
    let fields = list.items();
    if !(1..=MAX_STAGES).contains(&fields.len()) {
        return Err(list.error(format!("must have from 1 to {MAX_STAGES} entries")));
    }
    let mut names = std::collections::HashSet::new();
    let read = |(index, field): (usize, &Field)| {
        let stage = StageSpec::read(field, index + 1, analysis, wet)?;
        if !names.insert(stage.name.clone()) {
            return Err(field.error(format!("has the name `{}` of an earlier stage", stage.name)).remedy("rename one"));
        }
        Ok(stage)
    };
    fields.iter().enumerate().map(read).collect()
}

fn read_box(group: &Field, dim: usize) -> Result<[Vec3; 2]> {
    let corners = group.table(&["box"])?.need("box")?.list_of(2, "opposite corners")?;
    Ok(crate::tensor::bounds([corners[0].vector(dim)?, corners[1].vector(dim)?]))
}

fn read_line(name: Name, line: &Field, dim: usize) -> Result<LineSpec> {
    let table = line.table(&["from", "to", "points"])?;
    let ends = [table.need("from")?.vector(dim)?, table.need("to")?.vector(dim)?];
    Ok(LineSpec { name, ends, points: table.read("points", |points| points.count(2..=10_000))?.unwrap_or(101) })
}

#[cfg(test)]
mod tests;
