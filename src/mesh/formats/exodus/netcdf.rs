//! The variables of a NetCDF file, in the classic formats or in HDF5.

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::mesh::formats::hdf;
use crate::mesh::formats::numbers::{Array, Cursor, Endian, Scalar, check_array, padded_name};

/// All that Exodus needs of NetCDF.
pub trait Variables {
    fn has(&self, name: &str) -> Result<bool>;
    fn numbers(&self, name: &str) -> Result<Array>;
    /// Reads a table of characters, with a name in each row.
    fn names(&self, name: &str) -> Result<Vec<String>>;
    /// Reads a variable's attribute that is text.
    fn word(&self, name: &str, attribute: &str) -> Result<String>;
}

impl Variables for hdf::File {
    fn has(&self, name: &str) -> Result<bool> {
        self.has(name)
    }

    fn numbers(&self, name: &str) -> Result<Array> {
        self.numbers(name)
    }

    fn names(&self, name: &str) -> Result<Vec<String>> {
        self.character_rows(name)
    }

    fn word(&self, name: &str, attribute: &str) -> Result<String> {
        self.word(name, attribute)
    }
}

type Attributes<'a> = Vec<(&'a [u8], &'a [u8])>;

struct Variable<'a> {
    /// The length of each dimension. That of time is zero, since no variable of a mesh grows with time.
    shape: Vec<usize>,
    attributes: Attributes<'a>,
    scalar: Scalar,
    start: u64,
}

/// A file in the classic format, with 32-bit or 64-bit offsets, or in its 64-bit data form (CDF-5).
pub struct Classic<'a> {
    bytes: &'a [u8],
    variables: FxHashMap<&'a [u8], Variable<'a>>,
}

/// Reads a header. No list is given room before its items are read, so a wrong count only reaches the file's end.
struct Header<'a> {
    cursor: Cursor<'a>,
    /// The width of counts and lengths.
    width: usize,
}

impl<'a> Header<'a> {
    fn count(&mut self) -> Result<u64> {
        self.cursor.unsigned(self.width, "the header")
    }

    /// Reads a counted run of items, which is padded to a multiple of four bytes.
    fn run(&mut self, width: usize) -> Result<&'a [u8]> {
        let length = self.count()?.saturating_mul(width as u64);
        let run = self.cursor.take(length, "the header")?;
        self.cursor.take(length.next_multiple_of(4) - length, "the header").map(|_| run)
    }

    fn list<T>(&mut self, tag: u64, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        match (self.cursor.unsigned(4, "the header")?, self.count()?) {
            (0, 0) => Ok(Vec::new()),
            (found, count) if found == tag => (0..count).map(|_| item(self)).collect(),
            _ => Err(self.cursor.error("the header lacks one of its lists")),
        }
    }

    fn scalar(&mut self) -> Result<Scalar> {
        use Scalar::*;
        Ok(match self.cursor.unsigned(4, "the header")? {
            1 => Signed(1),
            2 | 7 => Unsigned(1),
            3 => Signed(2),
            4 => Signed(4),
            5 => Real(4),
            6 => Real(8),
            8 => Unsigned(2),
            9 => Unsigned(4),
            10 => Signed(8),
            11 => Unsigned(8),
            other => return Err(self.cursor.error(format!("NetCDF has no type {other}"))),
        })
    }

    fn attributes(&mut self) -> Result<Attributes<'a>> {
        self.list(12, |header| {
            let (name, scalar) = (header.run(1)?, header.scalar()?);
            Ok((name, header.run(scalar.width())?))
        })
    }

    fn variable(&mut self, dimensions: &[usize], offset_width: usize) -> Result<(&'a [u8], Variable<'a>)> {
        let (name, rank) = (self.run(1)?, self.count()?);
        let length = |_| {
            let length = dimensions.get(self.count()? as usize);
            length.copied().ok_or_else(|| self.cursor.error("a variable has a dimension that is not defined"))
        };
        let shape = (0..rank).map(length).collect::<Result<_>>()?;
        // The size in the header may have overflowed, so it is taken from the shape.
        let (attributes, scalar, _size) = (self.attributes()?, self.scalar()?, self.count()?);
        Ok((name, Variable { shape, attributes, scalar, start: self.cursor.unsigned(offset_width, "the header")? }))
    }
}

impl<'a> Classic<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor::new(bytes, Endian::Big);
        let version = cursor.take(4, "the header")?[3];
        let mut header = Header { cursor, width: if version == 5 { 8 } else { 4 } };
        let _records = header.count()?;
        let dimensions = header.list(10, |header| header.run(1).and_then(|_| Ok(header.count()? as usize)))?;
        header.attributes()?;
        let variables = header.list(11, |header| header.variable(&dimensions, if version == 1 { 4 } else { 8 }))?;
        Ok(Self { bytes, variables: variables.into_iter().collect() })
    }

    fn variable(&self, name: &str) -> Result<&Variable<'a>> {
        self.variables.get(name.as_bytes()).ok_or_else(|| Error::input(format!("the variable `{name}` is missing")))
    }

    fn data(&self, name: &str) -> Result<(&Variable<'a>, &'a [u8])> {
        let (variable, mut cursor) = (self.variable(name)?, Cursor::new(self.bytes, Endian::Big));
        let size = variable.shape.iter().fold(variable.scalar.width(), |size, &length| size.saturating_mul(length));
        let what = format!("the variable `{name}`");
        cursor.take(variable.start, &what)?;
        Ok((variable, cursor.take(size as u64, &what)?))
    }
}

impl Variables for Classic<'_> {
    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.variables.contains_key(name.as_bytes()))
    }

    fn numbers(&self, name: &str) -> Result<Array> {
        let (variable, bytes) = self.data(name)?;
        check_array((bytes.len() / variable.scalar.width()) as f64)?;
        Ok(Array { shape: variable.shape.clone(), values: variable.scalar.decode(bytes, Endian::Big) })
    }

    fn names(&self, name: &str) -> Result<Vec<String>> {
        let (variable, bytes) = self.data(name)?;
        Ok(bytes.chunks(variable.shape.last().map_or(1, |&width| width.max(1))).map(padded_name).collect())
    }

    fn word(&self, name: &str, attribute: &str) -> Result<String> {
        let found = self.variable(name)?.attributes.iter().find(|(own, _)| *own == attribute.as_bytes());
        let missing = || Error::input(format!("the variable `{name}` has no `{attribute}`"));
        found.map(|(_, word)| padded_name(word)).ok_or_else(missing)
    }
}
