//! The model in words: its materials, units, water and flow rules.

use super::rounded;
use crate::deck::{Case, Deck, Hold, InitialStress, MaterialSpec, Name, Quantity, Support};
use crate::material::{Flow, Material};
use crate::model::{Model, Stage};
use crate::tensor::components;
use crate::text::{show, show_point};

/// Lists every parameter of a material that is in effect, defaults included.
pub fn material(model: &Model, index: usize) -> String {
    let parameters =
        model.deck.materials[index].parameters().into_iter().map(|(key, value)| format!("{key} = {value}"));
    let law = &model.domain.materials[index];
    parameters.chain([format!("datum = {}", law.setting.datum + 0.0)]).collect::<Vec<_>>().join(", ") + &derived(law)
}

/// Lists the parameters of a material that a design case changes, with their design values.
pub fn design_strength(case: &Case, material: &MaterialSpec) -> String {
    let law = case.law(&material.law, material);
    let changed = law.law.keys.iter().zip(law.parameters.iter().zip(material.law.parameters.iter()));
    let listed =
        changed.filter(|(_, (design, written))| design != written).map(|(key, _)| match law.number(key.name) {
            Some(value) => format!("{} = {}", key.name, show(value)),
            None => format!("{} is divided as cohesion is", key.name),
        });
    let whole = (law.divisor != 1.0).then(|| format!("its shear strength is divided by {}", show(law.divisor)));
    Some(listed.chain(whole).collect::<Vec<_>>().join(", ")).filter(|own| !own.is_empty()).unwrap_or("unchanged".into())
}

/// Lists the constants that a law has derived, to follow its parameters.
pub fn derived(law: &Material) -> String {
    let constants: Vec<String> =
        law.derived().into_iter().map(|(name, value)| format!("{name} = {}", rounded(value, 5))).collect();
    if constants.is_empty() { String::new() } else { format!("; these give {}", constants.join(", ")) }
}

/// Says what holds the ground and what its numbers are in, where the reader cannot see that in the deck or the results.
pub fn conventions(deck: &Deck) -> impl Iterator<Item = String> {
    let describe = |(name, support): &(Name, Support)| match support.hold {
        Hold::Axes(held) if held.iter().filter(|&&held| held).count() > 1 => format!("`{}` is fixed", name.text),
        _ => format!("`{}` is on rollers", name.text),
    };
    let supports = deck.has_usual_supports.then(|| {
        format!(
            "supports: the usual ones, since the deck gives none: {}",
            deck.supports.iter().map(describe).collect::<Vec<_>>().join("; ")
        )
    });
    units(deck).map(|own| format!("units: {own}")).into_iter().chain(supports)
}

/// Names the units that the deck gives, if it gives any.
fn units(deck: &Deck) -> Option<String> {
    let named = [
        ("length", Quantity::Length),
        ("force", Quantity::Force),
        ("stress", Quantity::Stress),
        ("unit weight", Quantity::UnitWeight),
    ];
    let units: Vec<_> =
        named.into_iter().filter_map(|(name, own)| Some(format!("{name} in {}", deck.unit(own)?))).collect();
    (!units.is_empty()).then(|| units.join(", "))
}

/// Describes the water and the stress that the first stage starts from.
pub fn ground(model: &Model) -> String {
    let water = model.deck.water.as_ref().map_or("none".into(), |water| {
        let table = water.table.as_ref().map_or("none".into(), ToString::to_string);
        let modulus = water.bulk_modulus.map_or(String::new(), |own| format!(", bulk_modulus = {own}"));
        format!("unit_weight = {}, table = {table}{modulus}", water.unit_weight)
    });
    let stress = match model.deck.initial.stress {
        InitialStress::None => "none".into(),
        InitialStress::K0 => "k0".into(),
        InitialStress::Uniform(stress) => show_point(&stress[..components(model.domain.dim())]),
    };
    format!("water: {water}; initial stress: {stress}")
}

/// Describes what the stage's flow rule means for the materials, unless it is a load stage that takes them as written.
pub fn flow(model: &Model, stage: &Stage) -> Option<String> {
    if !stage.spec.seeks_collapse() && stage.spec.flow == Flow::NonAssociated {
        return None;
    }
    let affected = model.deck.materials.iter().filter(|own| own.law.traits.is_non_associated && stage.spec.rules(own));
    let list = |with_shares: bool| {
        let describe = |material: &MaterialSpec| {
            let share = if stage.spec.flow_of(material) == Flow::Davis { material.law.traits.davis_share } else { 1.0 };
            let keeps = if with_shares { format!(" keeps {:.1}%", 100.0 * share) } else { String::new() };
            format!("`{}`{keeps}", material.name.text)
        };
        affected.clone().map(describe).collect::<Vec<_>>().join(", ")
    };
    Some(match stage.spec.flow {
        _ if affected.clone().count() == 0 && !model.deck.materials.iter().all(|own| stage.spec.rules(own)) => {
            return None;
        }
        _ if affected.clone().count() == 0 => {
            "flow: dilation equals friction in every material, so all flow rules give this result".into()
        }
        Flow::Davis => format!(
            "flow: Davis B, usually on the safe side. \
             Dilation below friction is paid for in cohesion and tan(friction): before any reduction, {}",
            list(true)
        ),
        Flow::Associated => format!(
            "flow: associated. Dilation is raised to friction in {}, so the result is on the high side",
            list(false)
        ),
        Flow::NonAssociated => format!(
            "flow: non-associated. Dilation stays below friction in {}; the result is not unique, \
             and depends on the mesh and the steps",
            list(false)
        ),
    })
}
