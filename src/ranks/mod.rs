//! The processes that share one model, and all that passes between them on the host.
//!
//! A method of [`Ranks`] that waits for the others or combines their values is collective: every rank must call it, in
//! the same order. So control flow may depend only on what such a call has returned. For one process alone, each returns at once.

mod faults;
mod halo;
mod launch;
mod meeting;
mod mpi;
mod traffic;

use bytemuck::Pod;
pub use halo::Halo;
pub use launch::{Claim, Refusal, describe_library, join};
use mpi::Mpi;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use traffic::Traffic;

/// This process, and the others that work on its model.
#[derive(Clone, Copy, Default)]
pub struct Ranks(Option<&'static World>);

struct World {
    mpi: Mpi,
    rank: usize,
    size: usize,
    meter: traffic::Meter,
}

/// The entries of a vector that this rank owns, which come first. A sum counts each entry on its owner alone.
#[derive(Clone, Copy)]
pub struct Owned {
    pub len: usize,
    pub ranks: Ranks,
}

impl Owned {
    /// Returns the whole of a vector that no other rank shares.
    pub fn all(len: usize) -> Self {
        Self { len, ranks: Ranks::ALONE }
    }
}

impl std::fmt::Debug for Ranks {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.size())
    }
}

impl Ranks {
    pub const ALONE: Self = Self(None);

    pub fn rank(self) -> usize {
        self.0.map_or(0, |world| world.rank)
    }

    pub fn size(self) -> usize {
        self.0.map_or(1, |world| world.size)
    }

    pub fn is_alone(self) -> bool {
        self.0.is_none()
    }

    /// The root prints, and writes the files.
    pub fn is_root(self) -> bool {
        self.rank() == 0
    }

    /// Waits for every rank. Every other collective starts with this or with a sum, which is how a fault is noticed.
    pub fn barrier(self) {
        self.sum(&mut [0.0]);
    }

    /// Replaces each value by its sum over the ranks.
    pub fn sum(self, values: &mut [f64]) {
        self.record(|traffic| traffic.sums += 1);
        self.0.iter().for_each(|world| values.chunks_mut(faults::SUMS).for_each(|values| world.sum(values)));
    }

    pub fn sums<const N: usize>(self, mut values: [f64; N]) -> [f64; N] {
        self.sum(&mut values);
        values
    }

    pub fn total(self, value: f64) -> f64 {
        self.sums([value])[0]
    }

    pub fn count(self, count: usize) -> usize {
        self.total(count as f64) as usize
    }

    pub fn any(self, holds: bool) -> bool {
        self.count(holds.into()) > 0
    }

    pub fn all(self, holds: bool) -> bool {
        !self.any(!holds)
    }

    pub fn max(self, value: f64) -> f64 {
        self.concat(vec![value]).into_iter().fold(value, f64::max)
    }

    /// Returns the largest of all ranks' values, if any has one.
    pub fn largest(self, values: impl IntoIterator<Item = f64>) -> Option<f64> {
        self.gather_all(values.into_iter().reduce(f64::max)).into_iter().reduce(f64::max)
    }

    pub fn min(self, value: f64) -> f64 {
        -self.max(-value)
    }

    /// Returns the value that would stand at `place` if all ranks' `values`, none of them negative, were sorted.
    pub fn nth(self, mut values: Vec<f64>, place: usize) -> f64 {
        if self.is_alone() {
            return *values.select_nth_unstable_by(place, f64::total_cmp).1;
        }
        values.sort_unstable_by(f64::total_cmp);
        // Such numbers are in the order of their bits, so the answer is found bit by bit.
        let below = |bits: u64| self.count(values.partition_point(|value| value.to_bits() < bits));
        f64::from_bits(
            (0..63).rev().fold(0, |bits, bit| if below(bits | 1 << bit) <= place { bits | 1 << bit } else { bits }),
        )
    }

    /// Returns where each rank's `count` items start in the list of all, and then its length.
    pub fn starts(self, count: usize) -> Vec<usize> {
        let mut starts = vec![0];
        self.concat(vec![count]).iter().for_each(|count| starts.push(starts[starts.len() - 1] + count));
        starts
    }

    /// Returns all ranks' values, end to end.
    pub fn concat<T: Pod>(self, values: Vec<T>) -> Vec<T> {
        let Some(world) = self.0 else { return values };
        self.barrier();
        world.mpi.all_gather(&values, world.size).0
    }

    /// Returns each rank's value.
    pub fn gather<T: Serialize + DeserializeOwned>(self, value: T) -> Vec<T> {
        let Some(world) = self.0 else { return vec![value] };
        self.barrier();
        let (bytes, lengths) = world.mpi.all_gather(&postcard::to_stdvec(&value).expect("plain data"), world.size);
        let mut rest = &bytes[..];
        let parts = lengths.into_iter().map(|length| rest.split_off(..length).expect("the lengths add up"));
        parts.map(|part| postcard::from_bytes(part).expect("every rank runs the same program")).collect()
    }

    /// Returns all ranks' items, end to end.
    pub fn gather_all<T: Serialize + DeserializeOwned>(self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        self.gather(Vec::from_iter(items)).into_iter().flatten().collect()
    }

    /// Returns the value of the first rank that has one.
    pub fn first<T: Serialize + DeserializeOwned>(self, value: Option<T>) -> Option<T> {
        self.gather_all(value).into_iter().next()
    }

    /// Returns what `make` gives on the root, which alone calls it.
    pub fn of_root<T: Serialize + DeserializeOwned>(self, make: impl FnOnce() -> T) -> T {
        self.first(self.is_root().then(make)).expect("there is a root")
    }

    /// Sends each rank its list, and returns the list from each.
    pub fn all_to_all<T: Pod>(self, lists: Vec<Vec<T>>) -> Vec<Vec<T>> {
        let Some(world) = self.0 else { return lists };
        self.barrier();
        let lengths = world.mpi.all_to_all(&lists.iter().map(Vec::len).collect::<Vec<_>>());
        let mut received: Vec<_> = lengths.into_iter().map(|length| vec![T::zeroed(); length]).collect();
        let sends = lists.iter().map(Vec::as_slice).enumerate();
        world.mpi.transfer(sends, received.iter_mut().map(Vec::as_mut_slice).enumerate(), || ());
        received
    }

    /// Puts each question to the rank that stands beside it, and returns the answers in the same order.
    pub fn ask<Q: Pod, A: Pod>(self, questions: &[(usize, Q)], answer: impl Fn(Q) -> A) -> Vec<A> {
        let mut lists = vec![Vec::new(); self.size()];
        questions.iter().for_each(|&(rank, question)| lists[rank].push(question));
        let answers = self.all_to_all(lists).into_iter().map(|list| list.into_iter().map(&answer).collect());
        let mut answers: Vec<_> = self.all_to_all(answers.collect()).into_iter().map(Vec::into_iter).collect();
        questions.iter().map(|&(rank, _)| answers[rank].next().expect("each question is answered")).collect()
    }

    /// Hands the root each rank's `values` in turn, so that it never holds them all. Only the root calls `take`.
    pub fn funnel<T: Pod, E>(self, values: &[T], mut take: impl FnMut(&[T]) -> Result<(), E>) -> Result<(), E> {
        let Some(world) = self.0 else { return take(values) };
        let lengths = self.concat(vec![values.len()]);
        if !self.is_root() {
            world.mpi.transfer([(0, values)], [], || ());
            return Ok(());
        }
        // After a fault the rest is still received, since its ranks are waiting to send it.
        lengths.into_iter().enumerate().skip(1).fold(take(values), |result, (rank, length)| {
            let mut piece = vec![T::zeroed(); length];
            world.mpi.transfer([], [(rank, &mut piece[..])], || ());
            result.and_then(|()| take(&piece))
        })
    }

    /// Returns this rank's place among those with the same `key`, and how many they are.
    pub fn among(self, key: String) -> [usize; 2] {
        let keys = self.gather(key.clone());
        [self.rank(), self.size()].map(|end| keys[..end].iter().filter(|other| **other == key).count())
    }

    /// Ends the use of MPI, once every rank has come here. A launcher kills the rest when one exits with an error.
    pub fn finish(self) {
        self.barrier();
        self.0.iter().for_each(|world| world.mpi.finalize());
    }

    /// Ends every rank at once, if there are others.
    pub fn abort(self, code: u8) {
        self.0.iter().for_each(|world| world.mpi.abort(code.into()));
    }
}
