//! The loads that a limit-load stage scales, in the deck's own terms.

use super::loads::{LoadTarget, Loads};
use crate::deck::{Load, StageSpec};
use crate::error::Result;
use crate::tensor::Vec3;

/// One load at load factors of 0 and 1.
#[derive(Clone, Debug)]
pub struct Scaled {
    /// The deck's key, and its group if it has one.
    pub key: &'static str,
    pub group: Option<String>,
    pub is_vector: bool,
    /// The load at factors of 0 and 1. A scalar load is the first component of each.
    ends: [Vec3; 2],
}

impl Scaled {
    pub fn at(&self, factor: f64) -> Vec3 {
        let [from, to] = self.ends;
        std::array::from_fn(|k| from[k] + factor * (to[k] - from[k]))
    }
}

/// The loads of `spec` that differ between its `ends`.
pub fn list(spec: &StageSpec, ground: &LoadTarget, ends: [&Loads; 2]) -> Result<Vec<Scaled>> {
    let number = |value: f64| [value, 0.0, 0.0];
    let mut scaled = Vec::new();
    for (name, load) in &spec.loads {
        let value = |loads: &Loads| -> Result<Vec3> {
            Ok(match loads.clone().take(ground.groups, name, load)? {
                Some(Load::Pressure(Some(pressure)) | Load::Surcharge(pressure)) => number(pressure),
                Some(Load::Traction(vector) | Load::Force(vector)) => vector,
                Some(Load::Moment(vector)) => {
                    if ground.domain.dim() == 2 {
                        number(vector[2])
                    } else {
                        vector
                    }
                }
                _ if matches!(load, Load::Pressure(_)) => number(loads.free_water_on(ground, name)?),
                _ => [0.0; 3],
            })
        };
        let is_vector = matches!(load, Load::Traction(_) | Load::Force(_))
            || (matches!(load, Load::Moment(_)) && ground.domain.dim() == 3);
        let ends = [value(ends[0])?, value(ends[1])?];
        scaled.push(Scaled { key: load.key(), group: Some(name.text.clone()), is_vector, ends });
    }
    scaled.push(Scaled { key: "gravity", group: None, is_vector: false, ends: ends.map(|end| number(end.gravity)) });
    scaled.push(Scaled { key: "seismic", group: None, is_vector: true, ends: ends.map(|end| end.seismic) });
    scaled.retain(|load| load.ends[0] != load.ends[1]);
    Ok(scaled)
}
