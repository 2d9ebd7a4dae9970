//! A deck's checks: their validation, and their comparison with a run's results.

use serde_json::Value;

use super::print::row;
use crate::deck::Check;
use crate::error::Result;
use crate::model::Model;
use crate::output::summary::{blank_stage, is_sound, number, paths};
use crate::text::show;

/// Refuses a check of a value that the summary will not have.
pub fn validate(model: &Model) -> Result<()> {
    for Check { stage, value, .. } in &model.deck.checks {
        let known = paths(&blank_stage(model, *stage));
        if !known.contains(&value.text) {
            return Err(value
                .place
                .error(format!("the summary of the stage has no number `{}`", value.text))
                .suggest(&value.text, &known));
        }
    }
    Ok(())
}

/// Compares a stage's summary with a check. Returns the expected and computed values, the error and the verdict.
pub fn compare(check: &Check, stage: &Value) -> Vec<String> {
    let [low, high] = check.range;
    let expected = match check.expect {
        Some(expect) if expect != 0.0 && (expect - low - (high - expect)).abs() <= 1e-9 * expect.abs() => {
            format!("{} ± {}%", show(expect), show(100.0 * (high - expect) / expect.abs()))
        }
        _ => format!("{} to {}", show(low), show(high)),
    };
    let computed = number(stage, &check.value.text);
    let error = match (computed, check.expect) {
        (Some(computed), Some(expect)) if expect != 0.0 => {
            format!("{:+.4}%", 100.0 * (computed - expect) / expect.abs())
        }
        (Some(computed), _) => show(computed - computed.clamp(low, high)),
        _ => String::new(),
    };
    let verdict = if !is_sound(stage, &check.value.text) {
        format!("FAIL ({})", stage["status"].as_str().unwrap_or("not reached"))
    } else if computed.is_some_and(|computed| (low..=high).contains(&computed)) {
        "pass".into()
    } else {
        "FAIL".into()
    };
    row![expected, computed.map_or("none".into(), show), error, verdict]
}
