//! The laws of `kernels/laws/`, as `kernels/law/host.cpp` hands them over.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::{Bound, Range};
use std::sync::{Arc, LazyLock};

use super::law::{Complaint, Flow, Key, MAX_CURVE_ROWS, Need, Parameter, Pores, Setting, Traits, Variable};
use crate::element::{LIMITED_POINTS, RELIEF_WIDTH};
use crate::tensor::{Stiffness, Vec3, Voigt, components};
use crate::text::show;

#[repr(C)]
struct RawLimit {
    kind: c_int,
    value: f64,
}

#[repr(C)]
struct RawKey {
    name: *const c_char,
    meaning: *const c_char,
    range: [RawLimit; 2],
    need: c_int,
    fallback: f64,
    remedy: *const c_char,
    abscissa: *const c_char,
}

#[repr(C)]
struct RawComplaint {
    key: *const c_char,
    text: *const c_char,
    remedy: *const c_char,
    value: f64,
}

#[repr(C)]
struct RawCell {
    history: [*mut f64; 3],
    internal_width: usize,
    points: usize,
    dim: usize,
    up: usize,
    positions: *const Vec3,
}

#[repr(C)]
struct Listener<'a> {
    law: &'a mut Law,
    key: extern "C" fn(&mut Law, &RawKey),
    variable: extern "C" fn(&mut Law, *const c_char, usize),
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Derived {
    name: *const c_char,
    value: f64,
}

#[repr(C)]
struct Functions {
    name: *const c_char,
    material_bytes: usize,
    declare: unsafe extern "C" fn(*const c_void),
    check: unsafe extern "C" fn(*const f64) -> RawComplaint,
    prepare: unsafe extern "C" fn(*const f64, &Setting, *mut u64) -> Traits,
    derive: unsafe extern "C" fn(*const u64, *mut Derived, usize) -> usize,
    initialize: unsafe extern "C" fn(*const u64, &RawCell) -> usize,
    stresses: unsafe extern "C" fn(*const u64, &RawCell, bool, *mut Voigt) -> usize,
    tangents: unsafe extern "C" fn(*const u64, &RawCell, bool, f64, *const Voigt, *mut Stiffness),
    damped_tangents: unsafe extern "C" fn(*const u64, &RawCell, bool, f64, *const Voigt, *mut Stiffness, *mut f64),
    commit: unsafe extern "C" fn(*const u64, &RawCell, *const Voigt, bool, *mut f64) -> usize,
    relieve: unsafe extern "C" fn(*const u64, &RawCell, &Limited<f64>, &mut Limited<Voigt>, &mut Relief) -> usize,
    relief_tangent: unsafe extern "C" fn(&Limited<f64>, &Relief, &Limited<Stiffness>, f64, &mut ReliefTangent),
}

// SAFETY: the table is constant, and its one pointer to data is to a string literal.
unsafe impl Sync for Functions {}

// This defines `REGISTERED`: the header and the functions of each law that `build.rs` lists.
include!(concat!(env!("OUT_DIR"), "/laws.rs"));

fn literal(text: *const c_char) -> Option<&'static str> {
    // SAFETY: every text that a law gives is null or a string literal.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str().expect("the sources are UTF-8"))
}

/// A constitutive law.
pub struct Law {
    /// Its place in [`Law::all`].
    pub number: usize,
    /// The deck's word for it. Its variants have the same, and more keys.
    pub name: &'static str,
    /// Its path under `kernels/`.
    pub header: &'static str,
    pub keys: Vec<Key>,
    pub variables: Vec<Variable>,
    functions: &'static Functions,
}

extern "C" fn hear_key(law: &mut Law, key: &RawKey) {
    let [low, high] = key.range.each_ref().map(|&RawLimit { kind, value }| {
        [Bound::Unbounded, Bound::Included(value), Bound::Excluded(value)][kind as usize]
    });
    law.keys.push(Key {
        name: literal(key.name).expect("a key has a name"),
        meaning: literal(key.meaning).expect("a key has a meaning"),
        range: (low, high),
        need: [Need::Required, Need::Default(key.fallback), Need::Optional][key.need as usize],
        remedy: literal(key.remedy),
        abscissa: literal(key.abscissa),
    });
}

extern "C" fn hear_variable(law: &mut Law, name: *const c_char, length: usize) {
    let (name, start) = (literal(name).expect("a variable has a name"), law.state_width());
    law.variables.push(Variable { name, columns: start..start + length });
}

impl Law {
    /// Every law. The first is the default.
    pub fn all() -> &'static [Self] {
        static LAWS: LazyLock<Vec<Law>> = LazyLock::new(|| {
            let declared = |(number, &(header, functions)): (usize, &(_, &'static Functions))| {
                let name = literal(functions.name).expect("a law has a name");
                let mut law = Law { number, name, header, keys: Vec::new(), variables: Vec::new(), functions };
                let mut listener = Listener { law: &mut law, key: hear_key, variable: hear_variable };
                // SAFETY: the listener has the layout of its twin, and is used only during the call.
                unsafe { (functions.declare)((&raw mut listener).cast()) };
                law
            };
            REGISTERED.iter().enumerate().map(declared).collect()
        });
        &LAWS
    }

    /// Returns how many numbers its own state has.
    pub fn state_width(&self) -> usize {
        self.variables.last().map_or(0, |last| last.columns.end)
    }

    /// Returns the place of one of its variables among those.
    pub fn columns_of(&self, name: &str) -> Option<Range<usize>> {
        self.variables.iter().find(|own| own.name == name).map(|own| own.columns.clone())
    }

    /// The parameters as the C++ takes them: one number for each, or a whole `Curve`.
    fn flatten(&self, parameters: &[Parameter]) -> Vec<f64> {
        assert_eq!(parameters.len(), self.keys.len());
        let flat = |(key, parameter): (&Key, &Parameter)| {
            let mut values = match (key.abscissa, parameter) {
                (None, Parameter::Number(value)) => return vec![*value],
                (None, Parameter::Absent) => return vec![f64::INFINITY],
                (Some(_), Parameter::Absent) => Vec::new(),
                (Some(_), Parameter::Curve(rows)) if fits_curve(rows) => {
                    [&[rows.len() as f64], rows.as_flattened()].concat()
                }
                _ => panic!("`{}` cannot be {parameter:?}", key.name),
            };
            values.resize(1 + 2 * (MAX_CURVE_ROWS + 1), 0.0);
            values
        };
        self.keys.iter().zip(parameters).flat_map(flat).collect()
    }

    /// Judges parameters, one for each key, that are each within their range.
    pub fn check(&self, parameters: &[Parameter]) -> Option<Complaint> {
        // SAFETY: the values are as many as the law has declared.
        let found = unsafe { (self.functions.check)(self.flatten(parameters).as_ptr()) };
        let mut text = literal(found.text)?
            .replace("{}", &if found.value < 10.0 { show(found.value) } else { format!("{:.1}", found.value) });
        for (key, parameter) in self.keys.iter().zip(parameters) {
            if let Parameter::Number(value) = parameter {
                text = text.replace(&format!("{{{}}}", key.name), &show(*value));
            }
        }
        Some(Complaint { key: literal(found.key), text, remedy: literal(found.remedy) })
    }
}

/// Whether a law has room for these rows.
pub fn fits_curve(rows: &[[f64; 2]]) -> bool {
    rows.len() <= MAX_CURVE_ROWS + usize::from(rows.first().is_some_and(|row| row[0] <= 0.0))
        && rows.is_sorted_by(|a, b| a[0] < b[0])
}

impl std::fmt::Debug for Law {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Law {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

/// How many numbers the plastic record has for each point: the plastic strain, its equivalent, and the last step's
/// gain in that and its `plastic_state`.
pub const fn plastic_width(dim: usize) -> usize {
    components(dim) + 3
}

/// The integration points of one cell. `S` is a shared or a unique slice, which starts at the first of them.
pub struct Points<'a, S> {
    pub dim: usize,
    /// The vertical axis.
    pub up: usize,
    pub positions: &'a [Vec3],
    pub stress: S,
    pub plastic: S,
    /// The law's own state variables, at the start of `internal_width` numbers for each point.
    pub internal: S,
    pub internal_width: usize,
}

/// Returns how many numbers damping keeps of a point's last iterate: its strain, and its share of elastic stiffness.
pub const fn iterate_width(dim: usize) -> usize {
    components(dim) + 1
}

/// A value at each point of a cell that has the pressure limiter of `kernels/law/limiter.cuh`.
type Limited<T> = [T; LIMITED_POINTS];
/// What the limiter leaves of a cell.
pub type Relief = [f64; RELIEF_WIDTH];
/// For each point, how a cell's relief changes under a strain that would add one to that point's pressure.
pub type ReliefTangent = Limited<Limited<f64>>;

/// Returns the values at the points of a cell that has a limiter.
#[inline(always)]
fn limited<T>(values: &[T]) -> &Limited<T> {
    values.first_chunk().expect("a limited cell has these points")
}

/// Differentiates the `relief` of a cell whose points have these `volumes` and `tangents`.
#[inline(always)]
pub fn relief_tangent(
    law: &Law,
    volumes: &[f64],
    relief: &Relief,
    tangents: &[Stiffness],
    blend: f64,
) -> ReliefTangent {
    let mut columns = ReliefTangent::default();
    // SAFETY: the arrays have the lengths that the function takes.
    unsafe { (law.functions.relief_tangent)(limited(volumes), relief, limited(tangents), blend, &mut columns) };
    columns
}

/// A law with its parameters, ready to integrate.
#[derive(Clone, Debug)]
pub struct Material {
    pub law: &'static Law,
    pub parameters: Arc<[Parameter]>,
    pub setting: Setting,
    pub traits: Traits,
    /// A partial factor that its parameters cannot express. It divides strength as a reduction does.
    pub divisor: f64,
    /// The kernels' `Material<Law>`.
    words: Vec<u64>,
}

impl PartialEq for Material {
    fn eq(&self, other: &Self) -> bool {
        (self.law, &self.parameters, self.setting, self.divisor)
            == (other.law, &other.parameters, other.setting, other.divisor)
    }
}

impl Material {
    /// The material as it is written, with its datum at zero.
    pub fn new(law: &'static Law, parameters: Vec<Parameter>) -> Self {
        Self::prepare(
            law,
            parameters.into(),
            Setting {
                datum: 0.0,
                reduction: 1.0,
                weight: 0.0,
                stress: 0.0,
                up: 2,
                dim: 3,
                is_isotropic: false,
                is_perfect: false,
                flow: Flow::NonAssociated,
                is_normal: false,
                is_compressible: false,
                pores: Pores::Drained,
                is_plane: false,
                never_dilates: false,
            },
            1.0,
        )
    }

    fn prepare(law: &'static Law, parameters: Arc<[Parameter]>, setting: Setting, divisor: f64) -> Self {
        let mut words = vec![0; law.functions.material_bytes.div_ceil(8)];
        let whole = Setting { reduction: setting.reduction * divisor, ..setting };
        // SAFETY: the values are as many as the law has declared, and the words have the room that it asks for.
        let traits = unsafe { (law.functions.prepare)(law.flatten(&parameters).as_ptr(), &whole, words.as_mut_ptr()) };
        Self { law, parameters, setting, traits, divisor, words }
    }

    /// Returns the same law and parameters in another setting.
    pub fn with(&self, setting: Setting) -> Self {
        Self::prepare(self.law, self.parameters.clone(), setting, self.divisor)
    }

    pub(super) fn with_parameters(&self, parameters: Arc<[Parameter]>) -> Self {
        Self::prepare(self.law, parameters, self.setting, self.divisor)
    }

    pub(super) fn divided(&self, divisor: f64) -> Self {
        Self::prepare(self.law, self.parameters.clone(), self.setting, divisor)
    }

    /// Returns the value of a key, if the law has it and it is a number.
    pub fn number(&self, key: &str) -> Option<f64> {
        let place = self.law.keys.iter().position(|own| own.name == key)?;
        if let Parameter::Number(value) = self.parameters[place] { Some(value) } else { None }
    }

    /// Returns the constants that the law has derived from its parameters.
    pub fn derived(&self) -> Vec<(&'static str, f64)> {
        let mut room = [Derived { name: std::ptr::null(), value: 0.0 }; 16];
        // SAFETY: the function is told how much room there is.
        let count = unsafe { (self.law.functions.derive)(self.words.as_ptr(), room.as_mut_ptr(), room.len()) };
        room[..count].iter().filter_map(|own| Some((literal(own.name)?, own.value))).collect()
    }

    /// Returns how many numbers each point keeps beside its stress and its plastic record.
    pub fn internal_width(&self) -> usize {
        self.law.state_width() + usize::from(self.setting.pores != Pores::Drained)
    }

    /// What a kernel reads of it.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// Checks that every array has room for the points.
    #[inline(always)]
    fn raw<S>(&self, points: &Points<S>, arrays: [(*mut f64, usize); 3], tensors: usize) -> RawCell {
        let &Points { dim, up, positions, internal_width, .. } = points;
        let (count, widths) = (positions.len(), [components(dim), plastic_width(dim), internal_width]);
        assert!((dim == 2 || dim == 3) && up < 3 && tensors >= count && internal_width >= self.internal_width());
        assert!((0..3).all(|k| arrays[k].1 >= count * widths[k]));
        let history = arrays.map(|(start, _)| start);
        RawCell { history, internal_width, points: count, dim, up, positions: positions.as_ptr() }
    }

    #[inline(always)]
    fn shared(&self, points: &Points<&[f64]>, tensors: usize) -> RawCell {
        let arrays = [points.stress, points.plastic, points.internal];
        self.raw(points, arrays.map(|array| (array.as_ptr().cast_mut(), array.len())), tensors)
    }

    fn unique(&self, points: &mut Points<&mut [f64]>, tensors: usize) -> RawCell {
        let arrays = [&mut points.stress, &mut points.plastic, &mut points.internal];
        let arrays = arrays.map(|array| (array.as_mut_ptr(), array.len()));
        self.raw(points, arrays, tensors)
    }

    /// Makes the initial stress admissible, and sets the state that goes with it. Returns how many points it moved.
    pub fn initialize(&self, mut points: Points<&mut [f64]>) -> usize {
        // SAFETY: the lengths are checked, and the arrays are borrowed uniquely.
        unsafe { (self.law.functions.initialize)(self.words.as_ptr(), &self.unique(&mut points, usize::MAX)) }
    }

    /// Turns strain increments into the stresses at their end. Returns how many points yield.
    /// A point whose return fails gets a stress that is not a number.
    #[inline(always)]
    pub fn stresses(&self, points: &Points<&[f64]>, may_yield: bool, tensors: &mut [Voigt]) -> usize {
        let cell = self.shared(points, tensors.len());
        // SAFETY: the lengths are checked, and this function only reads the history.
        unsafe { (self.law.functions.stresses)(self.words.as_ptr(), &cell, may_yield, tensors.as_mut_ptr()) }
    }

    /// Does as `stresses` in a cell with a limiter, whose points stand for these `volumes`, and finds its `relief`.
    #[inline(always)]
    pub fn relieve(
        &self,
        points: &Points<&[f64]>,
        volumes: &[f64],
        tensors: &mut [Voigt],
        relief: &mut Relief,
    ) -> usize {
        let cell = self.shared(points, tensors.len());
        assert!(cell.points == LIMITED_POINTS && cell.dim == 3);
        let tensors = tensors.first_chunk_mut().expect("a tensor for each point");
        // SAFETY: the lengths are checked, and this function only reads the history.
        unsafe { (self.law.functions.relieve)(self.words.as_ptr(), &cell, limited(volumes), tensors, relief) }
    }

    /// Finds the consistent tangents. Where a point yields, the share `blend` of the elastic stiffness is mixed in.
    /// With the points' `last` iterate, which it renews, it mixes in more where that foretold the stress badly.
    #[inline(always)]
    pub fn tangents(
        &self,
        points: &Points<&[f64]>,
        may_yield: bool,
        blend: f64,
        last: Option<&mut [f64]>,
        strains: &[Voigt],
        out: &mut [Stiffness],
    ) {
        let (cell, functions) = (self.shared(points, strains.len().min(out.len())), self.law.functions);
        let (words, strains, out) = (self.words.as_ptr(), strains.as_ptr(), out.as_mut_ptr());
        assert!(last.as_ref().is_none_or(|last| last.len() >= cell.points * iterate_width(cell.dim)));
        // SAFETY: the lengths are checked, and these functions only read the history.
        unsafe {
            match last {
                Some(last) => {
                    (functions.damped_tangents)(words, &cell, may_yield, blend, strains, out, last.as_mut_ptr())
                }
                None => (functions.tangents)(words, &cell, may_yield, blend, strains, out),
            }
        }
    }

    /// Makes the end of the strain increments history, and finds the frictional `works` for each unit of volume.
    /// Returns how many points yield. If it `is_sequel`, the record of the last step counts both as one.
    pub fn commit(
        &self,
        mut points: Points<&mut [f64]>,
        strains: &[Voigt],
        is_sequel: bool,
        works: &mut [f64],
    ) -> usize {
        let cell = self.unique(&mut points, strains.len().min(works.len()));
        // SAFETY: the lengths are checked, and the arrays are borrowed uniquely.
        unsafe {
            (self.law.functions.commit)(self.words.as_ptr(), &cell, strains.as_ptr(), is_sequel, works.as_mut_ptr())
        }
    }
}
