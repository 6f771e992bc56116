//! The names that a case gives to numbers and to tables.

use std::cell::Cell;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::case::table::Tabulated;

#[derive(Clone)]
pub enum Definition {
    Parameter(f64),
    Table(Arc<Tabulated>),
}

struct Defined {
    definition: Definition,
    /// Whether an expression has looked it up.
    is_used: Cell<bool>,
}

#[derive(Default)]
pub struct Scope {
    by_name: IndexMap<String, Defined>,
}

impl Scope {
    /// Refuses a name that an expression could not use, and says why.
    pub fn define(&mut self, name: &str, definition: Definition) -> Result<(), &'static str> {
        let is_a_word = name.starts_with(char::is_alphabetic)
            && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        if !is_a_word {
            return Err("must be a letter, followed by letters, digits and `_`");
        }
        if super::parser::is_reserved(name) {
            return Err("has a meaning in expressions already");
        }
        if self.by_name.insert(name.to_owned(), Defined { definition, is_used: Cell::new(false) }).is_some() {
            return Err("is that of a parameter too");
        }
        Ok(())
    }

    pub(super) fn look_up(&self, name: &str) -> Option<Definition> {
        let Defined { definition, is_used } = self.by_name.get(name)?;
        is_used.set(true);
        Some(definition.clone())
    }

    pub fn is_used(&self, name: &str) -> bool {
        self.by_name.get(name).is_some_and(|defined| defined.is_used.get())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }
}
