//! The layout of a survey table: what parts its fields, and which of them are x, y and z.

use std::borrow::Cow;

use super::table::is_blank;
use super::{FORMATS, PROJECT, Source, number};
use crate::error::Result;
use crate::text::{coordinate, excerpt};
pub use crate::text::{is_comment, split};

/// The delimiters in the order in which they are tried. A space stands for any run of blanks.
const DELIMITERS: [char; 4] = [';', '\t', ',', ' '];
const NAMES: [&[&str]; 3] = [
    &["x", "e", "east", "easting", "eastings"],
    &["y", "n", "north", "northing", "northings"],
    &["z", "h", "height", "elevation", "elev", "level", "rl", "altitude", "alt"],
];
const ANGLES: [&str; 6] = ["lon", "long", "lng", "longitude", "lat", "latitude"];
/// The words that may stand beside a name, as in `POINT_X` or `Easting m`.
const FILLERS: [&str; 9] = ["m", "mm", "ft", "point", "coord", "coordinate", "position", "utm", "ground"];
const UNITS: [&[&str]; 4] =
    [&["m", "metre", "metres", "meter", "meters"], &["ft", "feet", "foot", "ftus", "usft"], &["cm"], &["mm"]];
/// The first point must come within this many lines.
const MAX_PREAMBLE: usize = 1000;

const ADD_HEADER: &str = "name the columns in the line above the first point, as in `id,easting,northing,elevation`";

pub struct Layout {
    pub delimiter: char,
    /// The fields that are x, y and z.
    pub columns: [usize; 3],
    /// The number of fields in a full row.
    pub width: usize,
    /// The number of the line that has the first point.
    pub first_line: usize,
}

/// Reads a number that may have a decimal comma.
pub fn loose_number(field: &str) -> Option<f64> {
    number(field).or_else(|| coordinate(&field.replace(',', ".").replace('−', "-")))
}

/// Returns the places of the fields that are numbers.
fn numeric(fields: &[Cow<str>]) -> Vec<usize> {
    (0..fields.len()).filter(|&k| loose_number(&fields[k]).is_some()).collect()
}

/// Returns a column's name in lower case, without its unit.
fn plain(name: &str) -> String {
    let name = name.split(['(', '[', '/']).next().unwrap_or_default().to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !FILLERS.contains(word));
    words.collect()
}

/// Returns the headings, each with its unit, in a line that may be a header, and may be written as a comment.
fn headings(line: &str) -> Vec<String> {
    let line = line.trim_start_matches(['#', '/', '%', '!', ' ']);
    let delimiter = DELIMITERS.into_iter().find(|&delimiter| split(line, delimiter).len() >= 3).unwrap_or(' ');
    let fields = split(line, delimiter);
    fields.chunk_by(|_, next| delimiter == ' ' && next.starts_with(['(', '['])).map(|parts| parts.join(" ")).collect()
}

fn names(line: &str) -> Vec<String> {
    headings(line).iter().map(|heading| plain(heading)).collect()
}

/// Refuses a line that gives the `columns` different units of length. It has these `fields`.
fn check_units(source: &Source, line: usize, fields: &[impl AsRef<str>], columns: [usize; 3]) -> Result<()> {
    let unit = |field: &str| {
        let mut words = field.split(|c: char| !c.is_alphanumeric());
        words.find_map(|word| UNITS.iter().find(|names| names.iter().any(|own| own.eq_ignore_ascii_case(word))))
    };
    let units: Vec<&str> = columns.iter().filter_map(|&k| Some(unit(fields.get(k)?.as_ref())?[0])).collect();
    units.iter().find(|&&own| own != units[0]).map_or(Ok(()), |other| {
        Err(source
            .error_at(line, format!("one coordinate is in {}, and another in {other}", units[0]))
            .remedy("convert all three to the deck's unit of length"))
    })
}

/// Returns the places of the names that mean x, of those that mean y, and of those that mean z.
fn meanings(names: &[String]) -> [Vec<usize>; 3] {
    NAMES.map(|known| (0..names.len()).filter(|&k| known.contains(&names[k].as_str())).collect())
}

/// Returns the delimiter with which a line is a row of numbers, or would be but for one.
fn row_delimiter(line: &str) -> Option<char> {
    let with = |least: usize| DELIMITERS.into_iter().find(|&own| numeric(&split(line, own)).len() >= least);
    let is_title = |&delimiter: &char| {
        let fields = split(line, delimiter);
        delimiter == ' ' && fields.iter().take(2).all(|field| loose_number(field).is_none())
    };
    let is_short = |&delimiter: &char| delimiter != ' ' || split(line, ' ').len() <= 3;
    with(3).or_else(|| with(2).filter(is_short)).filter(|delimiter| !is_title(delimiter) && !is_comment(line))
}

impl Layout {
    pub fn find(source: &Source, text: &str) -> Result<Self> {
        let lines: Vec<&str> = text.lines().take(MAX_PREAMBLE).collect();
        let is_header = |line: &&str| meanings(&names(line)).iter().all(|places| !places.is_empty());
        let row_from = |start: usize| (start..lines.len()).find_map(|k| Some((k, row_delimiter(lines[k])?)));
        let no_points = || source.error("there is no line of x, y and z").remedy(FORMATS);
        let (first, delimiter) = row_from(0).ok_or_else(no_points)?;
        let Some(header) = lines[..first].iter().rposition(is_header) else {
            return Self::without_header(source, &lines[..=first], delimiter);
        };
        let names = names(lines[header]);
        let places = meanings(&names);
        if let Some(twice) = places.iter().find(|places| places.len() > 1) {
            let [a, b] = [0, 1].map(|k| &names[twice[k]]);
            return Err(source
                .error_at(header + 1, format!("the columns `{a}` and `{b}` could each be the same coordinate"))
                .remedy("rename or remove the one that is not wanted"));
        }
        // A line of units or a rule may follow the header. One with a number in it is a point, however bad.
        let has_number = |&k: &usize| !is_comment(lines[k]) && !numeric(&split(lines[k], delimiter)).is_empty();
        let first_line = (header + 1..first).find(has_number).unwrap_or(first) + 1;
        let columns = places.map(|places| places[0]);
        check_units(source, header + 1, &headings(lines[header]), columns)?;
        (header + 1..first_line - 1)
            .try_for_each(|k| check_units(source, k + 1, &split(lines[k], delimiter), columns))?;
        if is_comment(lines[header]) && split(lines[first], delimiter).len() == 3 {
            // A comment may have other words around the names, and still gives their order.
            let columns = columns.map(|own| columns.iter().filter(|&&other| other < own).count());
            return Ok(Self { delimiter, columns, width: 3, first_line });
        }
        Ok(Self { delimiter, columns, width: names.len(), first_line })
    }

    /// Finds the layout of a table that has no header. `lines` end with the first point.
    fn without_header(source: &Source, lines: &[&str], delimiter: char) -> Result<Self> {
        let (fields, first_line) = (split(lines[lines.len() - 1], delimiter), lines.len());
        for (line, number) in lines[..first_line - 1].iter().zip(1..) {
            let (names, quoted) = (names(line), excerpt(line.trim()));
            let count = |known: &[&str]| names.iter().filter(|name| known.contains(&name.as_str())).count();
            if count(&ANGLES) >= 2 {
                return Err(source
                    .error_at(number, "the columns are degrees of longitude and latitude")
                    .remedy(PROJECT));
            }
            let is_as_wide = delimiter != ' ' && !is_comment(line) && split(line, delimiter).len() == fields.len();
            if is_as_wide || count(&NAMES.concat()) >= 2 {
                return Err(source
                    .error_at(number, format!("`{quoted}` does not say which columns are x, y and z"))
                    .remedy("call them x, y and z, or easting, northing and elevation"));
            }
        }
        let numbers = numeric(&fields);
        let columns = match numbers[..] {
            [_, _, third] if fields.get(third + 1).is_some_and(|own| !own.is_empty() && is_blank(own)) => {
                let message = format!("`{}` may be a missing height, and no header says so", fields[third + 1]);
                return Err(source.error_at(first_line, message).remedy(ADD_HEADER));
            }
            [x, y, z] => [x, y, z],
            // The reader of rows says what is wrong with this one.
            [_, _] if fields.len() <= 3 => [0, 1, 2],
            _ => {
                let message = format!("a line has {} numbers, and no header says which are x, y and z", numbers.len());
                return Err(source
                    .error_at(first_line, message)
                    .remedy(format!("{ADD_HEADER}; with decimal commas, part the columns by semicolons")));
            }
        };
        Ok(Self { delimiter, columns, width: fields.len().max(3), first_line })
    }
}
