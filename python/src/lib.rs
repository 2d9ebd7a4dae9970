//! Hands Slipline's public interface to `slipline/runs.py`. Whatever takes time lets go of the interpreter.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use slipline::{Array, Backend, Model, Options, Stages};

/// Each step allocates and frees large arrays. The system's allocator would fault their pages in every time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::import_exception!(slipline.errors, InputError);
pyo3::import_exception!(slipline.errors, MachineError);

fn raise(error: slipline::Error) -> PyErr {
    if error.is_bad_input() { InputError::new_err(error.to_string()) } else { MachineError::new_err(error.to_string()) }
}

/// The bytes of an array, and the length of its rows.
type Rows<'py> = (Bound<'py, PyBytes>, usize);

fn rows<'py>(py: Python<'py>, array: Array) -> Rows<'py> {
    (PyBytes::new(py, &array.values().iter().flat_map(|own| own.to_ne_bytes()).collect::<Vec<_>>()), array.width())
}

#[pyclass(frozen)]
struct Stage(slipline::Stage);

#[pymethods]
impl Stage {
    fn summary(&self) -> String {
        self.0.to_json()
    }

    fn names(&self, py: Python) -> Vec<String> {
        py.detach(|| self.0.array_names().map(String::from).collect())
    }

    fn points<'py>(&self, py: Python<'py>) -> Rows<'py> {
        rows(py, py.detach(|| self.0.points()))
    }

    fn cells(&self, py: Python) -> Vec<Vec<usize>> {
        py.detach(|| self.0.cells().collect())
    }

    fn array<'py>(&self, py: Python<'py>, name: &str, is_on_cells: bool) -> Option<Rows<'py>> {
        let found = py.detach(|| if is_on_cells { self.0.cell_array(name) } else { self.0.point_array(name) });
        found.map(|array| rows(py, array))
    }
}

/// One thread may `interrupt` a run while another is in one of its other methods.
#[pyclass(frozen)]
#[derive(Default)]
struct Run {
    stages: Mutex<Option<Stages>>,
    interrupted: Arc<AtomicBool>,
}

impl Run {
    fn with<T: Send>(&self, py: Python, work: impl FnOnce(&mut Option<Stages>) -> T + Send) -> T {
        py.detach(|| work(&mut self.stages.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl Run {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Builds the deck at `path`, or else that of `text`, and starts to solve it.
    fn start(
        &self,
        py: Python,
        deck: (Option<PathBuf>, &str),
        settings: Vec<String>,
        backend: &str,
        output: Option<PathBuf>,
    ) -> PyResult<()> {
        let backend = match backend {
            "auto" => Backend::Auto,
            "cpu" => Backend::Cpu,
            "cuda" => Backend::Cuda,
            _ => {
                return Err(InputError::new_err(format!(
                    "there is no back end `{backend}`; the choices are: auto, cpu, cuda"
                )));
            }
        };
        let options = output
            .into_iter()
            .fold(Options::default().backend(backend).interrupt(self.interrupted.clone()), Options::output);
        let ((path, text), settings) = (deck, settings.iter().map(String::as_str).collect::<Vec<_>>());
        let start = |stages: &mut Option<Stages>| {
            let model =
                path.map_or_else(|| Model::from_toml_with(text, &settings), |path| Model::from_file(path, &settings))?;
            *stages = Some(model.stages(&options));
            Ok(())
        };
        self.with(py, start).map_err(raise)
    }

    fn next(&self, py: Python) -> PyResult<Option<Stage>> {
        self.with(py, |stages| stages.as_mut()?.next()).map(|own| own.map(Stage).map_err(raise)).transpose()
    }

    /// Returns the summary of the run, and then that of each of its design cases.
    fn finish(&self, py: Python) -> PyResult<Vec<String>> {
        let results = self.with(py, |stages| stages.take().map(Stages::finish));
        let results = results.ok_or_else(|| PyValueError::new_err("the run has been closed"))?.map_err(raise)?;
        let text = results.to_json();
        let summary: serde_json::Value = serde_json::from_str(&text).expect("a summary is JSON");
        let names = summary["design"].as_object().into_iter().flat_map(|cases| cases.keys());
        Ok([text].into_iter().chain(names.filter_map(|name| Some(results.design(name)?.to_json()))).collect())
    }

    fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }

    /// Stops the run, and waits for its files to be closed.
    fn close(&self, py: Python) {
        self.interrupt();
        self.with(py, |stages| *stages = None);
    }
}

/// Turns JSON into TOML: a whole document, or else one value.
#[pyfunction]
fn to_toml(json: &str, is_document: bool) -> PyResult<String> {
    let refuse = |cause: &dyn std::fmt::Display| InputError::new_err(format!("a deck cannot hold this: {cause}"));
    let value: toml::Value = serde_json::from_str(json).map_err(|cause| refuse(&cause))?;
    if is_document { toml::to_string(&value).map_err(|cause| refuse(&cause)) } else { Ok(value.to_string()) }
}

#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| slipline::command_line_of(arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Run>()?;
    module.add_class::<Stage>()?;
    module.add_function(wrap_pyfunction!(to_toml, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)
}
