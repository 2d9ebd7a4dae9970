//! Tables of points, as in XYZ and CSV files.

use super::grid::{Frame, Grid, check_counts};
use super::header::{Layout, is_comment, loose_number, split};
use super::tin::Tin;
use super::{MAX_POINTS, Source, Surface, height_or_blank, range};
use crate::error::Result;
use crate::tensor::{AXIS_NAMES, Vec3};
use crate::text::{excerpt, show, show_place};

/// The words for a height that was not measured.
const BLANK_WORDS: [&str; 7] = ["", "na", "n/a", "#n/a", "null", "nodata", "-"];
/// A spreadsheet's last row may begin with one of these.
const SUMMARIES: [&str; 5] = ["total", "totals", "sum", "mean", "average"];
/// Two heights at one place are one point if they differ by at most this share of the relief.
const AGREEMENT: f64 = 0.01;

/// A point, with NaN for a missing height, and its line.
type Row = (Vec3, usize);

/// The decimal marks that a table's coordinates have used.
#[derive(Default)]
struct Marks {
    has_point: bool,
    /// The first number with a comma, and its line.
    comma: Option<(String, usize)>,
    /// Whether some comma cannot be a separator of thousands.
    is_comma_decimal: bool,
}

impl Marks {
    fn see(&mut self, field: &str, line: usize) {
        self.has_point |= field.contains('.');
        if let Some((whole, rest)) = field.trim_start_matches(['-', '+']).split_once(',') {
            self.comma.get_or_insert_with(|| (field.into(), line));
            self.is_comma_decimal |= rest.len() != 3 || whole.len() > 3 || whole.starts_with('0');
        }
    }

    /// Refuses commas that could mark decimals or thousands. Between semicolons, a comma is decimal by custom.
    fn check(self, source: &Source, delimiter: char) -> Result<()> {
        match self.comma {
            Some((field, line)) if self.has_point || !(self.is_comma_decimal || delimiter == ';') => Err(source
                .error_at(line, format!("the comma in `{}` could mark decimals or thousands", excerpt(&field)))
                .remedy("write every number with a decimal point, and no separator of thousands")),
            _ => Ok(()),
        }
    }
}

pub fn is_blank(field: &str) -> bool {
    BLANK_WORDS.iter().any(|word| word.eq_ignore_ascii_case(field))
}

fn rows(source: &Source, text: &str) -> Result<Vec<Row>> {
    let Layout { delimiter, columns, width, first_line } = Layout::find(source, text)?;
    let (mut rows, mut marks) = (Vec::new(), Marks::default());
    for (text, line) in text.lines().zip(1..).skip(first_line - 1).filter(|(text, _)| !is_comment(text)) {
        let fields = split(text.trim_end_matches('\x1a'), delimiter);
        if fields.is_empty() {
            continue;
        }
        if SUMMARIES.iter().any(|word| word.eq_ignore_ascii_case(&fields[0])) {
            return Err(source.error_at(line, format!("`{}` is not a point", fields[0])).remedy("remove the line"));
        }
        // A number too many, or a gap between spaces, would shift the columns.
        let has_surplus = fields.iter().skip(width).any(|field| loose_number(field).is_some());
        if has_surplus || (delimiter == ' ' && fields.len() < width) {
            return Err(source
                .error_at(line, format!("the table has {width} columns, but this line has {}", fields.len()))
                .remedy("give each point every column; with decimal commas, part the columns by semicolons"));
        }
        let mut point = [0.0; 3];
        for axis in 0..3 {
            let field = fields.get(columns[axis]).map_or("", |field| field);
            point[axis] = match loose_number(field) {
                Some(height) if axis == 2 => height_or_blank(height),
                // Adding zero makes -0 and 0 one place.
                Some(value) if value.abs() <= 1e30 => value + 0.0,
                None if axis == 2 && is_blank(field) && text.matches(delimiter).count() >= columns[2] => f64::NAN,
                _ => {
                    return Err(source
                        .error_at(line, format!("{} is `{}`, which is not a number", AXIS_NAMES[axis], excerpt(field)))
                        .remedy("write a plain number with no separator of thousands, or begin the line with #"));
                }
            };
            marks.see(field, line);
        }
        rows.push((point, line));
        if rows.len() > MAX_POINTS {
            return Err(source
                .error(format!("there are over {MAX_POINTS} points"))
                .remedy("thin them, or save a grid"));
        }
    }
    marks.check(source, delimiter).map(|()| rows)
}

/// Returns one point for each place, in the order of y and then x.
fn merged(source: &Source, mut rows: Vec<Row>) -> Result<Vec<Vec3>> {
    let [lowest, highest] = range(rows.iter().map(|row| row.0[2]));
    rows.sort_by(|(a, _), (b, _)| a[1].total_cmp(&b[1]).then(a[0].total_cmp(&b[0])));
    let merge = |same: &[Row]| {
        let ([x, y, _], [least, most]) = (same[0].0, range(same.iter().map(|row| row.0[2])));
        if most - least <= AGREEMENT * (highest - lowest) || least > most {
            return Ok([x, y, 0.5 * (least + most)]);
        }
        let [line, other] = [most, least].map(|own| same.iter().find(|row| row.0[2] == own).map_or(0, |row| row.1));
        let [place, most, least] = [show_place(&[x, y]), show(most), show(least)];
        Err(source
            .error_at(line, format!("the height at {place} is {most} here, and {least} on line {other}"))
            .remedy("keep one; for a vertical wall, set its top a little back from its foot"))
    };
    rows.chunk_by(|(a, _), (b, _)| a[..2] == b[..2]).map(merge).collect()
}

/// Returns the frame and the counts of sorted points, if they are all the nodes of an even grid.
fn as_grid(points: &[Vec3]) -> Option<(Frame, [usize; 2])> {
    let (first, last) = (points.first()?, points.last()?);
    let columns = points.iter().take_while(|point| point[1] == first[1]).count();
    let rows = points.len() / columns;
    (columns > 1 && rows > 1 && rows * columns == points.len()).then_some(())?;
    let steps = [(last[0] - first[0]) / (columns - 1) as f64, (last[1] - first[1]) / (rows - 1) as f64];
    let frame = Frame { origin: [first[0], first[1]], steps: [[steps[0], 0.0], [0.0, steps[1]]] };
    let is_node = |(k, point): (usize, &Vec3)| {
        let node = frame.at([k % columns, k / columns].map(|index| index as f64));
        (0..2).all(|axis| (point[axis] - node[axis]).abs() <= 1e-4 * steps[axis])
    };
    points.iter().enumerate().all(is_node).then_some((frame, [columns, rows]))
}

pub fn read(source: &mut Source, text: &str) -> Result<Surface> {
    let mut points = merged(source, rows(source, text)?)?;
    if let Some((frame, counts)) = as_grid(&points) {
        check_counts(source, counts)?;
        return Grid::new(source, frame, counts, points.iter().map(|point| point[2]).collect()).map(Surface::Grid);
    }
    let blanks: Vec<_> = points.extract_if(.., |point| point[2].is_nan()).collect();
    if let Some(first) = blanks.first() {
        let (count, first) = (blanks.len(), show_place(&first[..2]));
        source.note(format!("points with no height are left out, and bridged by the rest: {count}, as at {first}"));
    }
    Tin::through(source, points).map(Surface::Tin)
}
