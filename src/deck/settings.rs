//! `[solver]`, `[output]` and `[[check]]`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_inline_default::serde_inline_default;

use super::field::Field;
use super::node::Name;
use super::stage::StageSpec;
use super::values::Placed;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Newton,
    InitialStiffness,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Linear {
    Auto,
    Cg,
    Bicgstab,
    Gmres,
    Direct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Preconditioner {
    Multigrid,
    Jacobi,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Spmv {
    Blocked,
    Cusparse,
}

#[serde_inline_default]
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Solver {
    /// The iteration of a load stage. A collapse stage always uses Newton's method.
    #[serde_inline_default(Method::Newton)]
    pub method: Method,
    /// The tolerance on the force residual.
    #[serde_inline_default(1e-6)]
    #[schemars(range(min = 1e-14, max = 0.1))]
    pub tolerance: f64,
    /// The steps of each load stage are doubled until more would move its result by less than this share.
    #[schemars(range(min = 1e-4, max = 0.2))]
    pub step_accuracy: Option<f64>,
    /// The linear solver.
    #[serde_inline_default(Linear::Auto)]
    pub linear: Linear,
    /// Without one it is multigrid, unless the model is small enough for a direct solve.
    pub preconditioner: Option<Preconditioner>,
    /// The GPU's product of a sparse matrix and a vector.
    #[serde_inline_default(Spmv::Blocked)]
    pub spmv: Spmv,
}

impl Default for Solver {
    fn default() -> Self {
        serde_json::from_str("{}").expect("every key has a default")
    }
}

/// When fields are saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fields {
    #[default]
    Steps,
    Stages,
    None,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OutputKeys {
    /// When fields are saved.
    pub fields: Fields,
}

/// A check has either `expect` with `within`, or `between`.
#[derive(Deserialize, JsonSchema)]
pub struct CheckKeys {
    /// The name or number of a stage: the last by default.
    #[schemars(with = "Option<Name>", extend("minimum" = 1))]
    stage: Option<Field>,
    /// A path into that stage of summary.json.
    #[schemars(with = "String")]
    value: Name,
    /// The expected value.
    expect: Option<f64>,
    /// The error that is allowed, relative to `expect`.
    #[schemars(range(min = 0))]
    within: Option<f64>,
    /// The lowest and highest value that pass.
    between: Option<Placed<[f64; 2]>>,
    /// Where the expected value comes from.
    source: Option<String>,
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
    pub(super) fn new(Placed { value: keys, field }: Placed<CheckKeys>, stages: &[StageSpec]) -> Result<Self> {
        let range = match (keys.expect, keys.within, keys.between) {
            (Some(expect), Some(within), None) => [expect - within * expect.abs(), expect + within * expect.abs()],
            (_, None, Some(between)) if between.value.is_sorted() => between.value,
            (_, None, Some(between)) => return Err(between.field.error("must give the lower limit first")),
            _ => return Err(field.error("needs either `expect` with `within`, or `between`")),
        };
        let stage = keys.stage.map_or(Ok(stages.len() - 1), |stage| find_stage(&stage, stages))?;
        Ok(Self { stage, value: keys.value, expect: keys.expect, range, source: keys.source.unwrap_or_default() })
    }
}

/// The index of the stage that `field` names or numbers.
fn find_stage(field: &Field, stages: &[StageSpec]) -> Result<usize> {
    let Ok(name) = field.text() else { return Ok(field.count(1..=stages.len())? - 1) };
    let names: Vec<&str> = stages.iter().map(|stage| stage.name.as_str()).collect();
    let unknown = || field.error(format!("names the unknown stage `{name}`")).suggest(name, &names);
    names.iter().position(|&known| known == name).ok_or_else(unknown)
}
