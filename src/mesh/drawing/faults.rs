//! Names what is wrong with a drawing, and where.

use std::collections::BTreeMap;

use spade::Triangulation as _;

use super::arrangement::{Arrangement, Piece, tree_of};
use super::curve::{Point, left_of};
use super::layout::{Effect, Fill};
use super::paths::{Owner, Path};
use super::triangulation::{Face, Triangulation, position};
use super::{Drawing, Figure, Region, Role};
use crate::error::{Error, Result};
use crate::text::{excerpt, show, show_place};

/// Air between two regions is a crack if it is narrower than this share of its length.
const CRACK: f64 = 0.02;
const CLOSE_IT: &str = "give both regions the same corners there, or let the earlier one reach under the later";

fn place(point: Point) -> String {
    show_place(point.as_slice())
}

/// Returns an error that reads "the region `name` `complaint`".
fn of_region(drawing: &Drawing, region: usize, complaint: String) -> Error {
    let region = &drawing.regions[region];
    region.place.error(format!("the region `{}` {complaint}", region.name))
}

/// Refuses an outline that crosses itself, or encloses nothing.
pub fn check_outlines(drawing: &Drawing, paths: &[Path], arrangement: &Arrangement) -> Result<()> {
    let (mut visits, mut twice) = (vec![BTreeMap::<u32, usize>::new(); paths.len()], vec![None; paths.len()]);
    for piece in &arrangement.pieces {
        for (k, &path) in piece.paths.iter().enumerate() {
            piece.ends.iter().for_each(|&node| *visits[path].entry(node).or_default() += 1);
            twice[path] = twice[path].or(piece.paths[..k].contains(&path).then(|| piece.curve.at(0.5)));
        }
    }
    for (index, region) in paths.iter().enumerate().filter_map(|(index, path)| Some((index, path.region()?))) {
        let crossing =
            visits[index].iter().find(|visit| *visit.1 > 2).map(|visit| arrangement.points[*visit.0 as usize]);
        let complaint = match (twice[index], crossing) {
            _ if visits[index].is_empty() => format!("has no area at {}", place(paths[index].curves[0].ends[0])),
            (Some(at), _) => format!("runs back along itself, and has no width, at {}", place(at)),
            (_, Some(at)) => format!("crosses or touches itself at {}", place(at)),
            _ => continue,
        };
        return Err(of_region(drawing, region, complaint).remedy("list its corners once each, in order around it"));
    }
    Ok(())
}

/// Refuses a region of which nothing is left among the `fills`.
pub fn check_regions<'a>(
    drawing: &Drawing,
    paths: &[Path],
    fills: impl Iterator<Item = &'a Fill>,
    effects: &[Effect],
) -> Result<()> {
    let has_acted = |region: usize| effects[region].covers_ground || effects[region].adds_ground;
    let mut is_left: Vec<bool> = drawing.regions.iter().map(|region| region.role == Role::Hole).collect();
    fills.filter_map(|fill| fill.regions()).flatten().for_each(|region| is_left[region] = true);
    let Some(region) = (0..is_left.len()).find(|&region| !has_acted(region) || !is_left[region]) else { return Ok(()) };
    let at =
        place(paths.iter().find(|path| path.region() == Some(region)).expect("a region has a path").curves[0].ends[0]);
    Err(if has_acted(region) {
        of_region(drawing, region, format!("at {at} is wholly covered by later ones")).remedy(
            "a later region is cut out of the earlier ones: draw the larger first, and layers from the top down",
        )
    } else {
        of_region(drawing, region, format!("at {at} takes in none of the ground that is drawn before it"))
            .remedy("check its coordinates, and draw it after the ground that it divides")
    })
}

/// Words the warning for a pit that is drawn too large, and so adds ground.
pub fn overhang(region: &Region) -> String {
    format!(
        "the region `{}` reaches beyond the ground drawn before it, and `regions = \"all\"` makes all of it ground until it \
         is dug; if it is a pit, draw it within the ground or name the materials' regions, and if it is fill, name it in a material",
        excerpt(&region.name)
    )
}

/// Returns which faces can be reached from one without a change between ground and no ground.
fn reach(triangulation: &Triangulation, start: Face, fill: &impl Fn(Face) -> Fill) -> Vec<bool> {
    let (mut reached, mut faces) = (vec![false; triangulation.delaunay.num_all_faces()], vec![start]);
    while let Some(face) = faces.pop() {
        if fill(face).is_ground() == fill(start).is_ground() && !std::mem::replace(&mut reached[face.index()], true) {
            faces.extend(face.adjacent_edges().iter().filter_map(|edge| edge.rev().face().as_inner()));
        }
    }
    reached
}

/// Refuses a crack between regions, a void that nobody drew, and ground that is not joined to the rest.
pub fn check_gaps(
    drawing: &Drawing,
    triangulation: &Triangulation,
    fill: &impl Fn(Face) -> Fill,
    pieces: &[Piece],
    sides: &[[Fill; 2]],
) -> Result<()> {
    let faces = || triangulation.delaunay.inner_faces();
    let tree = tree_of(pieces);
    // For a piece that faces the air, this returns the region beside it, and its curve with the air on the left.
    let bare = |piece: usize| match sides[piece] {
        [Fill::Air, Fill::Ground([own, _])] => Some((own, pieces[piece].curve)),
        [Fill::Ground([own, _]), Fill::Air] => Some((own, pieces[piece].curve.reversed())),
        _ => None,
    };
    for (own, curve) in (0..pieces.len()).filter_map(bare) {
        let (middle, widest) = (curve.at(0.5), CRACK * curve.length());
        for (other, facing) in
            tree.locate_within_distance(middle.into(), widest * widest).filter_map(|near| bare(near.data))
        {
            let (t, gap) = (facing.fraction(middle), facing.nearest(middle) - middle);
            let is_across =
                gap.dot(&left_of(curve.tangent(0.5))) > 0.0 && facing.tangent(t).dot(&curve.tangent(0.5)) < -0.9;
            if other != own && is_across && (0.0..=1.0).contains(&t) {
                let (width, name) = (show(gap.norm()), &drawing.regions[other].name);
                return Err(of_region(
                    drawing,
                    own,
                    format!("leaves a gap of {width} to `{name}` at {}", place(middle)),
                )
                .remedy(format!("{CLOSE_IT}; if the gap is meant, draw it as a region with `hole = true`")));
            }
        }
    }
    let outside = reach(triangulation, triangulation.outside(), fill);
    let voids = faces().filter(|&face| fill(face) == Fill::Air && !outside[face.index()]);
    if let Some(void) = voids.max_by(|a, b| a.area().total_cmp(&b.area())) {
        let at = place(void.vertices().map(position).iter().sum::<Point>() / 3.0);
        return Err(Error::input(format!("the regions enclose a gap at {at}"))
            .remedy(format!("{CLOSE_IT}; if it is meant to be empty, draw it as a region with `hole = true`")));
    }
    let first = faces().filter(|&face| fill(face).is_ground()).min_by_key(|&face| fill(face));
    let joined = reach(triangulation, first.ok_or_else(|| Error::input("the drawing leaves no ground"))?, fill);
    let mut bodies = [Vec::new(), Vec::new()];
    for face in faces().filter(|&face| fill(face).is_ground()) {
        let beside = face.adjacent_edges().into_iter().filter_map(|edge| triangulation.piece(edge));
        bodies[usize::from(joined[face.index()])].extend(beside.map(|(piece, _)| (piece, fill(face))));
    }
    let [apart, main] = bodies;
    let main = tree_of(&main.iter().map(|&(piece, _)| pieces[piece].clone()).collect::<Vec<_>>());
    let corners = apart.iter().flat_map(|&(piece, fill)| pieces[piece].curve.ends.map(|corner| (corner, fill)));
    let gaps = corners
        .filter_map(|(at, fill)| Some((main.nearest_neighbor(at.into())?.geom().distance(at), at, fill.regions()?)));
    gaps.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Ok(()), |(gap, at, [own, _])| {
        let how = if gap > 0.0 { format!("there is a gap of {}", show(gap)) } else { "they only touch".into() };
        Err(of_region(drawing, own, format!("is not joined to the rest of the ground: {how} at {}", place(at)))
            .remedy(CLOSE_IT))
    })
}

/// Refuses a line or a point that leaves the ground.
pub fn check_marks(
    drawing: &Drawing,
    paths: &[Path],
    arrangement: &Arrangement,
    sides: &[[Fill; 2]],
    is_in_ground: impl Fn(u32) -> bool,
) -> Result<()> {
    let in_air = arrangement.pieces.iter().zip(sides).filter(|(_, sides)| !sides.iter().any(|fill| fill.is_ground()));
    let lines = in_air.flat_map(|(piece, _)| piece.paths.iter().map(|&path| (path, piece.curve.at(0.5))));
    let starts = arrangement.starts.iter().enumerate().filter(|start| !is_in_ground(*start.1));
    for (path, at) in lines.chain(starts.map(|(path, &node)| (path, arrangement.points[node as usize]))) {
        if let Owner::Mark(mark) = paths[path].owner
            && let mark = &drawing.marks[mark]
            && !matches!(mark.figure, Figure::Box(_))
        {
            return Err(mark
                .place
                .error(format!("the group `{}` is outside the ground at {}", mark.name, place(at)))
                .remedy("keep it inside the regions, or on their sides"));
        }
    }
    Ok(())
}
