//! `[design.NAME]`: partial factors on strength and on actions, and the deck that they make.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

use super::boundary::{Load, Motion};
use super::field::Field;
use super::ground::InitialStress;
use super::node::Name;
use super::reader::by_hand;
use super::schema::one_of;
use super::stage::StageSpec;
use super::structure::Member;
use super::values::{Named, Placed};
use super::{Deck, MaterialSpec};
use crate::error::{Error, Location, Result};
use crate::material::{Material, StrengthFactors};
use crate::text::show;

const MAX_CASES: usize = 20;
const LONGEST_NAME: usize = 60;
const HIGHEST_FACTOR: f64 = 10.0;
/// The key under which a case's resolved deck has its factors.
pub const FACTORS_KEY: &str = "design case";

/// The values that EN 1997-1:2004 recommends in its Annex A, for unfavourable actions.
#[derive(Clone, Copy)]
struct Preset {
    strength: StrengthFactors,
    permanent: f64,
    variable: f64,
    /// The factor on the weight of the ground, if it is not that of other permanent actions.
    weight: Option<f64>,
}

const M1: StrengthFactors = StrengthFactors { cohesion: 1.0, friction: 1.0, undrained: 1.0 };
const M2: StrengthFactors = StrengthFactors { cohesion: 1.25, friction: 1.25, undrained: 1.4 };
const UNFACTORED: Preset = Preset { strength: M1, permanent: 1.0, variable: 1.0, weight: None };
const PRESETS: [(&str, Preset); 3] = [
    ("EC7-DA1-1", Preset { strength: M1, permanent: 1.35, variable: 1.5, weight: None }),
    ("EC7-DA1-2", Preset { strength: M2, permanent: 1.0, variable: 1.3, weight: None }),
    ("EC7-DA3", Preset { strength: M2, permanent: 1.35, variable: 1.5, weight: Some(1.0) }),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Apply {
    #[default]
    FromStart,
    AtEachStage,
}

/// A design case. A factor that is written takes the place of the preset's, and without a preset the rest are 1.
#[derive(Deserialize, JsonSchema)]
pub struct CaseKeys {
    /// The recommended factors of a design approach of Eurocode 7.
    #[schemars(with = "Option<String>", extend("enum" = one_of(&PRESETS)))]
    preset: Option<Field>,
    /// Divides effective cohesion.
    #[schemars(range(min = 1, max = HIGHEST_FACTOR))]
    cohesion: Option<f64>,
    /// Divides the tangent of friction.
    #[schemars(range(min = 1, max = HIGHEST_FACTOR))]
    friction: Option<f64>,
    /// Divides undrained strength.
    #[schemars(range(min = 1, max = HIGHEST_FACTOR))]
    undrained: Option<f64>,
    /// Multiplies the loads that are not variable, and weight unless that has a factor of its own.
    #[schemars(range(max = HIGHEST_FACTOR), extend("exclusiveMinimum" = 0))]
    permanent: Option<f64>,
    /// Multiplies the weight of ground and water.
    #[schemars(range(max = HIGHEST_FACTOR), extend("exclusiveMinimum" = 0))]
    weight: Option<f64>,
    /// The loaded groups that are variable actions; or a table of each one's factor; or one factor on every load.
    variable: Option<Placed<Variable>>,
    /// Whether every stage has the factors, or each is solved without them and then checked with them.
    #[serde(default)]
    apply: Apply,
}

enum Variable {
    All(f64),
    Listed(Vec<Name>),
    Each(Vec<(Name, f64)>),
}

impl Variable {
    fn read(field: &Field) -> Result<Self> {
        let factor = |field: &Field| field.within(0.0..=HIGHEST_FACTOR);
        if field.is_table() {
            let each = field.entries()?.into_iter().map(|(name, own)| Ok((name, factor(&own)?)));
            each.collect::<Result<_>>().map(Self::Each)
        } else if field.is_list() || (field.text().is_ok() && field.number().is_err()) {
            field.items().iter().map(Field::name).collect::<Result<_>>().map(Self::Listed)
        } else {
            factor(field).map(Self::All)
        }
    }
}

by_hand!(Variable, Variable::read, |generator| {
    let factor = json_schema!({ "type": "number", "minimum": 0, "maximum": HIGHEST_FACTOR });
    let names = json_schema!({ "type": "array", "items": generator.subschema_for::<Name>() });
    json_schema!({ "anyOf": [factor, names, { "type": "object", "additionalProperties": factor }] })
});

#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    place: Location,
    preset: Option<&'static str>,
    pub strength: StrengthFactors,
    permanent: f64,
    weight: f64,
    /// The factor of each variable action, and that of a load on any other group.
    variable: Vec<(Name, f64)>,
    other_loads: f64,
    pub apply: Apply,
    /// Whether it repeats another with favourable weight.
    is_twin: bool,
}

fn is_alike(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

/// Returns the groups that any stage loads, each once.
fn loaded_groups(stages: &[StageSpec]) -> Vec<&str> {
    let groups: BTreeSet<&str> = stages.iter().flat_map(|own| &own.loads).map(|own| own.0.text.as_str()).collect();
    groups.into_iter().collect()
}

impl Case {
    /// Reads every case. One whose weight could help it to carry its loads is followed by a twin with unfactored weight.
    pub(super) fn all(keys: Named<CaseKeys>, stages: &[StageSpec], has_weight: bool) -> Result<Vec<Arc<Self>>> {
        let (loaded, mut motions) =
            (loaded_groups(stages), stages.iter().flat_map(|own| &own.displacements).flat_map(|own| &own.1));
        let is_pushed = motions.any(|own| matches!(own, Motion::By(by) if *by != 0.0));
        let mut cases: Vec<Arc<Self>> = Vec::new();
        for (number, (name, keys)) in keys.0.into_iter().enumerate() {
            if number == MAX_CASES {
                return Err(name
                    .place
                    .error(format!("there are over {MAX_CASES} design cases"))
                    .remedy("split the deck"));
            }
            let is_given = keys.weight.is_some();
            let case = Self::new(name, keys, &loaded)?;
            let may_help = has_weight && (is_pushed || !loaded.is_empty()) && case.weight > 1.0 && !is_given;
            let twin = may_help.then(|| Self {
                name: format!("{}-favourable", case.name),
                weight: 1.0,
                is_twin: true,
                ..case.clone()
            });
            for case in [case].into_iter().chain(twin) {
                if cases.iter().any(|own| is_alike(&own.name, &case.name)) {
                    let message = format!("two design cases would have the folder design-{}", case.name);
                    return Err(case.place.error(message).remedy("rename one"));
                }
                cases.push(case.into());
            }
        }
        Ok(cases)
    }

    fn new(Name { text: name, place }: Name, keys: CaseKeys, loaded: &[&str]) -> Result<Self> {
        let is_plain = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
        if !(1..=LONGEST_NAME).contains(&name.chars().count()) || !name.chars().all(is_plain) {
            return Err(place
                .error("the name of a design case is part of that of its folder")
                .remedy(format!("use up to {LONGEST_NAME} letters, digits, spaces, points, - and _")));
        }
        if is_alike(&name, "characteristic") {
            return Err(place
                .error("`characteristic` is the name of the run with no factors")
                .remedy("choose another"));
        }
        let choose = |field: Field| {
            let remedy = format!(
                "the presets are {}; for any other approach, write its factors",
                PRESETS.map(|own| own.0).join(", ")
            );
            field.choice(&PRESETS.map(|own| (own.0, own))).map_err(|error| error.remedy(remedy))
        };
        let chosen = keys.preset.map(choose).transpose()?;
        let preset = chosen.map_or(UNFACTORED, |own| own.1);
        let permanent = keys.permanent.unwrap_or(preset.permanent);
        let (variable, other_loads) = match keys.variable {
            None => (Vec::new(), permanent),
            Some(Placed { value: Variable::All(_), field }) if loaded.iter().any(|group| field.is(group)) => {
                let text = field.text()?;
                let remedy = format!("write [\"{text}\"] for the group, or \"({text})\" for a factor on every load");
                return Err(field.error("is the name of a loaded group, and a number too").remedy(remedy));
            }
            Some(Placed { value: Variable::All(factor), .. }) => (Vec::new(), factor),
            Some(Placed { value: Variable::Each(each), .. }) => (each, permanent),
            Some(Placed { value: Variable::Listed(names), field }) if chosen.is_none() && !names.is_empty() => {
                let remedy = format!("choose a `preset`, or write variable = {{ {} = 1.5 }}", names[0].text);
                return Err(field.error("names groups, but gives them no factor").remedy(remedy));
            }
            Some(Placed { value: Variable::Listed(names), .. }) => {
                (names.into_iter().map(|name| (name, preset.variable)).collect(), permanent)
            }
        };
        if let Some((stray, _)) = variable.iter().find(|own| !loaded.iter().any(|name| is_alike(name, &own.0.text))) {
            let error =
                stray.place.error(format!("no stage loads `{}`, so it cannot be a variable action", stray.text));
            return Err(error.suggest(&stray.text, loaded).or_remedy("remove `variable`"));
        }
        let strength = StrengthFactors {
            cohesion: keys.cohesion.unwrap_or(preset.strength.cohesion),
            friction: keys.friction.unwrap_or(preset.strength.friction),
            undrained: keys.undrained.unwrap_or(preset.strength.undrained),
        };
        let weight = keys.weight.or(preset.weight).unwrap_or(permanent);
        let (preset, apply) = (chosen.map(|own| own.0), keys.apply);
        let case =
            Self { name, place, preset, strength, permanent, weight, variable, other_loads, apply, is_twin: false };
        if strength == M1 && [permanent, weight, other_loads] == [1.0; 3] && case.variable.is_empty() {
            let error = case.place.error(format!("the design case `{}` factors nothing", case.name));
            return Err(error.remedy("give it a `preset`, such as \"EC7-DA1-2\", or factors of its own"));
        }
        if apply == Apply::AtEachStage && weight != 1.0 {
            let error = case
                .place
                .error(format!("the design case `{}` would change the ground's weight in an instant", case.name));
            return Err(error.remedy("remove `apply`, or write weight = 1"));
        }
        Ok(case)
    }

    /// Warns of factors that may miss their aim.
    pub fn warnings(&self, deck: &Deck) -> Vec<String> {
        let (name, StrengthFactors { cohesion, friction, undrained }) = (&self.name, self.strength);
        let spared = deck.materials.iter().filter(|own| own.reduce && own.law.is_frictionless());
        let spared = spared.filter(|_| undrained < cohesion.max(friction)).map(|own| {
            format!("the cohesion of `{}` is an undrained strength, so in the design case `{name}` its factor is `undrained`, which is {}", own.name.text, show(undrained))
        });
        let loaded = loaded_groups(&deck.stages);
        let unnamed = loaded.iter().filter(|group| !self.variable.iter().any(|own| is_alike(&own.0.text, group)));
        let unnamed: Vec<String> = unnamed.map(|group| format!("`{group}`")).collect();
        let helps = (self.other_loads > 1.0 && !unnamed.is_empty() && loaded.len() > 1 && !self.is_twin).then(|| {
            format!(
                "the design case `{name}` multiplies the loads on {} by {}; if one helps, as the ground beside a footing does, \
                 give each its own factor, as in variable = {{ embedment = 1 }}",
                unnamed.join(", "),
                show(self.other_loads)
            )
        });
        let heavy = deck.structures.iter().find(|own| match &own.member {
            Member::Plate(plate) => plate.weight > 0.0,
            Member::Bar(bar) => bar.weight > 0.0,
            _ => false,
        });
        let is_tried = deck.cases.iter().any(|own| own.permanent <= 1.0 && own.strength == self.strength);
        let holds_down = heavy.filter(|_| self.permanent > 1.0 && !self.is_twin && !is_tried).map(|own| {
            format!(
                "the design case `{name}` multiplies the weight of structures such as `{}` by {}; if it helps, as against \
                 uplift or sliding, add the same case with permanent = 1, and give each load its factor under `variable`",
                own.name.text,
                show(self.permanent)
            )
        });
        let is_clay =
            |own: &&MaterialSpec| own.reduce && own.is_undrained() && own.law.number("critical_slope").is_some();
        let clays = deck.materials.iter().filter(is_clay).filter(|_| undrained > 1.0 && self.apply == Apply::FromStart);
        let clays = clays.map(|own| {
            format!(
                "the design case `{name}` divides M of `{}` by {}, but a flatter ellipse through the same initial stress is \
                 longer, so its undrained strength falls by less; compare the two with `slipline lab`, and raise `undrained`",
                own.name.text,
                show(undrained)
            )
        });
        spared.chain(clays).chain(helps).chain(holds_down).collect()
    }

    /// Returns the design value of a load on a group.
    pub fn load(&self, group: &Name, load: Load) -> Load {
        let variable = self.variable.iter().find(|own| is_alike(&own.0.text, &group.text));
        load.times(variable.map_or(self.other_loads, |own| own.1))
    }

    /// Returns a law at its design strength, unless it is one that keeps its strength.
    pub fn law(&self, law: &Material, material: &MaterialSpec) -> Material {
        if material.reduce { law.factored(self.strength, material.is_undrained()) } else { law.clone() }
    }

    /// Returns what divides the strength that interfaces, bolts and piles have of their own.
    pub fn bond_factor(&self, deck: &Deck) -> f64 {
        let is_undrained = |own: &MaterialSpec| own.is_undrained() || own.law.is_frictionless();
        let undrained = if deck.materials.iter().any(is_undrained) { self.strength.undrained } else { 1.0 };
        self.strength.cohesion.max(self.strength.friction).max(undrained)
    }

    /// Lists every factor.
    pub fn describe(&self) -> String {
        let StrengthFactors { cohesion, friction, undrained } = self.strength;
        let others = if self.variable.is_empty() { "loads" } else { "other loads" };
        let divided = [("cohesion", cohesion), ("tan(friction)", friction), ("undrained strength", undrained)];
        let variable = self.variable.iter().map(|(name, factor)| (format!("loads on `{}`", name.text), *factor));
        let own = (self.permanent != self.weight).then(|| ("weight of structures".into(), self.permanent));
        let multiplied = variable.chain([(others.into(), self.other_loads), ("weight".into(), self.weight)]);
        let parts = (divided.into_iter().map(|(name, factor)| format!("{name} / {}", show(factor))))
            .chain(multiplied.chain(own).map(|(name, factor)| format!("{name} × {}", show(factor))));
        let when = if self.apply == Apply::FromStart { "from the start" } else { "at each stage" };
        let preset = self.preset.map_or(String::new(), |own| format!("{own}, "));
        format!("{preset}{when}: {}", parts.collect::<Vec<_>>().join(", "))
    }

    /// Says of an error that it arose in this case.
    pub fn blame(&self, error: Error) -> Error {
        Error { message: format!("in the design case `{}`, {}", self.name, error.message), ..error }
    }

    /// Turns the characteristic deck into this case's.
    pub fn impose(self: &Arc<Self>, deck: &Deck) -> Result<Deck> {
        let mut deck = Deck { cases: Vec::new(), case: Some(self.clone()), checks: Vec::new(), ..deck.clone() };
        deck.resolved.as_table_mut().expect("a deck is a table").insert(FACTORS_KEY.into(), self.describe().into());
        for material in &deck.materials {
            let law = self.law(&material.law, material);
            if let Some(complaint) = law.law.check(&law.parameters).filter(|own| own.remedy.is_some()) {
                let path = [material.name.text.as_str()].into_iter().chain(complaint.key).collect::<Vec<_>>().join(".");
                let error = material.name.place.error(format!("`material.{path}` {}", complaint.text));
                return Err(self.blame(error.remedy(complaint.remedy.unwrap_or_default())));
            }
        }
        for structure in &mut deck.structures {
            match &mut structure.member {
                Member::Plate(plate) => plate.weight *= self.permanent,
                Member::Bar(bar) => bar.weight *= self.permanent,
                _ => {}
            }
        }
        match self.apply {
            Apply::FromStart => self.factor_from_start(&mut deck),
            Apply::AtEachStage => deck.stages = deck.stages.into_iter().flat_map(|own| self.with_check(own)).collect(),
        }
        Ok(deck)
    }

    fn factor_from_start(&self, deck: &mut Deck) {
        for material in &mut deck.materials {
            *material = material.factored(self.law(&material.law, material), self.weight);
        }
        deck.water.iter_mut().for_each(|water| water.unit_weight *= self.weight);
        if let InitialStress::Uniform(stress) = &mut deck.initial.stress {
            *stress = stress.map(|part| part * self.weight);
        }
        // A prestress grows with the weight that it holds back, or else an anchor's force would hardly be factored.
        for (name, force) in deck.stages.iter_mut().flat_map(|stage| &mut stage.prestress) {
            let capacities =
                deck.structures.iter().filter(|own| own.is_named(name)).filter_map(|own| match &own.member {
                    Member::Anchor(anchor) => Some(anchor.capacity),
                    _ => None,
                });
            *force = capacities.fold(self.weight * force.abs(), f64::min).copysign(*force);
        }
        for (group, load) in deck.stages.iter_mut().flat_map(|stage| &mut stage.loads) {
            *load = self.load(group, *load);
        }
    }

    /// Gives a search for collapse the factors, and follows any other stage with one that has them.
    fn with_check(self: &Arc<Self>, stage: StageSpec) -> Vec<StageSpec> {
        match stage.seeks_collapse() {
            true => vec![StageSpec { factors: Some(self.clone()), ..stage }],
            // Ground that has only relaxed is not yet meant to carry its whole change.
            false if stage.relax.is_some() => vec![stage],
            false => {
                let check =
                    StageSpec { factors: Some(self.clone()), ..stage.sequel(format!("{}, factored", stage.name)) };
                vec![stage, check]
            }
        }
    }
}
