//! ESRI ASCII grids.

use super::grid::{Frame, Grid, check_counts};
use super::{Source, height_or_blank, number};
use crate::error::Result;
use crate::text::excerpt;

/// The keys of the header. `dx` and `dy` are GDAL's, for cells that are not square.
const KEYS: [&str; 10] =
    ["ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy", "nodata_value"];

fn key(word: &str) -> Option<usize> {
    KEYS.iter().position(|key| key.eq_ignore_ascii_case(word))
}

pub fn is_grid(text: &str) -> bool {
    text.split_whitespace().next().and_then(key).is_some()
}

/// Reads a number. Only spaces part the numbers of a grid, so a comma is a decimal one, as ArcGIS writes in some
/// languages. `marks` notes whether points and commas have been met, since both together could mean thousands.
fn value(source: &Source, (line, word): (usize, &str), marks: &mut [bool; 2]) -> Result<f64> {
    *marks = [marks[0] || word.contains('.'), marks[1] || word.contains(',')];
    let refusal = |why: &str| source.error_at(line, format!("`{}` {why}", excerpt(word)));
    if *marks == [true; 2] {
        return Err(refusal("is ambiguous, since the grid has both points and commas")
            .remedy("write decimal points, and part the numbers by spaces"));
    }
    number(word).or_else(|| number(&word.replace(',', "."))).ok_or_else(|| {
        refusal("is not a number").remedy(format!("a grid has only numbers, after the keys {}", KEYS.join(", ")))
    })
}

struct Header([Option<f64>; KEYS.len()]);

impl Header {
    fn get(&self, name: &str) -> Option<f64> {
        self.0[key(name)?]
    }

    /// Returns the value of whichever of these keys is given, with its place among them.
    fn one_of(&self, source: &Source, names: &[&str]) -> Result<(usize, f64)> {
        let given: Vec<_> = names.iter().enumerate().filter_map(|(k, name)| Some((k, self.get(name)?))).collect();
        let [one] = given[..] else {
            return Err(source
                .error(format!("the header needs exactly one `{}`", names.join("` or `")))
                .remedy("it has ncols, nrows, xllcorner, yllcorner and cellsize, each with its number"));
        };
        Ok(one)
    }

    fn count(&self, source: &Source, name: &str) -> Result<usize> {
        let (_, count) = self.one_of(source, &[name])?;
        if count.fract() == 0.0 && count >= 0.0 {
            return Ok(count as usize);
        }
        Err(source.error(format!("`{name}` is not a whole number")).remedy("correct the header"))
    }

    /// Returns where the grid's nodes lie. The first row is the northernmost.
    fn frame(&self, source: &Source, rows: usize) -> Result<Frame> {
        let axis = |name: &str| -> Result<[f64; 2]> {
            let (_, step) = self.one_of(source, &["cellsize", &format!("d{name}")])?;
            let (form, start) = self.one_of(source, &[&format!("{name}llcorner"), &format!("{name}llcenter")])?;
            Ok([if form == 0 { start + 0.5 * step } else { start }, step.max(0.0)])
        };
        let ([x, dx], [y, dy]) = (axis("x")?, axis("y")?);
        Ok(Frame { origin: [x, y + (rows - 1) as f64 * dy], steps: [[dx, 0.0], [0.0, -dy]] })
    }
}

pub fn read(source: &Source, text: &str) -> Result<Grid> {
    let words = text.lines().zip(1..).flat_map(|(text, line)| text.split_whitespace().map(move |word| (line, word)));
    let (mut words, mut header, mut marks) = (words.peekable(), Header([None; KEYS.len()]), [false; 2]);
    while let Some((line, key)) = words.peek().and_then(|&(line, word)| Some((line, key(word)?))) {
        let given = words.nth(1).filter(|word| word.0 == line && header.0[key].is_none()).ok_or_else(|| {
            source.error_at(line, format!("`{}` must come once, with a number", KEYS[key])).remedy("correct the header")
        })?;
        header.0[key] = Some(value(source, given, &mut marks)?);
    }
    let counts @ [columns, rows] = [header.count(source, "ncols")?, header.count(source, "nrows")?];
    check_counts(source, counts)?;
    let (frame, blank) = (header.frame(source, rows)?, header.get("nodata_value"));
    let (mut heights, mut last_line) = (Vec::new(), 0);
    for word in words {
        let height = value(source, word, &mut marks)?;
        heights.push(if Some(height) == blank { f64::NAN } else { height_or_blank(height) });
        last_line = word.0;
    }
    if heights.len() != columns * rows {
        return Err(source
            .error_at(
                last_line.max(1),
                format!("the grid ends after {} heights, but is {columns} by {rows}", heights.len()),
            )
            .remedy("check `ncols` and `nrows`, and that the file was copied whole"));
    }
    Grid::new(source, frame, counts, heights)
}
