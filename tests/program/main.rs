//! Tests of the `slipline` program, as a user runs it.

mod accuracy;
mod answers;
mod collapse;
mod commands;
mod consolidation;
mod design;
mod drawn;
mod formats;
mod ground;
mod input;
mod interfaces;
mod invariance;
mod lab;
mod laws;
mod library;
mod meshes;
mod picture;
mod pyramids;
mod ranks;
mod references;
mod runs;
mod sample;
mod sand;
mod seepage;
mod shared;
mod soils;
mod storage;
mod structures;
mod terrain;
mod undrained;

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A file of the repository.
fn own(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

const PROGRAM: &str = env!("CARGO_BIN_EXE_slipline");

/// An empty folder to work in, with the launcher of MPI and the number of ranks if commands are run on several.
struct Site(TempDir, Option<(&'static str, usize)>);

/// Returns a command that starts so many tasks of a program, which reach each other only on this machine.
fn under(launcher: &str, count: usize, program: &str) -> Command {
    let mut command = Command::new(launcher);
    let open_mpi = [
        ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
        ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
        ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
        ("OMPI_MCA_btl", "self,tcp"),
        ("OMPI_MCA_btl_tcp_if_include", "lo"),
    ];
    command.envs(open_mpi).args(["-n", &count.to_string(), program]).stdin(std::process::Stdio::null());
    command
}

struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code().unwrap_or(-1), out, err }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no `{text}` in:\n{}{}", self.out, self.err);
        self
    }
}

impl Site {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), None)
    }

    fn on(self, launcher: &'static str, count: usize) -> Self {
        Self(self.0, (count > 1).then_some((launcher, count)))
    }

    /// With `deck` as `a.toml`.
    fn with(deck: &str) -> Self {
        let site = Self::new();
        site.write("a.toml", deck);
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command =
            self.1.map_or_else(|| Command::new(PROGRAM), |(launcher, count)| under(launcher, count, PROGRAM));
        command.args(arguments).current_dir(self.0.path());
        // `TEST_BACKEND=cuda` takes every test that solves to the GPU.
        let solves = ["run", "verify", "sweep", "sample"].contains(&arguments[0]) && !arguments.contains(&"--backend");
        if let Some(backend) = std::env::var_os("TEST_BACKEND").filter(|_| solves) {
            command.arg("--backend").arg(backend);
        }
        command
    }

    fn slipline(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs `a.toml` with these settings.
    fn run(&self, settings: &[&str]) -> Ran {
        self.slipline(
            &[vec!["run", "a.toml"], settings.iter().flat_map(|setting| ["--set", setting]).collect()].concat(),
        )
    }

    /// A column of numbers in the history.
    fn history(&self, name: &str) -> Vec<f64> {
        let mut table = csv::Reader::from_path(self.path("output/a/history.csv")).unwrap();
        let column = table.headers().unwrap().iter().position(|own| own == name).unwrap();
        table.records().map(|row| row.unwrap()[column].parse().unwrap()).collect()
    }

    fn summary(&self) -> Value {
        serde_json::from_str(&self.read("output/a/summary.json")).unwrap()
    }

    /// Runs to completion, and returns the stages of the summary.
    #[track_caller]
    fn solve(&self, settings: &[&str]) -> Vec<Value> {
        self.run(settings).exits(0);
        self.summary()["stages"].as_array().unwrap().clone()
    }
}

#[track_caller]
fn number(stage: &Value, path: &str) -> f64 {
    path.split('.').fold(stage, |value, key| &value[key]).as_f64().unwrap_or_else(|| panic!("no {path} in {stage:#}"))
}

#[track_caller]
fn near(actual: f64, expected: f64, tolerance: f64) {
    let scale = if expected == 0.0 { 1.0 } else { expected.abs() };
    assert!((actual - expected).abs() <= tolerance * scale, "{actual} is not within {tolerance} of {expected}");
}

/// A column 10 high in one soil, on rollers. Its constrained modulus is 24,000.
const COLUMN: &str = r#"
analysis = "plane-strain"
mesh.box = { from = [0, 0], to = [2, 10], cells = [2, 10] }
material.soil = { young = 2e4, poisson = 0.25, cohesion = 50, friction = 30, unit_weight = 20 }
supports = { xmin = "x", xmax = "x", ymin = "xy" }
stage = [{}]
probes = { top = [1, 10], middle = [1, 5], base = [1, 0] }
"#;

/// Half of a strip footing on weightless soil, part of the way to collapse at about 150.
const STRIP: &str = r#"
analysis = "plane-strain"
mesh.box = { from = [0, -4], to = [6, 0], breaks = [[1], []], cells = [[4, 8], 8], growth = [[0.7, 1.4], 0.7], shape = "tri" }
groups.footing.box = [[0, 0], [1, 0]]
material.soil = { young = 2e4, poisson = 0.3, cohesion = 10, friction = 20, dilation = 20 }
supports = { xmin = "x", xmax = "x", ymin = "xy" }
stage = [{ steps = 4, pressure.footing = 110 }]
probes.centre = [0, 0]
"#;
