//! A laboratory's table of one test.

use std::io::Read;
use std::path::Path;

use super::{Bench, Reading, Test, VOID_RATIO};
use crate::error::{Error, Result};
use crate::text::{self, coordinate, excerpt, show, split};

const MAX_BYTES: u64 = 16 << 20;
/// A longer table is thinned to about so many rows.
const MOST_ROWS: usize = 300;
const DELIMITERS: [char; 3] = [';', '\t', ','];

pub struct Data {
    /// What was measured, the control first. Each has a value for each row, which is not a number where there is a gap.
    pub columns: Vec<(Reading, Vec<f64>)>,
    /// Which headings were read as what, and which were not.
    pub account: String,
}

/// Returns a column's name without its unit, its letter case or its punctuation.
fn plain(name: &str) -> String {
    let name = name.split(['(', '[', '/', ',']).next().unwrap_or_default();
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Data {
    pub fn read(path: &Path, bench: &Bench) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(
            |cause| {
                Error::input(format!("cannot read {}: {cause}", path.display())).remedy("give the path of a CSV file")
            },
        )?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(
                Error::input(format!("{} is over the limit of 16 MiB", path.display())).remedy("thin its rows out")
            );
        }
        Self::parse(&path.display().to_string(), &text::decode(&bytes), bench)
    }

    fn parse(file: &str, text: &str, bench: &Bench) -> Result<Self> {
        let (readings, lines) = (bench.test.readings(), text.lines().zip(1..));
        let names = |reading: Reading| {
            reading.names().iter().filter(|&&own| own != VOID_RATIO || bench.test == Test::Oedometer)
        };
        let means = |field: &str, reading: Reading| names(reading).any(|name| plain(name) == plain(field));
        let as_header = |(line, number): (&str, usize)| {
            DELIMITERS.into_iter().find_map(|delimiter| {
                let fields: Vec<String> =
                    split(line.trim_start_matches('#'), delimiter).into_iter().map(Into::into).collect();
                let has = |reading: &Reading| fields.iter().any(|field| means(field, *reading));
                (has(&readings[0]) && readings[1..].iter().any(has)).then_some((number, delimiter, fields.clone()))
            })
        };
        let (first, delimiter, header) = lines.clone().take(1000).find_map(as_header).ok_or_else(|| {
            let names: Vec<&str> = readings.iter().map(|own| own.names()[0]).collect();
            Error::input(format!("{file} has no line that names the columns of this test")).remedy(format!(
                "choose its `--test`, or head them `{}` and one or more of `{}`",
                names[0],
                names[1..].join("`, `")
            ))
        })?;
        let error = |line: usize, complaint: String| Error::input(format!("{file}:{line}: {complaint}"));
        let rows = lines
            .skip(first)
            .filter(|own| !own.0.starts_with('#'))
            .map(|(line, number)| (number, split(line, delimiter)));
        let mut rows: Vec<_> = rows.filter(|own| !own.1.is_empty()).collect();
        let has_units = rows.first().is_some_and(|own| {
            !own.1.iter().any(|field| field.contains(|c: char| c.is_ascii_digit()) && !field.contains('m'))
        });
        let units = if has_units { rows.remove(0).1 } else { Vec::new() };
        if let Some((line, _)) = rows.iter().find(|own| own.1.len() > header.len()) {
            return Err(error(*line, "the row has more fields than there are columns".into())
                .remedy("with decimal commas, part the fields by semicolons"));
        }
        let (mut columns, mut taken) = (Vec::new(), Vec::new());
        for &reading in readings {
            let Some(found) = names(reading).find(|own| header.iter().any(|field| plain(field) == plain(own))) else {
                continue;
            };
            let places: Vec<usize> = (0..header.len()).filter(|&k| plain(&header[k]) == plain(found)).collect();
            let (name, place, is_void_ratio) = (reading.names()[0], places[0], *found == VOID_RATIO);
            if places.len() > 1 {
                return Err(error(first, format!("two columns could be `{name}`")).remedy("rename one"));
            }
            let is_percent = header[place].contains('%') || units.get(place).is_some_and(|own| own.contains('%'));
            let value = |(line, fields): &(usize, Vec<std::borrow::Cow<str>>)| {
                let Some(field) = fields.get(place).filter(|own| !own.is_empty()) else { return Ok(f64::NAN) };
                let digits = field.trim_end_matches(['%', ' ']).replace('−', "-");
                let value = coordinate(&if delimiter == ',' { digits } else { digits.replace(',', ".") });
                let value = value.ok_or_else(|| {
                    error(*line, format!("`{}` is no number", excerpt(field))).remedy("correct it, or leave it empty")
                })?;
                let value = if is_percent || field.ends_with('%') { 0.01 * value } else { value };
                if reading.is_strain() && !is_void_ratio && value.abs() > 1.0 {
                    return Err(error(*line, format!("`{name}` is over 100%"))
                        .remedy("if it is in percent, put [%] in its heading"));
                }
                Ok(value)
            };
            columns.push((reading, rows.iter().map(value).collect::<Result<Vec<f64>>>()?));
            taken.push((place, name, is_void_ratio));
        }
        // An oedometer's sample starts from the pressure, so the rows before that are no part of its test.
        let start = if bench.test == Test::Oedometer { bench.pressure } else { f64::NEG_INFINITY };
        let known = (0..rows.len()).filter(|&row| !columns[0].1[row].is_nan());
        let kept: Vec<usize> = known.skip_while(|&row| columns[0].1[row] < 0.999 * start).collect();
        if kept.len() < 2 {
            return Err(error(first, "the test has fewer than two rows".into())
                .remedy("give a row for each reading, from the `--pressure` on"));
        }
        let kept = thinned(&kept, &columns[0].1);
        columns.iter_mut().for_each(|(_, values)| *values = kept.iter().map(|&row| values[row]).collect());
        let is_at_start = if start > 0.0 {
            columns[0].1[0] < 1.001 * start
        } else {
            columns[0].1[0] == 0.0 || columns[1].1[0] == 0.0
        };
        if start > 0.0 && !is_at_start {
            return Err(error(
                rows[kept[0]].0,
                format!("no row before this has the starting pressure of {}", show(start)),
            )
            .remedy(format!("write `--pressure {}`", show(columns[0].1[0]))));
        }
        // Seating, earlier loads and back pressure are taken off.
        for ((reading, values), &(.., is_void_ratio)) in columns.iter_mut().zip(&taken) {
            let first = values[0];
            if is_void_ratio {
                values.iter_mut().for_each(|own| *own = (first - *own) / (1.0 + first));
            } else if is_at_start && !first.is_nan() && (reading.is_strain() || *reading == Reading::ExcessPorePressure)
            {
                values.iter_mut().for_each(|own| *own -= first);
            }
        }
        columns.retain(|own| own.1.iter().any(|value| !value.is_nan()));
        if columns.len() < 2 {
            return Err(
                error(first, "no column but the control has a number".into()).remedy("fill in what was measured")
            );
        }
        let read: Vec<String> =
            taken.iter().map(|&(place, name, _)| format!("`{}` as {name}", excerpt(&header[place]))).collect();
        let left = (0..header.len()).filter(|&k| taken.iter().all(|own| own.0 != k));
        let left: String = left.take(20).map(|k| format!(", not `{}`", excerpt(&header[k]))).collect();
        Ok(Self {
            columns,
            account: format!("{file}, at a pressure of {}: read {}{left}", show(bench.pressure), read.join(", ")),
        })
    }

    /// Says what about the table looks like a mistake of units, of sign or of the kind of test.
    pub fn doubts(&self, bench: &Bench) -> Vec<String> {
        let largest = |values: &[f64]| values.iter().fold(0.0, |most, own| own.abs().max(most));
        let of_column = |(reading, values): &(Reading, Vec<f64>)| {
            let (name, size) = (reading.names()[0], largest(values));
            match reading {
                _ if reading.is_strain() && size > 0.45 => {
                    Some(format!("`{name}` reaches {:.0}%; if it is in percent, put [%] in its heading", 100.0 * size))
                }
                Reading::Deviator | Reading::ShearStress if size < 0.02 * bench.pressure => Some(format!(
                    "`{name}` is under 2% of the pressure; it must have the deck's unit, since none is converted"
                )),
                _ => None,
            }
        };
        let (main, mut doubts) =
            (bench.test.readings()[1], self.columns.iter().filter_map(of_column).collect::<Vec<_>>());
        if self.columns[1].0 != main {
            doubts.push(format!("no column was read as `{}`, the test's main result", main.names()[0]));
        }
        if bench.test == Test::Triaxial && self.columns.iter().all(|own| own.0 != Reading::VolumeStrain) {
            doubts.push("the data has no volume strain; if the test was undrained, write `--test undrained`".into());
        }
        doubts
    }
}

/// Keeps evenly spaced rows, and each at which the control turns back.
fn thinned(rows: &[usize], control: &[f64]) -> Vec<usize> {
    let stride = rows.len().div_ceil(MOST_ROWS);
    let is_kept = |&k: &usize| {
        let around = || {
            rows[k.saturating_sub(stride)..(k + stride + 1).min(rows.len())]
                .iter()
                .map(|&row| control[row] - control[rows[k]])
        };
        let is_new = k == 0 || control[rows[k]] != control[rows[k - 1]];
        k % stride == 0 || (is_new && (around().all(|own| own <= 0.0) || around().all(|own| own >= 0.0)))
    };
    (0..rows.len()).filter(is_kept).map(|k| rows[k]).collect()
}
