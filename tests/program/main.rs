//! Tests of the real program, as users run it.

mod support;
