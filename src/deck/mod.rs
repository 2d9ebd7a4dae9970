//! The deck: what the user wrote, typed and checked as far as is possible without the mesh.
//!
//! Each table is a type that derives `Deserialize` and `JsonSchema`, with [`DeckKeys`] at the top. A key is one field,
//! whose doc comment, range and default go into the schema; the reader enforces that range. Where keys depend on each
//! other, a type named `...Keys` holds them as written, and is then checked and turned into what the solver uses.
//!
//! The reader also heeds two keywords of its own in the schema: `x-only-3d` makes a key unknown in a plane model, and
//! `x-if-missing` is the remedy for leaving a required key out. Serde's `flatten` and `untagged` lose the places of
//! values, so a value with several forms uses `by_hand!` in their stead.

mod analysis;
mod bar;
mod boundary;
mod design;
mod drawing;
mod field;
mod ground;
mod law;
mod material;
mod mesh;
mod node;
mod parameters;
mod positions;
mod reader;
mod schema;
mod settings;
mod stage;
mod stage_keys;
mod structure;
mod terrain;
mod units;
mod values;
mod water;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use analysis::AXES;
pub use analysis::{ANALYSES, Analysis};
pub use bar::{Anchor, Bar, Head, Row};
use bar::{AnchorKeys, BoltKeys, PileKeys};
pub use boundary::{Hold, Load, Motion, Support};
use design::CaseKeys;
pub use design::{Apply, Case, FACTORS_KEY};
pub use drawing::Ends;
use drawing::RegionKeys;
use field::Field;
pub use ground::{Initial, InitialStress};
use material::MaterialKeys;
pub use material::{MaterialSpec, exact};
use mesh::MeshKeys;
pub use mesh::{MeshSource, MeshSpec};
pub use node::Name;
use node::Node;
use parameters::Parameters;
pub use positions::LineSpec;
use positions::{GroupKeys, LineKeys};
use schema::{Rules, one_of};
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
pub use settings::{Check, Fields, Linear, Method, Preconditioner, Solver, Spmv};
use settings::{CheckKeys, OutputKeys};
pub use stage::{FLOWS, KINDS, Kind, StageSpec};
use stage_keys::StageKeys;
use structure::{GeogridKeys, InterfaceKeys, PlateKeys};
pub use structure::{Interface, InterfaceStrength, Member, Side, Structure};
pub use units::{Quantity, Units};
pub use values::word;
use values::{Named, Placed, Vector};
pub use water::{Drainage, RegionWater, Water, WaterTable};
use water::{Misplaced, WaterKeys};

use crate::error::{Error, Location, Result};
use crate::tensor::Vec3;
use crate::text;

/// The JSON Schema, for editors and for the reader.
pub static SCHEMA: LazyLock<Schema> = LazyLock::new(schema::derive::<DeckKeys>);

const FORMAT: usize = 1;
const MAX_BYTES: u64 = 16 << 20;
const MAX_STAGES: usize = 10_000;

/// A model for Slipline. Units are any consistent set, angles are degrees, and tension is positive.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Slipline deck")]
struct DeckKeys {
    /// The version of the deck format.
    #[serde(rename = "format")]
    #[schemars(range(min = 1, max = FORMAT))]
    _format: Option<usize>,
    /// Heads the report. By default it is the file's name.
    title: Option<String>,
    /// The kind of model. In an axisymmetric one, x is the radius.
    analysis: Placed<Analysis>,
    /// The vertical axis: y in 2D and z in 3D by default.
    #[schemars(with = "Option<String>", extend("enum" = one_of(&AXES)))]
    up: Option<Field>,
    /// Labels for the results. Nothing is converted.
    #[serde(default)]
    units: Units,
    /// Named numbers. Any number in the deck may be an expression in these, in quotes.
    #[serde(rename = "parameters")]
    #[schemars(with = "Option<Named<f64>>")]
    _parameters: Option<Field>,
    /// Where the mesh comes from, unless regions are drawn, and what is done to it.
    #[schemars(with = "Option<MeshKeys>")]
    mesh: Option<Field>,
    /// Ground that is drawn, by name. A later region is cut out of the earlier ones.
    #[serde(default)]
    region: Named<Placed<RegionKeys>>,
    /// Groups by position.
    #[serde(default)]
    groups: Named<Placed<GroupKeys>>,
    /// The materials, by name.
    material: Named<MaterialKeys>,
    /// Walls, linings and rafts, by name.
    #[serde(default)]
    plate: Named<Placed<PlateKeys>>,
    /// Sheets that only pull, by name.
    #[serde(default)]
    geogrid: Named<GeogridKeys>,
    /// Anchors and props, by name.
    #[serde(default)]
    anchor: Named<Placed<AnchorKeys>>,
    /// Bars that are bonded along their length, by name.
    #[serde(default)]
    bolt: Named<Placed<BoltKeys>>,
    /// Piles, by name.
    #[serde(default)]
    pile: Named<Placed<PileKeys>>,
    /// Lines or faces that slip and open, by name.
    #[serde(default)]
    interface: Named<InterfaceKeys>,
    /// What each group holds. Without this, drawn or surveyed ground has its base fixed and its sides on rollers.
    supports: Option<Named<Support>>,
    /// The ground water before the first stage.
    water: Option<WaterKeys>,
    #[serde(rename = "drainage")]
    #[schemars(skip)]
    _drainage: Option<Misplaced>,
    /// The ground before the first stage.
    #[serde(default)]
    initial: Initial,
    /// The stages, in order.
    #[schemars(length(min = 1, max = MAX_STAGES))]
    #[schemars(extend("x-if-missing" = "add a [[stage]]; an empty one applies gravity"))]
    stage: Vec<Placed<StageKeys>>,
    /// Design cases, by name. Each is run beside the characteristic one.
    #[serde(default)]
    design: Named<CaseKeys>,
    /// Points that are read at every step.
    #[serde(default)]
    probes: Named<Vector>,
    /// Lines of evenly spaced points that are read at the end of each stage.
    #[serde(default)]
    lines: Named<LineKeys>,
    /// The defaults suit every model; the other choices are for comparison.
    #[serde(default)]
    solver: Solver,
    /// What a run writes.
    #[serde(default)]
    output: OutputKeys,
    /// What `slipline verify` expects of the results.
    #[serde(default)]
    check: Vec<Placed<CheckKeys>>,
}

/// What a deck was made from.
#[derive(Debug)]
pub struct Input {
    pub path: PathBuf,
    pub text: String,
    pub settings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Deck {
    pub input: Arc<Input>,
    /// The file's name without its extension.
    pub name: String,
    pub title: String,
    pub analysis: Analysis,
    pub analysis_place: Location,
    /// The vertical axis.
    pub up: usize,
    pub units: Units,
    pub mesh: MeshSpec,
    /// Groups by position: the lowest and highest corner.
    pub boxes: Vec<(Name, [Vec3; 2])>,
    pub materials: Vec<MaterialSpec>,
    pub structures: Vec<Structure>,
    pub supports: Vec<(Name, Support)>,
    /// Whether the model is to fill `supports` with the usual ones.
    pub has_usual_supports: bool,
    pub water: Option<Water>,
    pub initial: Initial,
    pub stages: Vec<StageSpec>,
    pub probes: Vec<(Name, Vec3)>,
    pub lines: Vec<LineSpec>,
    pub solver: Solver,
    pub fields: Fields,
    pub checks: Vec<Check>,
    /// The design cases that are run beside it, and the one that it is, if it is not the characteristic one.
    pub cases: Vec<Arc<Case>>,
    pub case: Option<Arc<Case>>,
    /// The deck with every `--set` applied.
    pub resolved: toml::Value,
}

impl Deck {
    pub fn read(path: &Path, settings: &[String]) -> Result<Self> {
        Self::parse(path, Self::text_of(path)?, settings)
    }

    /// Reads only the materials of a deck, as those of a solid. It need have nothing else.
    pub fn read_materials(path: &Path, settings: &[String]) -> Result<Vec<MaterialSpec>> {
        let (root, ..) = Self::root_of(path, Self::text_of(path)?, settings)?;
        let keys: Named<MaterialKeys> = root.table(&root.rules.keys())?.need("material")?.read()?;
        keys.0.into_iter().map(|keys| MaterialSpec::new(keys, (Analysis::Solid, 2), None)).collect()
    }

    fn text_of(path: &Path) -> Result<String> {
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
        Ok(text::decode(&bytes))
    }

    pub fn seeks_collapse(&self) -> bool {
        self.stages.iter().any(StageSpec::seeks_collapse)
    }

    pub fn changes_material(&self) -> bool {
        self.stages.iter().any(|stage| !stage.materials.is_empty())
    }

    pub fn has_undrained_ground(&self) -> bool {
        self.materials.iter().any(MaterialSpec::is_undrained)
    }

    /// Says whether water may flow, or any ground is undrained. No stage that is added in a resumed run can change that.
    pub fn has_moving_water(&self) -> bool {
        self.has_undrained_ground() || self.materials.iter().any(|material| material.permeability.is_some())
    }

    /// Whether two decks from one folder ask for the same mesh.
    pub fn has_mesh_of(&self, other: &Self) -> bool {
        let is_same = |key| entry(&self.resolved, key) == entry(&other.resolved, key);
        // A drawing depends on much of its deck, and is quickly meshed again.
        let is_drawn = [self, other].iter().any(|deck| matches!(deck.mesh.source, MeshSource::Drawing(_)));
        (self.analysis, self.up, self.mesh.accuracy) == (other.analysis, other.up, other.mesh.accuracy)
            && !is_drawn
            && self.structures.len() + other.structures.len() == 0
            && self.has_undrained_ground() == other.has_undrained_ground()
            && is_same("mesh")
            && is_same("parameters")
    }

    /// Returns the name of the deck at `path`, which its output folder takes.
    pub fn name_of(path: &Path) -> String {
        path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `path` names the deck in messages, and its folder is where relative paths start.
    pub fn parse(path: &Path, text: String, settings: &[String]) -> Result<Self> {
        let (root, resolved, parameters) = Self::root_of(path, text.clone(), settings)?;
        let input = Input { path: path.into(), text, settings: settings.into() };
        let deck = Self::new(root.read()?, &root, input.into(), resolved)?;
        deck.cases.iter().try_for_each(|case| case.impose(&deck).map(drop))?;
        parameters.check_settings().map(|()| deck)
    }

    /// Returns the deck with more `settings`. Its file is not read again, since that may have changed.
    pub fn with(&self, settings: &[String]) -> Result<Self> {
        Self::parse(&self.input.path, self.input.text.clone(), &[&self.input.settings, settings].concat())
    }

    /// Returns the tree of a deck with its `settings`, the same as TOML, and its parameters.
    fn root_of(path: &Path, text: String, settings: &[String]) -> Result<(Field, toml::Value, Rc<Parameters>)> {
        Error::refuse_nulls(path.display(), &text)?;
        let mut root = Node::parse(&path.display().to_string(), text)?;
        settings.iter().try_for_each(|setting| root.set(setting))?;
        let resolved = root.to_toml();
        // The dimension gives every vector its length. A bad `analysis` is refused before any vector is read.
        let analysis = entry(&resolved, "analysis").and_then(toml::Value::as_str).unwrap_or_default();
        let dim = if analysis.eq_ignore_ascii_case(word(&ANALYSES, Analysis::Solid)) { 3 } else { 2 };
        let root = Field::root(Rc::new(root), dim, Rules::of(&SCHEMA));
        check_format(&root)?;
        let parameters =
            Rc::new(root.get("parameters")?.as_ref().map(Parameters::new).transpose()?.unwrap_or_default());
        Ok((root.with(parameters.clone()), resolved, parameters))
    }

    fn new(keys: DeckKeys, root: &Field, input: Arc<Input>, resolved: toml::Value) -> Result<Self> {
        let (name, folder) = (Self::name_of(&input.path), input.path.parent().unwrap_or(Path::new("")));
        let (analysis, groups) = (keys.analysis.value, keys.groups.0);
        let mesh: Placed<MeshKeys> = keys.mesh.unwrap_or_else(|| root.empty_table("mesh")).read()?;
        let structures: Vec<Structure> = (keys.plate.0.into_iter().map(Structure::plate))
            .chain(keys.geogrid.0.into_iter().map(Structure::geogrid))
            .chain(keys.bolt.0.into_iter().map(|keys| Structure::bolt(keys, analysis)))
            .chain(keys.pile.0.into_iter().map(|keys| Structure::pile(keys, analysis)))
            .chain(keys.anchor.0.into_iter().map(|keys| Structure::anchor(keys, analysis)))
            .chain(keys.interface.0.into_iter().map(Structure::interface))
            .collect::<Result<_>>()?;
        Structure::check_names(&structures)?;
        let (mut stages, mut initial) = (StageSpec::all(keys.stage, analysis, keys.water.is_some())?, keys.initial);
        let take_structures = |names: &mut Vec<Name>| {
            names.extract_if(.., |name| structures.iter().any(|own| own.is_named(name))).collect()
        };
        initial.unbuilt = take_structures(&mut initial.inactive);
        for stage in &mut stages {
            (stage.dismantle, stage.build) = (take_structures(&mut stage.remove), take_structures(&mut stage.add));
        }
        let up = analysis.vertical(keys.up)?;
        let water = keys.water.map(Water::from);
        let material = |keys| MaterialSpec::new(keys, (analysis, up), water.as_ref());
        let materials: Vec<_> = keys.material.0.into_iter().map(material).collect::<Result<_>>()?;
        let plan = drawing::Plan {
            regions: &keys.region.0,
            groups: &groups,
            materials: &materials,
            structures: &structures,
            stages: &stages,
        };
        let drawing = plan.drawing(folder, mesh.value.extrude.as_ref(), up)?;
        if let (Some(extrude), Some(_)) = (&mesh.value.extrude, &keys.supports) {
            Placed::forbid(&extrude.value.ends, "is for the usual supports, but the deck has [supports] of its own")?;
        }
        let mesh = MeshSpec::new(mesh, folder, drawing, stages.iter().any(StageSpec::seeks_collapse))?;
        if matches!(mesh.source, MeshSource::Terrain(_)) && up != 2 {
            return Err(mesh
                .place
                .error("a terrain has z as its height, so no other axis can be `up`")
                .remedy("remove `up`"));
        }
        let has_weight = materials.iter().any(|own| own.unit_weight + own.unit_weight_saturated > 0.0)
            || matches!(initial.stress, InitialStress::Uniform(_));
        Ok(Self {
            cases: Case::all(keys.design, &stages, has_weight)?,
            case: None,
            title: keys.title.unwrap_or_else(|| name.clone()),
            name,
            analysis,
            analysis_place: keys.analysis.field.place().clone(),
            up,
            units: keys.units,
            has_usual_supports: keys.supports.is_none() && mesh.source.is_meshed_here(),
            mesh,
            boxes: groups.iter().filter_map(|(name, group)| Some((name.clone(), group.bounds()?))).collect(),
            materials,
            structures,
            supports: keys.supports.unwrap_or_default().0,
            water,
            initial,
            probes: keys.probes.map(|point| point.0),
            lines: keys.lines.0.into_iter().map(LineSpec::from).collect(),
            solver: keys.solver,
            fields: keys.output.fields,
            checks: keys.check.into_iter().map(|check| Check::new(check, &stages)).collect::<Result<_>>()?,
            stages,
            resolved,
            input,
        })
    }
}

/// An entry of a resolved deck, whose keys are in the user's letter case.
pub fn entry<'a>(deck: &'a toml::Value, key: &str) -> Option<&'a toml::Value> {
    deck.as_table()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

/// Comes first, so that a newer deck is refused for its format and not for its keys.
fn check_format(root: &Field) -> Result<()> {
    match root.get("format")? {
        Some(format) if format.count(1..=usize::MAX)? > FORMAT => Err(format
            .error(format!("is newer than {FORMAT}, the one that this Slipline reads"))
            .remedy("upgrade Slipline")),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests;
