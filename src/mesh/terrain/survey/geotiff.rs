//! GeoTIFF rasters of one band.

use std::io::Cursor;
use std::ops::RangeInclusive;

use tiff::decoder::ifd::Value;
use tiff::decoder::{ChunkType, Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError, TiffResult};

use super::grid::{Frame, Grid, check_counts};
use super::{PROJECT, Source, height_or_blank, number};
use crate::error::{Error, Result};

/// The keys of the GeoKey directory.
const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const PROJECTED_SYSTEM: u16 = 3072;
const LINEAR_UNITS: u16 = 3076;
const VERTICAL_SYSTEM: u16 = 4096;
const VERTICAL_UNITS: u16 = 4099;

/// The values of those keys that are looked for.
const GEOGRAPHIC: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
const METRE: u16 = 9001;
const WEB_MERCATOR: u16 = 3857;
/// A file may name a system and leave its unit out. These are the UTM zones of WGS 84, NAD83 and ETRS89, in metres.
const UTM: [RangeInclusive<u16>; 4] = [32601..=32660, 32701..=32760, 26901..=26923, 25828..=25838];
/// These are the heights of NGVD29 and NAVD88, in feet.
const HEIGHTS_IN_FEET: [u16; 3] = [5702, 6360, 8228];

/// GDAL's tag of metadata, which has the scale and offset of the heights.
const GDAL_METADATA: u16 = 42112;
/// The bit of `NewSubfileType` that marks a mask.
const MASK: u32 = 4;
const MAX_IMAGES: usize = 64;

const CONVERT: &str = "save it as a GeoTIFF of one band, as gdal_translate -b 1 -co COMPRESS=DEFLATE does";

type Tiff<'a> = Decoder<Cursor<&'a [u8]>>;

pub fn is_tiff(bytes: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| bytes.starts_with(*magic))
}

/// What the tags say of a raster.
struct Tags {
    counts: [usize; 2],
    colours: ColorType,
    /// Whether zero is white, for which the library would turn the values over.
    is_negative: bool,
    scale: Vec<f64>,
    tiepoints: Vec<f64>,
    transformation: Vec<f64>,
    keys: Vec<u16>,
    blank: String,
    metadata: String,
    has_mask: bool,
}

impl Tags {
    fn read(tiff: &mut Tiff) -> TiffResult<Self> {
        fn get<T: Default>(tiff: &mut Tiff, tag: Tag, convert: fn(Value) -> TiffResult<T>) -> TiffResult<T> {
            tiff.find_tag(tag)?.map_or(Ok(T::default()), convert)
        }
        let (columns, rows) = tiff.dimensions()?;
        Ok(Self {
            counts: [columns as usize, rows as usize],
            colours: tiff.colortype()?,
            is_negative: tiff.find_tag_unsigned::<u16>(Tag::PhotometricInterpretation)? == Some(0),
            scale: get(tiff, Tag::ModelPixelScaleTag, Value::into_f64_vec)?,
            tiepoints: get(tiff, Tag::ModelTiepointTag, Value::into_f64_vec)?,
            transformation: get(tiff, Tag::ModelTransformationTag, Value::into_f64_vec)?,
            keys: get(tiff, Tag::GeoKeyDirectoryTag, Value::into_u16_vec)?,
            blank: get(tiff, Tag::GdalNodata, Value::into_string)?,
            metadata: get(tiff, Tag::from_u16_exhaustive(GDAL_METADATA), Value::into_string)?,
            has_mask: has_mask(tiff)?,
        })
    }

    /// Returns the value of a key that is held in the directory itself.
    fn key(&self, key: u16) -> Option<u16> {
        self.keys.chunks_exact(4).skip(1).find(|entry| entry[..2] == [key, 0]).map(|entry| entry[3])
    }

    /// Returns the number of an item of GDAL's metadata, such as `<Item name="SCALE" role="scale">0.01</Item>`.
    fn item(&self, role: &str) -> Option<f64> {
        let (_, rest) = self.metadata.split_once(&format!("role=\"{role}\""))?;
        number(rest.split(['>', '<']).nth(1)?.trim())
    }

    fn frame(&self) -> Option<Frame> {
        let frame = match (&self.transformation[..], &self.scale[..], &self.tiepoints[..]) {
            (&[a, b, _, x, c, d, _, y, ..], ..) => Frame { origin: [x, y], steps: [[a, c], [b, d]] },
            ([], &[dx, dy, ..], &[i, j, _, x, y, _, ..]) => {
                Frame { origin: [x - i * dx, y + j * dy], steps: [[dx, 0.0], [0.0, -dy]] }
            }
            _ => return None,
        };
        // The position is that of the first cell's corner, unless the file says that it is of its centre.
        let shift = if self.key(RASTER_TYPE) == Some(PIXEL_IS_POINT) { 0.0 } else { 0.5 };
        Some(Frame { origin: frame.at([shift; 2]), ..frame })
    }

    /// Whether the file is known to have metres in only one of its plan and its heights.
    fn mixes_units(&self) -> bool {
        let is_metre = |key: u16| self.key(key).map(|unit| unit == METRE);
        let is_utm = self.key(PROJECTED_SYSTEM).is_some_and(|system| UTM.iter().any(|zones| zones.contains(&system)));
        let is_in_feet = self.key(VERTICAL_SYSTEM).is_some_and(|system| HEIGHTS_IN_FEET.contains(&system));
        let plan = is_metre(LINEAR_UNITS).or(is_utm.then_some(true));
        let height = is_metre(VERTICAL_UNITS).or(is_in_feet.then_some(false));
        plan.zip(height).is_some_and(|(plan, height)| plan != height)
    }

    fn check(&self, source: &Source) -> Result<()> {
        let (complaint, remedy) = if self.is_negative || !matches!(self.colours, ColorType::Gray(8 | 16 | 32 | 64)) {
            ("this is a picture or has several bands, and is not a raster of heights", CONVERT)
        } else if self.has_mask {
            (
                "a mask marks its missing cells, and is not read",
                "give them a no-data value, as gdalwarp -dstnodata does",
            )
        } else if self.key(MODEL_TYPE) == Some(GEOGRAPHIC) {
            ("x and y are degrees of longitude and latitude", PROJECT)
        } else if self.key(PROJECTED_SYSTEM) == Some(WEB_MERCATOR) {
            ("it is in Web Mercator, which stretches the plan and so flattens every slope", PROJECT)
        } else if self.mixes_units() {
            ("its plan and its heights are in different units", PROJECT)
        } else {
            return check_counts(source, self.counts);
        };
        Err(source.error(complaint).remedy(remedy))
    }
}

fn has_mask(tiff: &mut Tiff) -> TiffResult<bool> {
    let mut next = tiff.ifd_pointer();
    for _ in 0..MAX_IMAGES {
        let Some(pointer) = next else { break };
        let directory = tiff.read_directory(pointer)?;
        let kind = tiff.read_directory_tags(&directory).find_tag_unsigned::<u32>(Tag::NewSubfileType)?;
        if kind.is_some_and(|kind| kind & MASK != 0) {
            return Ok(true);
        }
        next = directory.next();
    }
    Ok(false)
}

fn widened(pixels: &DecodingResult) -> Vec<f64> {
    macro_rules! widen {
        ($($kind:ident)*) => {
            match pixels {
                $(DecodingResult::$kind(values) => values.iter().map(|&value| value as f64).collect(),)*
                DecodingResult::F16(values) => values.iter().map(|&value| value.into()).collect(),
                DecodingResult::F64(values) => values.clone(),
            }
        };
    }
    widen!(U8 U16 U32 U64 I8 I16 I32 I64 F32)
}

/// Returns the value of each cell, with NaN where there are no data. Each strip or tile is decoded in one piece, since
/// the library can lose the end of an LZW tile that it reads row by row.
fn values(tiff: &mut Tiff, tags: &Tags) -> TiffResult<Vec<f64>> {
    let ([columns, rows], (width, height)) = (tags.counts, tiff.chunk_dimensions());
    let (width, height) = (width as usize, height as usize);
    let lengths = if tiff.get_chunk_type() == ChunkType::Tile { Tag::TileByteCounts } else { Tag::StripByteCounts };
    let (mut values, mut pixels) = (vec![f64::NAN; columns * rows], DecodingResult::U8(Vec::new()));
    let corners =
        (0..rows).step_by(height).flat_map(|row| (0..columns).step_by(width).map(move |column| [column, row]));
    for (([column, row], length), chunk) in corners.zip(tiff.get_tag_u64_vec(lengths)?).zip(0..) {
        // A sparse file leaves out the tiles that have no data.
        if length == 0 {
            continue;
        }
        tiff.read_chunk_to_buffer(&mut pixels, chunk, width * usize::from(tags.colours.bit_depth() / 8))?;
        let is_single = matches!(pixels, DecodingResult::F32(_));
        let blank = number(tags.blank.trim()).map(|blank| if is_single { f64::from(blank as f32) } else { blank });
        for (own, line) in widened(&pixels).chunks(width).zip(values[row * columns..].chunks_mut(columns)) {
            for (&raw, value) in own.iter().zip(&mut line[column..]) {
                // A file that names its blank may have -9999 as a scaled height.
                *value = blank.map_or(height_or_blank(raw), |blank| if raw == blank { f64::NAN } else { raw });
            }
        }
    }
    Ok(values)
}

fn unreadable(source: &Source, cause: TiffError) -> Error {
    let remedy = match cause {
        TiffError::UnsupportedError(_) => CONVERT,
        _ => "the file is damaged or cut short: export it again",
    };
    source.error(format!("cannot read this TIFF: {cause}")).remedy(remedy)
}

pub fn read(source: &Source, bytes: &[u8]) -> Result<Grid> {
    let mut tiff = Decoder::new(Cursor::new(bytes)).map_err(|cause| unreadable(source, cause))?;
    let tags = Tags::read(&mut tiff).map_err(|cause| unreadable(source, cause))?;
    tags.check(source)?;
    let frame = tags.frame().ok_or_else(|| {
        source
            .error("this TIFF does not say where it lies, or how large its cells are")
            .remedy(format!("a world file is not read: {CONVERT}"))
    })?;
    let mut limits = Limits::default();
    limits.decoding_buffer_size = limits.decoding_buffer_size.max(8 * tags.counts[0] * tags.counts[1]);
    limits.intermediate_buffer_size = bytes.len();
    let mut heights = values(&mut tiff.with_limits(limits), &tags).map_err(|cause| unreadable(source, cause))?;
    let (scale, offset) = (tags.item("scale").unwrap_or(1.0), tags.item("offset").unwrap_or(0.0));
    heights.iter_mut().for_each(|height| *height = height_or_blank(offset + scale * *height));
    Grid::new(source, frame, tags.counts, heights)
}
