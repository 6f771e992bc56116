//! Isend and Irecv.

use std::collections::VecDeque;

use mpi::request::{LocalScope, Request};
use mpi::traits::{Communicator, Destination, Source};

use super::World;
use crate::parallel::comm::message::{Arrival, Mail, Message};

/// Messages that have been posted, and are not yet known to be through.
#[derive(Default)]
pub struct Requests<'a, 's> {
    pending: Vec<Pending<'a, 's>>,
}

struct Pending<'a, 's> {
    /// The index of the receive that it is, if it is one.
    receive: Option<usize>,
    request: Request<'a, [f64], &'s LocalScope<'a>>,
}

impl<'a> Requests<'a, '_> {
    /// Tests each request, and adds the receives that are complete to `arrived`.
    pub fn test(&mut self, arrived: &mut VecDeque<Arrival<'a>>) {
        for Pending { receive, request } in std::mem::take(&mut self.pending) {
            match request.test_with_data() {
                Ok((_, data)) => arrived.extend(receive.map(|index| (index, data))),
                Err(request) => self.pending.push(Pending { receive, request }),
            }
        }
    }

    pub fn are_through(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn has_receives(&self) -> bool {
        self.pending.iter().any(|pending| pending.receive.is_some())
    }

    pub fn wait(self) {
        for pending in self.pending {
            pending.request.wait_without_status();
        }
    }
}

impl World {
    /// Posts the messages, and hands their requests to `attend`, which must wait for them.
    pub fn post<'a>(&self, post: Mail<'a>, attend: impl FnOnce(Requests<'a, '_>)) {
        let process = |rank: usize| self.0.process_at_rank(rank as i32);
        mpi::request::scope(|scope| {
            let sends = post.sends.into_iter().map(|Message { peer, tag, data }| Pending {
                receive: None,
                request: process(peer).immediate_send_with_tag(scope, data, tag as i32),
            });
            let receives = post.receives.into_iter().map(|(index, Message { peer, tag, data })| Pending {
                receive: Some(index),
                request: process(peer).immediate_receive_into_with_tag(scope, data, tag as i32),
            });
            let pending = if post.sends_first {
                sends.chain(receives).collect()
            } else {
                receives.chain(sends).collect()
            };
            attend(Requests { pending });
        });
    }
}
