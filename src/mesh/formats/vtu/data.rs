//! The numbers of a VTU array: as text, in base64 or raw, and perhaps compressed.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::document::{DataArray, Document};
use crate::error::{Error, Result};
use crate::mesh::formats::numbers::{Cursor, Endian, MAX_COMPRESSION, Scalar, check_array};
use crate::text::{self, excerpt};

/// Fills a block from its compressed bytes, and returns whether they filled it exactly.
type Decompress = fn(&[u8], &mut [u8]) -> bool;

fn inflate(packed: &[u8], block: &mut [u8]) -> bool {
    let mut stream = flate2::Decompress::new(true);
    let status = stream.decompress(packed, block, flate2::FlushDecompress::Finish);
    matches!(status, Ok(flate2::Status::StreamEnd)) && stream.total_out() == block.len() as u64
}

fn expand_lz4(packed: &[u8], block: &mut [u8]) -> bool {
    lz4_flex::block::decompress_into(packed, block).is_ok_and(|length| length == block.len())
}

/// Returns the type of number with VTK's name.
pub fn scalar(name: &str) -> Option<Scalar> {
    let (kind, bits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let width = [1, 2, 4, 8].into_iter().find(|width| bits.parse() == Ok(8 * width))?;
    match &*kind.to_lowercase() {
        "int" => Some(Scalar::Signed(width)),
        "uint" => Some(Scalar::Unsigned(width)),
        "float" if width >= 4 => Some(Scalar::Real(width)),
        _ => None,
    }
}

/// Decodes base64. A header and its data may have been encoded apart, each with its own padding.
fn from_base64(text: &[u8]) -> Result<Vec<u8>> {
    let text: Vec<u8> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let (mut rest, mut bytes) = (&text[..], Vec::new());
    while !rest.is_empty() {
        let end = memchr::memchr(b'=', rest).map_or(rest.len(), |at| (at + 1).next_multiple_of(4).min(rest.len()));
        BASE64_STANDARD
            .decode_vec(&rest[..end], &mut bytes)
            .map_err(|cause| Error::input(format!("the data are not base64: {cause}")))?;
        rest = &rest[end..];
    }
    Ok(bytes)
}

fn from_ascii(bytes: &[u8], count: usize) -> Result<Vec<f64>> {
    let number = |word: &str| {
        text::coordinate(word).ok_or_else(|| {
            let error = Error::input(format!("expected a number, found `{}`", excerpt(word)));
            if word.contains(',') && text::coordinate(&word.replace(',', ".")).is_some() {
                return error.remedy("this looks like a decimal comma: save the mesh again with decimal points");
            }
            error
        })
    };
    let values: Vec<f64> = text::decode(bytes).split_whitespace().map(number).collect::<Result<_>>()?;
    if values.len() != count {
        return Err(Error::input(format!("it has {} numbers, and should have {count}", values.len())));
    }
    Ok(values)
}

/// How a file stores its binary arrays.
pub struct Storage<'a> {
    document: &'a Document<'a>,
    endian: Endian,
    /// The width of the numbers in an array's header.
    width: usize,
    compressor: &'a str,
}

impl<'a> Storage<'a> {
    pub fn new(document: &'a Document<'a>) -> Result<Self> {
        let root = &document.root;
        let refused = |key: &str| {
            let message = format!("`{key}` cannot be `{}`", excerpt(root.get(key).unwrap_or_default()));
            document.locate(root, Error::input(message))
        };
        let endian = match &*root.get("byte_order").unwrap_or("LittleEndian").to_lowercase() {
            "littleendian" => Endian::Little,
            "bigendian" => Endian::Big,
            _ => return Err(refused("byte_order")),
        };
        let header = scalar(root.get("header_type").unwrap_or("UInt32")).ok_or_else(|| refused("header_type"))?;
        Ok(Self { document, endian, width: header.width(), compressor: root.get("compressor").unwrap_or_default() })
    }

    /// Reads an array that must have `count` numbers.
    pub fn read(&self, array: &DataArray, count: usize) -> Result<Vec<f64>> {
        self.numbers(array, count).map_err(|error| {
            let message = format!("in the array `{}`, {}", excerpt(array.name()), error.message);
            self.document.locate(&array.tag, Error { message, ..error })
        })
    }

    fn numbers(&self, array: &DataArray, count: usize) -> Result<Vec<f64>> {
        let (kind, format) = (array.tag.get("type").unwrap_or_default(), array.tag.get("format").unwrap_or("ascii"));
        let scalar = scalar(kind).ok_or_else(|| Error::input(format!("`{}` is no type of number", excerpt(kind))))?;
        let stored = match &*format.to_lowercase() {
            "ascii" => return from_ascii(&array.text.join(&b' '), count),
            "binary" => from_base64(&array.text.concat())?.into(),
            "appended" => self.appended(array.tag.count("offset")?)?,
            _ => return Err(Error::input(format!("`{}` is no format of VTK's", excerpt(format)))),
        };
        let size = count.saturating_mul(scalar.width());
        if size as f64 > MAX_COMPRESSION * stored.len() as f64 {
            return Err(Error::input(format!("{count} numbers are wanted, which is more than the file holds")));
        }
        check_array(count as f64)?;
        let mut cursor = Cursor::new(&stored, self.endian);
        let decompress = match &*self.compressor.to_lowercase() {
            "" => {
                check_size(cursor.unsigned(self.width, "the header")?.into(), size)?;
                return Ok(scalar.decode(cursor.take(size as u64, "the numbers")?, self.endian));
            }
            "vtkzlibdatacompressor" => inflate,
            "vtklz4datacompressor" => expand_lz4,
            _ => {
                return Err(Error::input(format!("the compressor `{}` is not supported", excerpt(self.compressor)))
                    .remedy("save the file with zlib, LZ4 or no compression"));
            }
        };
        Ok(scalar.decode(&self.blocks(&mut cursor, size, decompress)?, self.endian))
    }

    /// Returns the appended bytes from an offset up to the next array.
    fn appended(&self, offset: usize) -> Result<Cow<'a, [u8]>> {
        let Document { appended, offsets, .. } = self.document;
        let (tag, data) = appended.as_ref().ok_or_else(|| Error::input("the appended data are missing"))?;
        let next = offsets.get(offsets.partition_point(|&other| other <= offset));
        let own = data.get(offset..next.map_or(data.len(), |&next| next.min(data.len())));
        let own = own.ok_or_else(|| Error::input("the offset is past the end of the file"))?;
        if tag.get("encoding").is_some_and(|encoding| encoding.eq_ignore_ascii_case("raw")) {
            return Ok(own.into());
        }
        from_base64(&own[..memchr::memchr(b'<', own).unwrap_or(own.len())]).map(Cow::from)
    }

    /// Reads compressed blocks, which must give `size` bytes in all.
    fn blocks(&self, cursor: &mut Cursor, size: usize, decompress: Decompress) -> Result<Vec<u8>> {
        let mut header = || cursor.unsigned(self.width, "the header");
        let (count, full, last) = (header()?, header()?, header()?);
        let packed: Vec<u64> = (0..count).map(|_| header()).collect::<Result<_>>()?;
        // A last block that is full may be given as zero.
        let length = |k: usize| if k + 1 == packed.len() && last > 0 { last } else { full };
        check_size((0..packed.len()).map(|k| u128::from(length(k))).sum(), size)?;
        let (mut bytes, mut at) = (vec![0; size], 0);
        for (k, &stored) in packed.iter().enumerate() {
            let block = &mut bytes[at..][..length(k) as usize];
            if !decompress(cursor.take(stored, "a compressed block")?, block) {
                return Err(Error::input(format!("compressed block {} is damaged", k + 1)));
            }
            at += block.len();
        }
        Ok(bytes)
    }
}

fn check_size(stated: u128, expected: usize) -> Result<()> {
    if stated == expected as u128 {
        return Ok(());
    }
    Err(Error::input(format!("the header counts {stated} bytes, and should count {expected}")))
}
