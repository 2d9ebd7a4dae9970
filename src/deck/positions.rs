//! `[groups]` and `[lines]`: parts of the model that are given by position.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_inline_default::serde_inline_default;

use super::node::Name;
use super::reader::by_hand;
use super::values::Vector;
use crate::tensor::{Vec3, bounds};

const MAX_POINTS: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
pub struct GroupKeys {
    /// Two opposite corners. The group takes what lies wholly inside.
    r#box: Corners,
}

impl GroupKeys {
    /// The lowest and the highest corner.
    pub fn bounds(self) -> [Vec3; 2] {
        bounds(self.r#box.0.map(|corner| corner.0))
    }
}

struct Corners([Vector; 2]);

by_hand!(
    Corners,
    |field| {
        let corners = field.list_of(2, "opposite corners")?;
        Ok(Self([corners[0].read()?, corners[1].read()?]))
    },
    <[Vector; 2]>::json_schema
);

#[serde_inline_default]
#[derive(Deserialize, JsonSchema)]
pub struct LineKeys {
    /// The first point.
    from: Vector,
    /// The last point.
    to: Vector,
    /// The number of points, with both ends.
    #[serde_inline_default(101)]
    #[schemars(range(min = 2, max = MAX_POINTS))]
    points: usize,
}

/// Evenly spaced probes.
#[derive(Clone, Debug)]
pub struct LineSpec {
    pub name: Name,
    pub ends: [Vec3; 2],
    pub points: usize,
}

impl From<(Name, LineKeys)> for LineSpec {
    fn from((name, keys): (Name, LineKeys)) -> Self {
        Self { name, ends: [keys.from.0, keys.to.0], points: keys.points }
    }
}
