//! Straight lines and circular arcs in the plane.

use std::f64::consts::FRAC_PI_2;

use nalgebra::{Rotation2, Vector2};
use rstar::{AABB, PointDistance, RTreeObject};

pub type Point = Vector2<f64>;

/// An arc that turns less than this is straight.
const STRAIGHT: f64 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub struct Curve {
    pub ends: [Point; 2],
    /// The angle through which the curve turns to the left, in radians.
    pub turn: f64,
}

/// Returns a vector turned a quarter to the left.
pub fn left_of(vector: Point) -> Point {
    Point::new(-vector.y, vector.x)
}

/// Returns a key that only equal points share.
pub fn bits(point: Point) -> [u64; 2] {
    [point.x, point.y].map(|x| (x + 0.0).to_bits())
}

/// Returns the box that extends by `reach` from a point along each axis.
pub fn around(point: Point, reach: f64) -> AABB<[f64; 2]> {
    AABB::from_corners(point.add_scalar(-reach).into(), point.add_scalar(reach).into())
}

impl Curve {
    pub fn straight(from: Point, to: Point) -> Self {
        Self { ends: [from, to], turn: 0.0 }
    }

    /// Returns an arc of less than a full turn, in parts of at most a quarter.
    pub fn arc(from: Point, to: Point, turn: f64) -> Vec<Self> {
        if turn.abs() < STRAIGHT || from == to {
            return vec![Self::straight(from, to)];
        }
        Self { ends: [from, to], turn }.parts((turn.abs() / FRAC_PI_2 - 1e-9).ceil() as usize).collect()
    }

    /// Returns the quarters of a circle, which meet at its crown, invert and sides.
    pub fn circle(centre: Point, radius: f64) -> Vec<Self> {
        let corners =
            [[radius, 0.0], [0.0, radius], [-radius, 0.0], [0.0, -radius]].map(|arm| centre + Point::from(arm));
        (0..4).map(|k| Self { ends: [corners[k], corners[(k + 1) % 4]], turn: FRAC_PI_2 }).collect()
    }

    /// Returns the straight lines from each of some points to the next.
    pub fn through(points: &[Point]) -> Vec<Self> {
        points.windows(2).map(|pair| Self::straight(pair[0], pair[1])).collect()
    }

    pub fn is_arc(&self) -> bool {
        self.turn != 0.0
    }

    pub fn chord(&self) -> Point {
        self.ends[1] - self.ends[0]
    }

    /// Returns the radius, which is infinite for a straight line.
    pub fn radius(&self) -> f64 {
        0.5 * self.chord().norm() / (0.5 * self.turn).sin().abs()
    }

    fn centre(&self) -> Point {
        self.ends[0] + 0.5 * (self.chord() + left_of(self.chord()) / (0.5 * self.turn).tan())
    }

    pub fn length(&self) -> f64 {
        if self.is_arc() { self.radius() * self.turn.abs() } else { self.chord().norm() }
    }

    /// Returns how far the middle of the curve lies from its chord.
    pub fn sagitta(&self) -> f64 {
        0.5 * self.chord().norm() * (0.25 * self.turn).tan().abs()
    }

    /// Returns the point at the fraction `t` of the length.
    pub fn at(&self, t: f64) -> Point {
        let half = 0.5 * self.turn;
        if t == 1.0 {
            self.ends[1]
        } else if self.is_arc() {
            self.ends[0] + Rotation2::new((t - 1.0) * half) * self.chord() * ((t * half).sin() / half.sin())
        } else {
            self.ends[0] + t * self.chord()
        }
    }

    /// Returns the unit tangent at the fraction `t` of the length.
    pub fn tangent(&self, t: f64) -> Point {
        Rotation2::new((t - 0.5) * self.turn) * self.chord().normalize()
    }

    pub fn part(&self, from: f64, to: f64) -> Self {
        Self { ends: [self.at(from), self.at(to)], turn: (to - from) * self.turn }
    }

    /// Yields `count` equal parts.
    pub fn parts(self, count: usize) -> impl Iterator<Item = Self> {
        (0..count).map(move |k| self.part(k as f64 / count as f64, (k + 1) as f64 / count as f64))
    }

    pub fn reversed(&self) -> Self {
        Self { ends: [self.ends[1], self.ends[0]], turn: -self.turn }
    }

    /// Returns the fraction at which a point lies beside the curve. It may be beyond the ends.
    pub fn fraction(&self, point: Point) -> f64 {
        if !self.is_arc() {
            return (point - self.ends[0]).dot(&self.chord()) / self.chord().norm_squared().max(f64::MIN_POSITIVE);
        }
        let (middle, arm) = (self.at(0.5) - self.centre(), point - self.centre());
        0.5 + middle.perp(&arm).atan2(middle.dot(&arm)) / self.turn
    }

    pub fn nearest(&self, point: Point) -> Point {
        self.at(self.fraction(point).clamp(0.0, 1.0))
    }

    pub fn distance(&self, point: Point) -> f64 {
        (point - self.nearest(point)).norm()
    }

    /// Returns the box around the curve, and a `margin` more.
    pub fn reach(&self, margin: f64) -> AABB<[f64; 2]> {
        let ([a, b], margin) = (self.ends, margin + self.sagitta());
        AABB::from_corners(a.inf(&b).add_scalar(-margin).into(), a.sup(&b).add_scalar(margin).into())
    }

    /// Returns the points where two curves cross, or touch to within a `tolerance`.
    pub fn crossings(&self, other: &Self, tolerance: f64) -> Vec<Point> {
        let mut points = match (self.is_arc(), other.is_arc()) {
            (false, false) => {
                // The answer lies exactly on the line that it is measured along, so an upright or level one is taken.
                let (along, across) = if other.chord().product() == 0.0 { (other, self) } else { (self, other) };
                let t = (across.ends[0] - along.ends[0]).perp(&across.chord()) / along.chord().perp(&across.chord());
                vec![along.at(t)]
            }
            (true, false) => self.on_line(other, tolerance),
            (false, true) => other.on_line(self, tolerance),
            (true, true) => self.on_circle(other, tolerance),
        };
        points.retain(|&point| self.distance(point) <= tolerance && other.distance(point) <= tolerance);
        points
    }

    /// Returns where this arc's circle meets an endless line.
    fn on_line(&self, line: &Self, tolerance: f64) -> Vec<Point> {
        let foot = line.at(line.fraction(self.centre()));
        let (height, radius) = ((foot - self.centre()).norm(), self.radius());
        let half = if radius - height > tolerance { (radius * radius - height * height).sqrt() } else { 0.0 };
        [-half, half].map(|along| foot + along * line.tangent(0.0)).into()
    }

    /// Returns where the circles of two arcs meet.
    fn on_circle(&self, other: &Self, tolerance: f64) -> Vec<Point> {
        let (between, radii) = (other.centre() - self.centre(), [self.radius(), other.radius()]);
        let apart = between.norm();
        if apart <= tolerance {
            return Vec::new();
        }
        let along = (0.5 * (apart + (radii[0].powi(2) - radii[1].powi(2)) / apart)).clamp(-radii[0], radii[0]);
        let overlap = (radii[0] + radii[1] - apart).min(apart - (radii[0] - radii[1]).abs());
        let half = if overlap > tolerance { (radii[0].powi(2) - along * along).sqrt() } else { 0.0 };
        [-half, half].map(|across| self.centre() + (along * between + across * left_of(between)) / apart).into()
    }
}

impl RTreeObject for Curve {
    type Envelope = AABB<[f64; 2]>;

    fn envelope(&self) -> Self::Envelope {
        self.reach(0.0)
    }
}

impl PointDistance for Curve {
    fn distance_2(&self, point: &[f64; 2]) -> f64 {
        self.distance((*point).into()).powi(2)
    }
}
