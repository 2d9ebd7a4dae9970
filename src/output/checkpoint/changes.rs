//! Which changes to a deck a checkpoint cannot go on under.

use crate::deck::entry;

/// A resumed deck must keep these, and the stages that were begun.
const SETTLED: [&str; 8] = ["analysis", "up", "material", "supports", "water", "initial", "probes", "lines"];

/// Returns the first key that has changed and that the steps of the `begun` stages depend on.
pub fn first_change(old: &toml::Value, new: &toml::Value, begun: usize) -> Option<String> {
    fn stage(deck: &toml::Value, index: usize) -> Option<&toml::Value> {
        entry(deck, "stage")
            .and_then(|stages| if stages.is_array() { stages.get(index) } else { (index == 0).then_some(stages) })
    }
    // Tables compare in any order, but results list materials and probes in the order of the deck.
    let order =
        |deck, key| entry(deck, key).and_then(toml::Value::as_table).map(|table| table.keys().collect::<Vec<_>>());
    let is_reordered = |key| ["material", "probes", "lines"].contains(&key) && order(old, key) != order(new, key);
    let mut groups = entry(old, "groups").and_then(toml::Value::as_table).into_iter().flatten();
    (SETTLED.iter().find(|key| entry(old, key) != entry(new, key) || is_reordered(key)).map(|key| key.to_string()))
        .or_else(|| {
            groups
                .find(|(name, group)| entry(new, "groups").and_then(|groups| groups.get(name)) != Some(group))
                .map(|(name, _)| format!("groups.{name}"))
        })
        .or_else(|| {
            (0..begun).find(|&index| stage(old, index) != stage(new, index)).map(|index| format!("stage.{}", index + 1))
        })
}
