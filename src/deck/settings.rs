//! `[solver]`, `[output]` and `[[check]]`.

use super::field::Field;
use super::node::Name;
use super::stage::StageSpec;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Newton,
    InitialStiffness,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linear {
    Auto,
    Cg,
    Bicgstab,
    Gmres,
    Direct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preconditioner {
    Multigrid,
    Jacobi,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spmv {
    Blocked,
    Cusparse,
}

#[derive(Clone, Copy, Debug)]
pub struct Solver {
    pub method: Method,
    pub tolerance: f64,
    pub linear: Linear,
    /// `None` is multigrid, unless the model is small enough for a direct solve.
    pub preconditioner: Option<Preconditioner>,
    pub spmv: Spmv,
}

impl Default for Solver {
    fn default() -> Self {
        Self {
            method: Method::Newton,
            tolerance: 1e-6,
            linear: Linear::Auto,
            preconditioner: None,
            spmv: Spmv::Blocked,
        }
    }
}

impl Solver {
    pub fn read(field: &Field) -> Result<Self> {
        let table = field.table(&["method", "tolerance", "linear", "preconditioner", "spmv"])?;
        let methods = [("newton", Method::Newton), ("initial-stiffness", Method::InitialStiffness)];
        let linear = [
            ("auto", Linear::Auto),
            ("cg", Linear::Cg),
            ("bicgstab", Linear::Bicgstab),
            ("gmres", Linear::Gmres),
            ("direct", Linear::Direct),
        ];
        let preconditioners = [
            ("multigrid", Preconditioner::Multigrid),
            ("jacobi", Preconditioner::Jacobi),
            ("none", Preconditioner::None),
        ];
        let products = [("blocked", Spmv::Blocked), ("cusparse", Spmv::Cusparse)];
        let default = Self::default();
        Ok(Self {
            method: table.read("method", |field| field.choice(&methods))?.unwrap_or(default.method),
            tolerance: table.read("tolerance", |field| field.within(1e-14..=0.1))?.unwrap_or(default.tolerance),
            linear: table.read("linear", |field| field.choice(&linear))?.unwrap_or(default.linear),
            preconditioner: table.read("preconditioner", |field| field.choice(&preconditioners))?,
            spmv: table.read("spmv", |field| field.choice(&products))?.unwrap_or(default.spmv),
        })
    }
}

/// When fields are saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fields {
    #[default]
    Steps,
    Stages,
    None,
}

impl Fields {
    pub fn read(output: &Field) -> Result<Self> {
        let choices = [("steps", Self::Steps), ("stages", Self::Stages), ("none", Self::None)];
        Ok(output.table(&["fields"])?.read("fields", |field| field.choice(&choices))?.unwrap_or_default())
    }
}

#[derive(Clone, Debug)]
pub struct Check {
    pub stage: usize,
    /// A dotted path into the stage's summary.
    pub value: Name,
    pub expect: Option<f64>,
    /// The lowest and highest value that pass.
    pub range: [f64; 2],
    pub source: String,
}

impl Check {
    pub fn read(field: &Field, stages: &[StageSpec]) -> Result<Self> {
        let table = field.table(&["stage", "value", "expect", "within", "between", "source"])?;
        let find_stage = |field: &Field| {
            let Ok(name) = field.text() else { return Ok(field.count(1..=stages.len())? - 1) };
            let names: Vec<&str> = stages.iter().map(|stage| stage.name.as_str()).collect();
            let unknown = || field.error(format!("names the unknown stage `{name}`")).suggest(name, &names);
            names.iter().position(|&known| known == name).ok_or_else(unknown)
        };
        let expect = table.read("expect", Field::number)?;
        let range = match (expect, table.get("within"), table.get("between")) {
            (Some(expect), Some(within), None) => {
                let margin = within.not_negative()? * expect.abs();
                [expect - margin, expect + margin]
            }
            (_, None, Some(between)) => match between.vector(2)? {
                [low, high, _] if low <= high => [low, high],
                _ => return Err(between.error("must give the lower limit first")),
            },
            _ => return Err(field.error("needs either `expect` with `within`, or `between`")),
        };
        Ok(Self {
            stage: table.read("stage", find_stage)?.unwrap_or(stages.len() - 1),
            value: table.need("value")?.name()?,
            expect,
            range,
            source: table.read("source", Field::text)?.unwrap_or_default().into(),
        })
    }
}
