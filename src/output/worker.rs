//! Who performs the writer's tasks: a thread beside the solve, or on several ranks the solver's own.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{Scope, ScopedJoinHandle};

use super::helper::{Call, Helper};
use super::writer::{Task, Writer};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::ranks::Ranks;

pub enum Worker<'scope, 'a> {
    Thread(SyncSender<Vec<Task>>, ScopedJoinHandle<'scope, (Writer<'a>, Result<()>)>),
    /// Each task needs all ranks, whose messages must not cross those of the solve. This keeps the first fault.
    Ranks(Ranks, Role<'a>, Result<()>),
}

pub enum Role<'a> {
    Root(Box<Writer<'a>>),
    Helper(Box<Helper<'a>>),
}

impl<'a> Role<'a> {
    /// The root performs the `tasks`, and `then` some more work.
    fn perform(&mut self, ranks: Ranks, tasks: Vec<Task>, then: fn(&mut Writer<'a>) -> Result<()>) -> Result<()> {
        ranks.together(|| {
            match self {
                Self::Root(writer) => {
                    tasks.into_iter().try_for_each(|task| writer.perform(task)).and_then(|()| then(writer))?;
                    Call::Done.announce(ranks);
                }
                Self::Helper(helper) => helper.serve(tasks),
            }
            Ok(())
        })
    }
}

impl<'scope, 'a> Worker<'scope, 'a> {
    /// Starts the worker. Only the root has a `writer`.
    pub fn start(scope: &'scope Scope<'scope, 'a>, model: &'a Model, writer: Option<Writer<'a>>) -> Self {
        let ranks = model.ranks();
        let Some(mut writer) = writer else {
            return Self::Ranks(ranks, Role::Helper(Box::new(Helper::new(model))), Ok(()));
        };
        if !ranks.is_alone() {
            writer.prepare();
            return Self::Ranks(ranks, Role::Root(Box::new(writer)), Ok(()));
        }
        let (tasks, queue) = sync_channel::<Vec<Task>>(1);
        let thread = scope.spawn(move || {
            // These are made now, while there are no steps to write.
            writer.prepare();
            writer.prepare_view();
            let result = queue.into_iter().flatten().try_for_each(|task| writer.perform(task));
            let result = result.and_then(|()| writer.save_checkpoint());
            let closed = writer.close();
            (writer, result.and(closed))
        });
        Self::Thread(tasks, thread)
    }

    /// Queues the tasks of one event, as soon as the writer has started on those of the last.
    pub fn send(&mut self, tasks: impl IntoIterator<Item = Task>) -> Result<()> {
        let tasks = tasks.into_iter().collect();
        match self {
            // `finish` reports the fault that stopped the thread.
            Self::Thread(queue, _) => queue.send(tasks).map_err(|_| Error::machine("the output stopped")),
            Self::Ranks(ranks, role, result) => {
                *result = result.clone().and_then(|()| role.perform(*ranks, tasks, |_| Ok(())));
                result.clone()
            }
        }
    }

    /// Waits for the tasks, saves the last state and closes the results. Returns the root's writer, and any fault.
    pub fn finish(self) -> (Option<Writer<'a>>, Result<()>) {
        match self {
            Self::Thread(queue, thread) => {
                drop(queue);
                let (writer, result) = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                (Some(writer), result)
            }
            Self::Ranks(ranks, mut role, result) => {
                let saved = result.and_then(|()| role.perform(ranks, Vec::new(), Writer::save_checkpoint));
                let closed = role.perform(ranks, Vec::new(), Writer::close);
                (if let Role::Root(writer) = role { Some(*writer) } else { None }, saved.and(closed))
            }
        }
    }
}
