//! Counts what this rank sends, from which the time on other machines can be foretold.

use std::sync::Mutex;

use super::Ranks;

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    /// The sums over all ranks.
    pub sums: usize,
    /// The exchanges of ghosts, and their messages and bytes.
    pub exchanges: usize,
    pub messages: usize,
    pub bytes: usize,
}

#[derive(Default)]
pub struct Meter(Mutex<Traffic>);

impl Ranks {
    /// Adds to the counts.
    pub fn record(self, add: impl FnOnce(&mut Traffic)) {
        if let Some(world) = self.0 {
            add(&mut world.meter.0.lock().expect("counting never panics"));
        }
    }

    /// Returns the greatest of each count since the last call. It is collective.
    pub fn take_traffic(self) -> Traffic {
        let mut own = Traffic::default();
        self.record(|traffic| own = std::mem::take(traffic));
        let most = |count: usize| self.max(count as f64) as usize;
        Traffic {
            sums: most(own.sums),
            exchanges: most(own.exchanges),
            messages: most(own.messages),
            bytes: most(own.bytes),
        }
    }
}
