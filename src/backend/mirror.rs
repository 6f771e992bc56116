//! Structs that Rust and the GPU's kernels share, each declared once.

use bytemuck::Pod;

/// A type that C has too, with the same size and alignment.
pub trait Mirrored: Pod {
    /// The declaration of a member of this type.
    fn member(name: &str) -> String;

    /// What C needs before it can use the type.
    fn definition() -> String {
        String::new()
    }

    /// The offset in bytes of each pointer in it.
    fn pointers() -> Vec<usize> {
        Vec::new()
    }
}

macro_rules! scalars {
    ($($rust:ty => $c:literal),*) => {$(
        impl Mirrored for $rust {
            fn member(name: &str) -> String {
                format!("{} {name}", $c)
            }
        }
    )*};
}

scalars!(f64 => "double", i64 => "i64", u64 => "u64", u32 => "unsigned", u8 => "unsigned char");

/// The offsets of the pointers in a `T` that lies at `offset`.
pub fn pointers_from<T: Mirrored>(offset: usize) -> Vec<usize> {
    T::pointers().into_iter().map(|pointer| offset + pointer).collect()
}

impl<T: Mirrored, const N: usize> Mirrored for [T; N] {
    fn member(name: &str) -> String {
        T::member(&format!("{name}[{N}]"))
    }

    fn pointers() -> Vec<usize> {
        (0..N).flat_map(|k| pointers_from::<T>(k * size_of::<T>())).collect()
    }
}

/// A struct in C, which does not compile unless it has this `size`.
pub fn struct_definition(name: &str, members: &[String], size: usize) -> String {
    let members = members.join("; ");
    let check = format!("typedef char size_of_{name}[sizeof({name}) == {size} ? 1 : -1];");
    format!("typedef struct {{ {members}; }} {name};\n{check}\n")
}

/// Declares structs with C's layout, and gives each its definition in C.
macro_rules! mirrored {
    ($(
        $(#[$attribute:meta])*
        pub struct $name:ident { $($(#[$about:meta])* pub $field:ident: $type:ty,)* }
    )*) => {$(
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        $(#[$attribute])*
        #[repr(C)]
        pub struct $name { $($(#[$about])* pub $field: $type,)* }

        impl $crate::backend::mirror::Mirrored for $name {
            fn member(name: &str) -> String {
                format!("{} {name}", stringify!($name))
            }

            fn definition() -> String {
                let members = [$(<$type as $crate::backend::mirror::Mirrored>::member(stringify!($field))),*];
                $crate::backend::mirror::struct_definition(stringify!($name), &members, size_of::<Self>())
            }

            fn pointers() -> Vec<usize> {
                [$($crate::backend::mirror::pointers_from::<$type>(std::mem::offset_of!(Self, $field))),*].concat()
            }
        }
    )*};
}
pub(super) use mirrored;
