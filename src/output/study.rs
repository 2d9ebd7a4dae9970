//! What a set of samples shows: `samples.csv`, `sample.json`, and the same in words.

use serde_json::{Value, json};

use super::tables::{as_number, as_text, line};
use super::wording::rounded;
use crate::deck::Deck;
use crate::study::{Distribution, Reliability, moments, rank_correlation};
use crate::text::show;

const FORMAT: u32 = 1;
/// No more kinds of warning than these are passed on from the runs.
const MAX_WARNINGS: usize = 8;

/// The limits of the value that is judged. A sample that collapses under its loads fails whatever they are.
#[derive(Clone, Copy)]
pub struct Failure {
    pub below: Option<f64>,
    pub above: Option<f64>,
    /// Whether the value is a collapse factor, which a run lacks if its ground is too strong to collapse.
    pub is_factor: bool,
}

pub struct Run {
    /// Its number, counted from 1.
    pub number: usize,
    pub inputs: Vec<f64>,
    /// The status in the run's summary, or "refused" if the deck could not take its inputs.
    pub status: String,
    /// The recorded results, of which the first is judged.
    pub values: Vec<Option<f64>>,
    pub note: String,
    /// Whether a search for collapse that is not the one judged found a factor below 1.
    pub is_overloaded: bool,
    /// Whether the solve that gives the judged value was completed.
    pub is_sound: bool,
    pub warnings: Vec<String>,
}

pub struct Study {
    /// The number of samples that were asked for. The `runs` are those that have ended.
    pub count: usize,
    pub seed: u64,
    pub inputs: Vec<(String, Distribution)>,
    pub correlations: Vec<([usize; 2], f64)>,
    pub headings: Vec<String>,
    pub criterion: Failure,
    /// What is said of the mesh, if its error is not known.
    pub doubt: Option<&'static str>,
    pub runs: Vec<Run>,
}

impl Study {
    pub fn is_whole(&self) -> bool {
        self.runs.len() == self.count
    }

    /// Says whether a sample fails, if that is known.
    pub fn fails(&self, run: &Run) -> Option<bool> {
        let Failure { below, above, is_factor } = self.criterion;
        let is_beyond = |value: f64| below.is_some_and(|own| value < own) || above.is_some_and(|own| value > own);
        match (run.status.as_str(), run.values[0]) {
            (status, _) if status == "collapsed" || run.is_overloaded => Some(true),
            (_, Some(value)) if is_beyond(value) => Some(true),
            ("completed", Some(_)) => Some(false),
            ("completed", None) if is_factor && run.is_sound => Some(is_beyond(f64::INFINITY)),
            _ => None,
        }
    }

    fn counted(&self, verdict: Option<bool>) -> usize {
        self.runs.iter().filter(|run| self.fails(run) == verdict).count()
    }

    pub fn unknown(&self) -> usize {
        self.counted(None)
    }

    /// Returns the judged value of each run that has one.
    pub fn values(&self) -> Vec<f64> {
        self.runs.iter().filter_map(|run| run.values[0]).collect()
    }

    /// Returns one input of the same runs.
    pub fn input_values(&self, input: usize) -> Vec<f64> {
        self.runs.iter().filter(|run| run.values[0].is_some()).map(|run| run.inputs[input]).collect()
    }

    pub fn influence(&self, input: usize) -> Option<f64> {
        rank_correlation(&self.input_values(input), &self.values())
    }

    /// Returns the probability of failure once every sample is solved. A part of a hypercube says too little.
    fn reliability(&self) -> Option<Reliability> {
        self.is_whole().then(|| Reliability::new(self.count, self.counted(Some(true)), self.unknown()))
    }

    pub fn describe_failure(&self) -> String {
        let limits = [("below", self.criterion.below), ("above", self.criterion.above)];
        let limits: Vec<_> =
            limits.iter().filter_map(|(side, own)| Some(format!("{side} {}", show((*own)?)))).collect();
        match limits.is_empty() {
            true => "a sample fails only if it collapses".into(),
            false => format!("a sample fails if it collapses, or if {} is {}", self.headings[0], limits.join(" or ")),
        }
    }

    /// Returns the probability of failure, and what qualifies it.
    pub fn verdict(&self) -> [String; 2] {
        let Some(found) = self.reliability() else {
            return [format!("not finished: {} of {} samples are solved", self.runs.len(), self.count), String::new()];
        };
        let [probability, low, high] =
            [found.probability, found.interval[0], found.interval[1]].map(|own| rounded(own, 3));
        let index = found.index().map(|own| format!("{own:.2}"));
        if found.is_bound {
            let index = index.map_or(String::new(), |own| format!("; reliability index above {own}"));
            [format!("probability of failure below {high}"), format!("that is the top of its 95% interval{index}")]
        } else {
            let index = index.map_or(String::new(), |own| format!("; reliability index {own}"));
            [format!("probability of failure {probability}"), format!("its 95% interval is {low} to {high}{index}")]
        }
    }

    /// Gives the probability of failure, and then the details, a line for each.
    pub fn findings(&self) -> Vec<String> {
        let [lead, rest] = self.verdict();
        if self.reliability().is_none() {
            return vec![lead];
        }
        let verdict = format!("{lead}; {rest}");
        let failures =
            format!("{} of {} samples fail; {}", self.counted(Some(true)), self.count, self.describe_failure());
        let (values, heading) = (self.values(), &self.headings[0]);
        let which = if values.len() < self.count {
            format!(", over the {} samples that have one", values.len())
        } else {
            String::new()
        };
        let spread = match moments(&values) {
            [Some(mean), Some(deviation)] => {
                format!("{heading}: mean {}, deviation {}{which}", rounded(mean, 4), rounded(deviation, 3))
            }
            _ => format!("{heading}: too few samples have a value"),
        };
        let influence = |(input, (key, _)): (usize, &(String, _))| {
            Some(format!("influence of {key}: {:.2}", self.influence(input)?))
        };
        [verdict, failures, spread].into_iter().chain(self.inputs.iter().enumerate().filter_map(influence)).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let unknown = self.runs.iter().find(|run| self.fails(run).is_none()).map(|first| {
            format!(
                "{} of {} samples have no verdict, and count as failures in the probability; the first is sample {} ({}): {}",
                self.unknown(),
                self.count,
                first.number,
                first.status,
                first.note
            )
        });
        let values = self.values();
        let is_opposed = |limit: &f64| !values.is_empty() && values.iter().all(|own| own * limit < 0.0);
        let opposed = self.criterion.below.into_iter().chain(self.criterion.above).find(is_opposed).map(|limit| {
            format!(
                "every value has the opposite sign to the limit {}; a settlement and a compression are negative, so \
                 limit those as in --fails-below -0.025",
                show(limit)
            )
        });
        // Warnings that differ only in their numbers are of one kind.
        let mut kinds: Vec<(String, &str, usize)> = Vec::new();
        for warning in self.runs.iter().flat_map(|run| &run.warnings) {
            let kind = warning.replace(|c: char| !c.is_alphabetic(), "");
            match kinds.iter().position(|own| own.0 == kind) {
                Some(known) => kinds[known].2 += 1,
                None if kinds.len() < MAX_WARNINGS => kinds.push((kind, warning, 1)),
                None => {}
            }
        }
        let passed = kinds.into_iter().map(|(_, first, count)| format!("in {count} of the samples: {first}"));
        unknown.into_iter().chain(opposed).chain(self.doubt.map(String::from)).chain(passed).collect()
    }

    pub fn to_csv(&self) -> Vec<u8> {
        let keys = self.inputs.iter().map(|own| own.0.as_str());
        let headings =
            ["sample"].into_iter().chain(keys).chain(["status"]).chain(self.headings.iter().map(String::as_str));
        let row = |run: &Run| {
            let inputs = [run.number.to_string()].into_iter().chain(run.inputs.iter().copied().map(as_number));
            let values = run.values.iter().map(|value| value.map_or(String::new(), as_number));
            let fails = self.fails(run).map_or("unknown", |own| if own { "yes" } else { "no" });
            line(inputs.chain([run.status.clone()]).chain(values).chain([fails.into(), as_text(&run.note)]))
        };
        [line(headings.chain(["fails", "note"]).map(as_text))]
            .into_iter()
            .chain(self.runs.iter().map(row))
            .flatten()
            .collect()
    }

    pub fn to_json(&self, deck: &Deck) -> Value {
        let ([mean, deviation], found) = (moments(&self.values()), self.reliability());
        let input = |(input, (key, distribution)): (usize, &(String, Distribution))| json!({ "key": key, "distribution": distribution.to_string(), "influence": self.influence(input) });
        let pair = |(places, value): &([usize; 2], f64)| json!({ "keys": places.map(|own| &self.inputs[own].0), "correlation": value });
        json!({
            "format": FORMAT,
            "version": env!("CARGO_PKG_VERSION"),
            "title": deck.title,
            "status": if self.is_whole() { "completed" } else { "interrupted" },
            "count": self.count,
            "seed": self.seed,
            "value": self.headings[0],
            "fails_below": self.criterion.below,
            "fails_above": self.criterion.above,
            "solved": self.runs.len(),
            "failures": self.counted(Some(true)),
            "unknown": self.unknown(),
            "mean": mean,
            "deviation": deviation,
            "probability_of_failure": found.map(|own| own.probability),
            "is_bound": found.map(|own| own.is_bound),
            "interval": found.map(|own| own.interval),
            "reliability_index": found.and_then(|own| own.index()),
            "inputs": self.inputs.iter().enumerate().map(input).collect::<Vec<_>>(),
            "correlations": self.correlations.iter().map(pair).collect::<Vec<_>>(),
            "warnings": self.warnings(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_that_is_missing_is_safe_only_if_its_search_was_completed() {
        let criterion = Failure { below: Some(1.0), above: None, is_factor: true };
        let (inputs, correlations, headings, runs) = Default::default();
        let study = Study { count: 1, seed: 1, inputs, correlations, headings, criterion, doubt: None, runs };
        let fails = |is_sound| {
            let (inputs, note, warnings, status) = (vec![], String::new(), vec![], "completed".into());
            study.fails(&Run {
                number: 1,
                inputs,
                status,
                values: vec![None],
                note,
                is_overloaded: false,
                is_sound,
                warnings,
            })
        };
        assert_eq!([fails(true), fails(false)], [Some(false), None]);
    }
}
