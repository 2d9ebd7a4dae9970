//! Reads the numbers of an MSH file, as text or as binary.

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::text;

/// The number of records in one parallel task.
const RUN: usize = 2048;
/// The most bytes that a record is expected to take.
const LONGEST_RECORD: usize = 1024;

/// A position in an MSH file, from which lines and numbers are read.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    name: &'a str,
    bytes: &'a [u8],
    at: usize,
    /// The offset at which the latest item began, for messages.
    mark: usize,
    /// The layout of the file's numbers, or `None` if they are text.
    pub binary: Option<Binary>,
}

#[derive(Clone, Copy)]
pub struct Binary {
    pub big_endian: bool,
    /// The width in bytes of counts and tags in MSH 4.1.
    pub size_bytes: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self { name, bytes, at: 0, mark: 0, binary: None }
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        let place = match self.binary {
            Some(_) => format!(" byte {}", self.mark),
            None => (self.bytes[..self.mark].iter().filter(|&&byte| byte == b'\n').count() + 1).to_string(),
        };
        Error::input(format!("{}:{place}: {message}", self.name))
            .remedy("the file is damaged or cut short; save it again from the mesher as MSH 2.2 or 4.1")
    }

    fn skip_space(&mut self) {
        self.at += self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        self.mark = self.at;
    }

    /// Reads the next line that is not blank, and trims it.
    pub fn line(&mut self) -> Option<&'a [u8]> {
        self.skip_space();
        let line = self.bytes[self.at..].split_inclusive(|&byte| byte == b'\n').next()?;
        self.at += line.len();
        Some(line.trim_ascii())
    }

    /// Moves past the end of the line, where binary data starts.
    pub fn end_line(&mut self) {
        self.at += self.bytes[self.at..].split_inclusive(|&byte| byte == b'\n').next().map_or(0, <[u8]>::len);
    }

    pub fn word(&mut self, what: &str) -> Result<&'a [u8]> {
        self.skip_space();
        self.at += self.bytes[self.at..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
        if self.at == self.mark {
            return Err(self.error(format!("the file ends where {what} should be")));
        }
        Ok(&self.bytes[self.mark..self.at])
    }

    /// Reads a number that is written as text, even in a binary file.
    pub fn text<T: std::str::FromStr>(&mut self, what: &str) -> Result<T> {
        self.parsed(what, |text| text.parse().ok())
    }

    fn parsed<T>(&mut self, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let word = self.word(what)?;
        std::str::from_utf8(word).ok().and_then(&parse).ok_or_else(|| {
            let word = String::from_utf8_lossy(word);
            let error = self.error(format!("expected {what}, found `{}`", text::excerpt(&word)));
            if word.contains(',') && parse(&word.replace(',', ".")).is_some() {
                return error.remedy("this looks like a decimal comma: save the mesh again with decimal points");
            }
            error
        })
    }

    /// Reads the next `N` bytes, and returns them least significant first.
    fn raw<const N: usize>(&mut self, binary: Binary, what: &str) -> Result<[u8; N]> {
        self.mark = self.at;
        let Some(&(mut raw)) = self.bytes[self.at..].first_chunk::<N>() else {
            return Err(self.error(format!("the file ends where {what} should be")));
        };
        self.at += N;
        if binary.big_endian {
            raw.reverse();
        }
        Ok(raw)
    }

    pub fn int(&mut self, what: &str) -> Result<i64> {
        match self.binary {
            Some(binary) => Ok(i32::from_le_bytes(self.raw(binary, what)?).into()),
            None => self.text(what),
        }
    }

    /// Reads a count or a tag.
    pub fn size(&mut self, what: &str) -> Result<u64> {
        match self.binary {
            Some(binary) if binary.size_bytes == 8 => Ok(u64::from_le_bytes(self.raw(binary, what)?)),
            Some(binary) => Ok(u32::from_le_bytes(self.raw(binary, what)?).into()),
            None => self.text(what),
        }
    }

    pub fn float(&mut self, what: &str) -> Result<f64> {
        match self.binary {
            Some(binary) => Ok(f64::from_le_bytes(self.raw(binary, what)?)),
            None => self.parsed(what, |word| word.parse().ok().or_else(|| text::coordinate(word))),
        }
    }

    pub fn point(&mut self) -> Result<[f64; 3]> {
        let mut point = [0.0; 3];
        for coordinate in &mut point {
            *coordinate = self.float("a coordinate")?;
            if coordinate.is_nan() || coordinate.abs() > 1e30 {
                return Err(self.error(format!("a coordinate is {coordinate:e}")));
            }
        }
        Ok(point)
    }

    /// Refuses a count of more items than the rest of the file could hold.
    pub fn bounded(&self, count: u64, what: &str) -> Result<usize> {
        if count > (self.bytes.len() - self.at) as u64 / 2 {
            return Err(self.error(format!("{what} is {count}, more than the file holds")));
        }
        Ok(count as usize)
    }

    pub fn count(&mut self, what: &str) -> Result<usize> {
        let count = self.size(what)?;
        self.bounded(count, what)
    }

    /// Calls `read` for each of `count` records, which it adds to a part. Returns the parts in order.
    pub fn records<T: Default + Send>(
        &mut self,
        count: usize,
        read: impl Fn(&mut Self, &mut T) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let part = |mut scanner: Self, count: usize| {
            let mut part = T::default();
            (0..count).try_for_each(|_| read(&mut scanner, &mut part)).map(|()| (scanner, part))
        };
        // Gmsh writes a record on each line, so threads can start at lines. The format does not promise that.
        if self.binary.is_none() && count > RUN {
            self.skip_space();
            let ahead = &self.bytes[self.at..self.bytes.len().min(self.at + count * LONGEST_RECORD)];
            let ends = memchr::memchr_iter(b'\n', ahead).take(count - 1).skip(RUN - 1).step_by(RUN);
            let starts: Vec<usize> = [self.at].into_iter().chain(ends.map(|end| self.at + end + 1)).collect();
            let run = |k: usize| {
                let (end, part) = part(Self { at: *starts.get(k)?, ..*self }, RUN.min(count - k * RUN)).ok()?;
                let meets = |&next: &usize| self.bytes.get(end.at..next).is_some_and(|gap| gap.trim_ascii().is_empty());
                starts.get(k + 1).is_none_or(meets).then_some((end, part))
            };
            if let Some(runs) = (0..count.div_ceil(RUN)).into_par_iter().map(run).collect::<Option<Vec<_>>>() {
                *self = runs[runs.len() - 1].0;
                return Ok(runs.into_iter().map(|(_, part)| part).collect());
            }
        }
        let (end, whole) = part(*self, count)?;
        *self = end;
        Ok(vec![whole])
    }

    pub fn dimension(&mut self) -> Result<usize> {
        match self.int("a dimension")? {
            dim @ 0..=3 => Ok(dim as usize),
            other => Err(self.error(format!("expected a dimension from 0 to 3, found {other}"))),
        }
    }
}
