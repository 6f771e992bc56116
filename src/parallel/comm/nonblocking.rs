//! Messages that travel while their ranks compute.

use std::collections::VecDeque;

use super::message::{Arrival, Mail, Message};
use super::world::Requests;
use super::{Comm, timed};

/// The messages of one exchange, on their way.
pub struct Transit<'a, 's> {
    comm: &'s Comm,
    requests: Requests<'a, 's>,
    arrived: VecDeque<Arrival<'a>>,
}

impl<'a> Transit<'a, '_> {
    /// Moves the messages along: MPI makes no progress unless its requests are tested.
    pub fn poll(&mut self) {
        self.requests.test(&mut self.arrived);
    }

    /// Whether the last `poll` found every message through, or there were none to send.
    pub fn is_over(&self) -> bool {
        self.requests.are_through()
    }

    /// Waits for whichever receive completes next, and gives its index and values. `None` after the last.
    pub fn next_arrival(&mut self) -> Option<Arrival<'a>> {
        timed(&self.comm.waiting, || {
            while self.arrived.is_empty() && self.requests.has_receives() {
                self.poll();
            }
        });
        self.arrived.pop_front()
    }
}

impl Comm {
    /// Sends some values, and gives those that arrive in some `rooms`, in their order.
    pub fn trade(&self, sends: &[Message<Vec<f64>>], mut rooms: Vec<Message<Vec<f64>>>) -> Vec<Vec<f64>> {
        let mut arrived = vec![Vec::new(); rooms.len()];
        let sends = sends.iter().map(|sent| Message { peer: sent.peer, tag: sent.tag, data: &sent.data[..] });
        let receives =
            rooms.iter_mut().map(|room| Message { peer: room.peer, tag: room.tag, data: &mut room.data[..] });
        self.exchange(sends.collect(), receives.collect(), |transit| {
            while let Some((index, values)) = transit.next_arrival() {
                arrived[index] = values.to_vec();
            }
        });
        arrived
    }

    /// Posts every Isend and Irecv, runs `meanwhile`, and waits for whatever is left.
    /// It involves only the peers named.
    ///
    /// Even ranks send first and start with the next rank. Odd ranks receive first and start with the
    /// previous one, so that each pair's first send meets a receive that is already posted.
    pub fn exchange<'a>(
        &self,
        mut sends: Vec<Message<&'a [f64]>>,
        receives: Vec<Message<&'a mut [f64]>>,
        meanwhile: impl FnOnce(&mut Transit<'a, '_>),
    ) {
        let even = self.rank.is_multiple_of(2);
        let turn = |peer: usize| if even { self.size - peer } else { peer };
        let mut receives: Vec<_> = receives.into_iter().enumerate().collect();
        sends.sort_by_key(|send| turn(send.peer));
        receives.sort_by_key(|(_, receive)| turn(receive.peer));

        // A periodic grid can make a rank its own neighbour.
        let mut arrived = VecDeque::new();
        for send in sends.extract_if(.., |send| send.peer == self.rank) {
            let matching =
                receives.extract_if(.., |(_, receive)| (receive.peer, receive.tag) == (send.peer, send.tag));
            arrived.extend(matching.map(|(index, _)| (index, send.data)));
        }

        let attend = |requests: Requests<'a, '_>| {
            let mut transit = Transit { comm: self, requests, arrived };
            meanwhile(&mut transit);
            timed(&self.waiting, || transit.requests.wait());
        };
        match &self.world {
            Some(world) => world.post(Mail { sends, receives, sends_first: even }, attend),
            None => attend(Requests::default()),
        }
    }
}
