//! Which changes to a deck a checkpoint cannot go on under.

use crate::deck::{FACTORS_KEY, entry};

/// A resumed deck must keep these, and the stages that were begun.
const SETTLED: [&str; 12] = [
    "analysis",
    "up",
    "units",
    "parameters",
    "region",
    "material",
    "supports",
    "water",
    "initial",
    "probes",
    "lines",
    FACTORS_KEY,
];
const STRUCTURES: [&str; 6] = ["plate", "geogrid", "anchor", "bolt", "pile", "interface"];

/// Says whether `name` stands anywhere in `value` where a group could, in any letter case.
fn mentions(value: &toml::Value, name: &str) -> bool {
    let is_name = |text: &str| text.to_lowercase() == name.to_lowercase();
    match value {
        toml::Value::String(text) => is_name(text),
        toml::Value::Array(items) => items.iter().any(|item| mentions(item, name)),
        toml::Value::Table(table) => table.iter().any(|(key, inner)| {
            // A stage's own name is no group, and a number is one only in a list of regions.
            let lists_regions =
                ["regions", "inactive", "remove", "add", "drains", "seepage_face"].contains(&&*key.to_lowercase());
            let is_number = |item: &toml::Value| {
                item.as_integer()
                    .map(|number| number as f64)
                    .or(item.as_float())
                    .is_some_and(|number| is_name(&number.to_string()))
            };
            is_name(key)
                || (!key.eq_ignore_ascii_case("name") && mentions(inner, name))
                || (lists_regions && inner.as_array().map_or(is_number(inner), |items| items.iter().any(is_number)))
        }),
        _ => false,
    }
}

/// Returns the first key that has changed and that the steps of the `begun` stages depend on.
pub fn first_change(old: &toml::Value, new: &toml::Value, begun: usize) -> Option<String> {
    fn stage(deck: &toml::Value, index: usize) -> Option<&toml::Value> {
        entry(deck, "stage")
            .and_then(|stages| if stages.is_array() { stages.get(index) } else { (index == 0).then_some(stages) })
    }
    // Tables compare in any order, but results list materials, structures and probes in the order of the deck.
    let order =
        |deck, key| entry(deck, key).and_then(toml::Value::as_table).map(|table| table.keys().collect::<Vec<_>>());
    let is_reordered = |key| {
        (["material", "probes", "lines"].contains(&key) || STRUCTURES.contains(&key))
            && order(old, key) != order(new, key)
    };
    let mut groups = entry(old, "groups").and_then(toml::Value::as_table).into_iter().flatten();
    (SETTLED
        .iter()
        .chain(&STRUCTURES)
        .find(|key| entry(old, key) != entry(new, key) || is_reordered(key))
        .map(|key| key.to_string()))
    .or_else(|| {
        groups
            .find(|(name, group)| entry(new, "groups").and_then(|groups| groups.get(name)) != Some(group))
            .map(|(name, _)| format!("groups.{name}"))
    })
    .or_else(|| {
        // A new group hides the mesh's or the built-in one of its name.
        let users = ["material", "supports", "initial"].into_iter().chain(STRUCTURES).filter_map(|key| entry(old, key));
        let users: Vec<_> = users.chain((0..begun).filter_map(|index| stage(old, index))).collect();
        let is_new = |name: &&String| entry(old, "groups").and_then(|groups| groups.get(name)).is_none();
        let mut added = entry(new, "groups").and_then(toml::Value::as_table)?.keys().filter(is_new);
        added.find(|name| users.iter().any(|user| mentions(user, name))).map(|name| format!("groups.{name}"))
    })
    .or_else(|| {
        (0..begun).find(|&index| stage(old, index) != stage(new, index)).map(|index| format!("stage.{}", index + 1))
    })
}
