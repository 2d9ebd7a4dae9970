//! The keywords that make a mesh, as they were written.

use std::collections::BTreeSet;

use nalgebra::{Isometry3, Point3, Translation3, Unit, UnitQuaternion, Vector3};
use rustc_hash::FxHashMap;

use super::lines::{Lines, Location, items};
use super::scope::{Kind, Scope, numbers};
use crate::error::Result;
use crate::tensor::padded;
use crate::text;

/// These keywords move or make nodes and elements, so to skip one would be to misread the mesh.
const GENERATORS: [&str; 8] =
    ["NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY", "IMPORT", "SYMMETRICMODELGENERATION"];

/// These keywords make nodes move together, so the model is a different one without them.
const JOINTS: [&str; 14] = [
    "TIE",
    "EQUATION",
    "MPC",
    "COUPLING",
    "KINEMATICCOUPLING",
    "DISTRIBUTINGCOUPLING",
    "SHELLTOSOLIDCOUPLING",
    "RIGIDBODY",
    "EMBEDDEDELEMENT",
    "CONTACT",
    "CONTACTPAIR",
    "FASTENER",
    "CYCLICSYMMETRYMODEL",
    "PRE-TENSIONSECTION",
];

pub struct Instance {
    pub name: String,
    pub part: String,
    pub placement: Isometry3<f64>,
    pub own: Scope,
    pub at: Location,
}

#[derive(Default)]
pub struct Input {
    /// The parts, by their names in capitals.
    pub parts: FxHashMap<String, Scope>,
    pub instances: Vec<Instance>,
    pub root: Scope,
    pub skipped: BTreeSet<String>,
    pub joints: BTreeSet<String>,
}

/// Reads an instance's placement: a translation, and then a rotation about the line through two points.
fn read_placement(lines: &mut Lines) -> Result<Isometry3<f64>> {
    let (mut placement, mut line) = (Isometry3::identity(), String::new());
    while lines.data(&mut line)? {
        let step = match numbers(items(&line), &lines.at)?[..] {
            ref offset @ ([_] | [_, _] | [_, _, _]) => Translation3::from(padded::<3>(offset)).into(),
            [.., 0.0] => Isometry3::identity(),
            [ax, ay, az, bx, by, bz, angle] if [ax, ay, az] != [bx, by, bz] => {
                let axis = Unit::new_normalize(Vector3::new(bx - ax, by - ay, bz - az));
                Isometry3::rotation_wrt_point(
                    UnitQuaternion::from_axis_angle(&axis, angle.to_radians()),
                    Point3::new(ax, ay, az),
                )
            }
            _ => {
                return Err(lines
                    .at
                    .error("an instance takes an offset, and then two points on an axis with an angle"));
            }
        };
        placement = step * placement;
    }
    Ok(placement)
}

impl Input {
    pub fn parse(lines: &mut Lines) -> Result<Self> {
        let mut input = Self::default();
        let (mut part, mut in_instance): (Option<String>, bool) = (None, false);
        while let Some(keyword) = lines.keyword()? {
            let scope = match (&part, input.instances.last_mut().filter(|_| in_instance)) {
                (Some(part), _) => input.parts.entry(part.clone()).or_default(),
                (_, Some(instance)) => &mut instance.own,
                _ => &mut input.root,
            };
            if keyword.get("INPUT").is_some() && ["NODE", "ELEMENT"].contains(&keyword.name.as_str()) {
                lines.include(&keyword)?;
            }
            let surface_type = keyword.get("TYPE").unwrap_or("ELEMENT").to_uppercase();
            match keyword.name.as_str() {
                "NODE" => scope.read_nodes(&keyword, lines)?,
                "ELEMENT" => scope.read_elements(&keyword, lines)?,
                "NSET" => scope.read_set(Kind::Nodes, &keyword, lines)?,
                "ELSET" => scope.read_set(Kind::Elements, &keyword, lines)?,
                "SURFACE" if keyword.get("COMBINE").or(keyword.get("CROP")).is_some() => {
                    _ = input.skipped.insert("*SURFACE, COMBINE or CROP".into())
                }
                "SURFACE" if surface_type == "ELEMENT" => scope.read_surface(Kind::Faces, &keyword, lines)?,
                "SURFACE" if surface_type == "NODE" => scope.read_surface(Kind::Nodes, &keyword, lines)?,
                "SOLIDSECTION" => {
                    scope.add_section(&keyword);
                    input.skipped.insert("*SOLID SECTION".into());
                }
                name if JOINTS.contains(&name) => {
                    _ = input.joints.insert(format!("*{}", text::excerpt(&keyword.label)))
                }
                "PART" => {
                    let name = part.insert(keyword.need("NAME")?.to_uppercase());
                    if input.parts.insert(name.clone(), Scope::default()).is_some() {
                        return Err(keyword.at.error(format!("the part `{name}` is defined twice")));
                    }
                }
                "INSTANCE" => {
                    let (name, part) = (keyword.need("NAME")?.into(), keyword.need("PART")?.to_uppercase());
                    input.instances.push(Instance {
                        name,
                        part,
                        placement: read_placement(lines)?,
                        own: Scope::default(),
                        at: keyword.at,
                    });
                    in_instance = true;
                }
                "ENDPART" => part = None,
                "ENDINSTANCE" => in_instance = false,
                "ASSEMBLY" | "ENDASSEMBLY" => {}
                name if GENERATORS.contains(&name) || (name == "SYSTEM" && moves_nodes(lines)?) => {
                    return Err(keyword
                        .at
                        .error(format!("`*{}` is not supported, and the mesh would be wrong without it", keyword.label))
                        .remedy("export a flat file that lists every node and element in global coordinates"));
                }
                _ => _ = input.skipped.insert(format!("*{}", text::excerpt(&keyword.label))),
            }
        }
        if part.is_some() || in_instance {
            return Err(lines.at.error("the file ends inside a part or instance; is it cut short?"));
        }
        Ok(input)
    }
}

/// Whether a `*SYSTEM` differs from the global one.
fn moves_nodes(lines: &mut Lines) -> Result<bool> {
    let (mut values, mut line) = (Vec::new(), String::new());
    while lines.data(&mut line)? {
        values.extend(numbers(items(&line), &lines.at)?);
    }
    // A system may give its origin alone, or leave out its second axis.
    Ok(![0., 0., 0., 1., 0., 0., 0., 1., 0.].starts_with(&values))
}
