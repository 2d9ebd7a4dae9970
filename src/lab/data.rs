//! A laboratory's table of one test.

use std::io::Read;
use std::path::Path;

use super::{Reading, Test};
use crate::error::{Error, Result};
use crate::text::{self, coordinate, excerpt, is_comment, split};

const MAX_BYTES: u64 = 16 << 20;
/// A longer table is thinned to about so many rows.
const MOST_ROWS: usize = 300;
const DELIMITERS: [char; 3] = [';', '\t', ','];

pub struct Data {
    /// What was measured, the control first. Each has a value for each row, which is not a number where there is a gap.
    pub columns: Vec<(Reading, Vec<f64>)>,
}

/// Returns a column's name without its unit, its letter case or its punctuation.
fn plain(name: &str) -> String {
    let name = name.split(['(', '[', '/', ',']).next().unwrap_or_default();
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Data {
    pub fn read(path: &Path, test: Test) -> Result<Self> {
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
        Self::parse(&path.display().to_string(), &text::decode(&bytes), test)
    }

    fn parse(file: &str, text: &str, test: Test) -> Result<Self> {
        let (readings, lines) = (test.readings(), text.lines().zip(1..));
        let means = |field: &str, reading: Reading| reading.names().iter().any(|name| plain(name) == plain(field));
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
            Error::input(format!("{file} has no line that names its columns")).remedy(format!(
                "head them `{}`, and one or more of `{}`",
                names[0],
                names[1..].join("`, `")
            ))
        })?;
        let error = |line: usize, complaint: String| Error::input(format!("{file}:{line}: {complaint}"));
        let rows =
            lines.skip(first).filter(|own| !is_comment(own.0)).map(|(line, number)| (number, split(line, delimiter)));
        let mut rows: Vec<_> = rows.filter(|own| !own.1.is_empty()).collect();
        let has_units = rows.first().is_some_and(|own| {
            !own.1.iter().any(|field| field.contains(|c: char| c.is_ascii_digit()) && !field.contains('m'))
        });
        let units = if has_units { rows.remove(0).1 } else { Vec::new() };
        if let Some((line, _)) = rows.iter().find(|own| own.1.len() > header.len()) {
            return Err(error(*line, "the row has more fields than there are columns".into())
                .remedy("with decimal commas, part the fields by semicolons"));
        }
        let mut columns = Vec::new();
        for &reading in readings {
            let (name, mut places) = (reading.names()[0], (0..header.len()).filter(|&k| means(&header[k], reading)));
            let Some(place) = places.next() else { continue };
            if places.next().is_some() {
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
                if reading.is_strain() && value.abs() > 1.0 {
                    return Err(error(*line, format!("`{name}` is over 100%"))
                        .remedy("if it is in percent, put [%] in its heading"));
                }
                Ok(value)
            };
            columns.push((reading, rows.iter().map(value).collect::<Result<Vec<f64>>>()?));
        }
        let kept: Vec<usize> = (0..rows.len()).filter(|&row| !columns[0].1[row].is_nan()).collect();
        if kept.len() < 2 {
            return Err(
                error(first, "fewer than two rows follow the heading".into()).remedy("give a row for each reading")
            );
        }
        let kept = thinned(&kept, &columns[0].1);
        columns.iter_mut().for_each(|(_, values)| *values = kept.iter().map(|&row| values[row]).collect());
        columns.retain(|own| own.1.iter().any(|value| !value.is_nan()));
        if columns.len() < 2 {
            return Err(
                error(first, "no column but the control has a number".into()).remedy("fill in what was measured")
            );
        }
        Ok(Self { columns })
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
