//! The kernels' source, and where its compiled form comes from: a cache, NVRTC, or PTX beside the program.

use std::ffi::{CStr, CString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use cudarc::nvrtc::{result, sys};

use crate::element::{Element, Integration, Shape};
use crate::error::{Error, Result};

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../kernels/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "block.cuh",
    "elastic.cuh",
    "hardening.cuh",
    "kinematics.cuh",
    "lines.cuh",
    "material.cuh",
    "mohr_coulomb.cuh",
    "single.cuh",
    "spectral.cuh",
    "tangent.cuh",
    "tensor.cuh",
    "threads.cuh",
    "matrix.cu",
    "node.cu",
    "stress.cu",
    "vector.cu"
];

/// The oldest GPU that the carried PTX runs on.
const PORTABLE: &str = "compute_75";

/// One file of kernels, with its constants set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    file: &'static str,
    defines: Vec<(&'static str, usize)>,
}

pub fn has_nvrtc() -> bool {
    // SAFETY: this only loads NVIDIA's library, whose initialisers have no conditions.
    unsafe { sys::is_culib_present() }
}

impl Program {
    pub fn vector() -> Self {
        Self { file: "vector.cu", defines: Vec::new() }
    }

    pub fn matrix(size: usize) -> Self {
        Self { file: "matrix.cu", defines: vec![("DIM", size)] }
    }

    pub fn node(dim: usize) -> Self {
        Self { file: "node.cu", defines: vec![("DIM", dim)] }
    }

    pub fn element(element: &Element) -> Self {
        let shape = element.shape;
        let defines = vec![
            ("DIM", shape.dim()),
            ("NODES", shape.nodes()),
            ("CORNERS", shape.corners()),
            ("POINTS", element.points()),
            ("MODES", element.modes),
            ("AXISYMMETRIC", element.axisymmetric.into()),
        ];
        Self { file: "stress.cu", defines }
    }

    /// Every program that a deck can need.
    pub fn all() -> Vec<Self> {
        let mut all = vec![Self::vector(), Self::matrix(2), Self::matrix(3), Self::node(2), Self::node(3)];
        for shape in Shape::ALL.into_iter().filter(|shape| shape.dim() >= 2) {
            for (integration, axisymmetric) in
                [Integration::Auto, Integration::Full].into_iter().flat_map(|rule| [(rule, false), (rule, true)])
            {
                let program = Self::element(&Element::new(shape, integration, axisymmetric && shape.dim() == 2));
                if !all.contains(&program) {
                    all.push(program);
                }
            }
        }
        all
    }

    /// A name that changes with anything that goes into the code.
    fn file_name(&self, target: &str) -> String {
        let mut hasher = DefaultHasher::new();
        (self, SOURCES).hash(&mut hasher);
        let extension = if target == PORTABLE { "ptx" } else { "cubin" };
        format!("{}-{:016x}.{target}.{extension}", self.file.trim_end_matches(".cu"), hasher.finish())
    }

    /// Machine code for a target such as `sm_90`, or PTX for one such as `compute_75`.
    pub fn compile(&self, target: &str) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text).expect("the sources hold no nul");
        let (names, headers): (Vec<_>, Vec<_>) =
            SOURCES.iter().map(|(name, source)| (text(name), text(source))).unzip();
        let pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>();
        let mut options = vec![
            format!("--gpu-architecture={target}"),
            "--std=c++17".into(),
            "--device-as-default-execution-space".into(),
        ];
        options.extend(self.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
        let (main, name) = (text(&format!("#include \"{}\"\n", self.file)), text("slipline.cu"));
        let (get_size, get): (unsafe fn(_, _) -> _, unsafe fn(_, _) -> _) = if target.starts_with("sm_") {
            (sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)
        } else {
            (sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)
        };
        let failed = |cause: &dyn std::fmt::Display| {
            Error::machine(format!("NVRTC cannot compile {} for {target}: {cause}", self.file))
                .remedy("install a CUDA toolkit that supports this GPU, or run with --backend cpu")
        };
        let mut program = std::ptr::null_mut();
        // SAFETY: the texts outlive the calls, the program is used only between its creation and destruction,
        // and the buffer has the size that NVRTC asks for.
        unsafe {
            let count = SOURCES.len() as i32;
            sys::nvrtcCreateProgram(
                &mut program,
                main.as_ptr(),
                name.as_ptr(),
                count,
                pointers(&headers).as_ptr(),
                pointers(&names).as_ptr(),
            )
            .result()
            .map_err(|cause| failed(&cause))?;
            let code = result::compile_program(program, &options).and_then(|()| {
                let mut size = 0;
                get_size(program, &mut size).result()?;
                let mut code = vec![0u8; size];
                get(program, code.as_mut_ptr().cast()).result().map(|()| code)
            });
            let log =
                result::get_program_log(program).map(|log| CStr::from_ptr(log.as_ptr()).to_string_lossy().into_owned());
            let _ = result::destroy_program(program);
            code.map_err(|cause| failed(&format!("{cause}\n{}", log.unwrap_or_default())))
        }
    }

    /// Writes the PTX that a release carries in `folder`.
    pub fn export(&self, folder: &Path) -> Result<()> {
        let path = folder.join(self.file_name(PORTABLE));
        std::fs::write(&path, self.compile(PORTABLE)?).map_err(|cause| Error::writing(&path, cause))
    }

    /// The PTX that a release keeps in `kernels/` beside the program.
    pub fn carried(&self) -> Option<Vec<u8>> {
        std::fs::read(std::env::current_exe().ok()?.with_file_name("kernels").join(self.file_name(PORTABLE))).ok()
    }

    /// Gives `load` the code for `target`, from the first source whose code it accepts.
    pub fn load<T>(&self, target: &str, load: impl Fn(Vec<u8>) -> Result<T>) -> Result<T> {
        let cached = cache_folder().map(|folder| folder.join(self.file_name(target)));
        if let Some(loaded) = cached.as_ref().and_then(|path| load(unseal(std::fs::read(path).ok()?)?).ok()) {
            return Ok(loaded);
        }
        let compiled = if has_nvrtc() {
            // A cache that cannot be written only costs time.
            self.compile(target).inspect(|code| _ = cached.as_ref().map(|path| store(path, code))).and_then(&load)
        } else {
            Err(Error::machine("the NVRTC library (libnvrtc) was not found").remedy(
                "install the CUDA toolkit and put its lib64 folder on LD_LIBRARY_PATH, \
                    or use the release archive, which needs only the driver",
            ))
        };
        compiled.or_else(|error| self.carried().map_or(Err(error), load))
    }
}

fn cache_folder() -> Option<PathBuf> {
    let from = |name: &str, below: &str| {
        std::env::var_os(name).filter(|path| !path.is_empty()).map(|path| Path::new(&path).join(below))
    };
    from("XDG_CACHE_HOME", "slipline").or_else(|| from("HOME", ".cache/slipline"))
}

fn checksum(code: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    code.hash(&mut hasher);
    hasher.finish().to_le_bytes()
}

/// The driver trusts the lengths inside a file, so a damaged one must never reach it.
fn unseal(mut sealed: Vec<u8>) -> Option<Vec<u8>> {
    let sum = sealed.split_off(sealed.len().checked_sub(8)?);
    (sum == checksum(&sealed)).then_some(sealed)
}

fn store(path: &Path, code: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().expect("a file in the cache folder");
    std::fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    std::fs::write(&draft, [code, &checksum(code)].concat())?;
    draft.persist(path).map(|_| ()).map_err(|failed| failed.error)
}
