//! Integration in time.

pub mod breaks;
pub mod clock;
pub mod explicit;
pub mod implicit;
pub mod pulses;
pub mod stability;
