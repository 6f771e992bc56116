//! How a kernel's parameter reaches it.
//!
//! OpenCL takes no pointers within an argument. So the parameter travels as plain words, with an offset in the place
//! of each pointer, and each pointer's buffer is an argument of its own. The kernel adds the two as it starts.

use crate::backend::gpu::launches::Signature;

/// The words of arguments that every device takes.
const MAX_ARGUMENT_WORDS: usize = 128;

/// Whether the words are too many to be an argument, and so come in a buffer.
pub fn is_in_buffer(signature: &Signature) -> bool {
    signature.words + signature.pointers.len() > MAX_ARGUMENT_WORDS
}

/// What `KERNEL` needs for one parameter.
pub fn macros(signature: &Signature) -> String {
    let Signature { name, words, pointers } = signature;
    let mut arguments = String::new();
    let mut receive = format!("union {{ WordsOf{name} raw; {name} parameter; }} received; ");
    if is_in_buffer(signature) {
        arguments += &format!("__constant WordsOf{name} *given");
        // Word by word, so that the compiler loads only those that the kernel uses.
        receive += &format!(
            "_Pragma(\"unroll\") for (int k = 0; k < {words}; k++) received.raw.words[k] = given->words[k]"
        );
    } else {
        arguments += &format!("const WordsOf{name} given");
        receive += "received.raw = given";
    }
    for word in pointers {
        arguments += &format!(", __global char *buffer_{word}");
        receive += &format!("; received.raw.words[{word}] += (ulong)buffer_{word}");
    }
    format!(
        "typedef struct {{ ulong words[{words}]; }} WordsOf{name};\n\
         #define ARGUMENTS_OF_{name} {arguments}\n\
         #define RECEIVE_{name} {receive}\n"
    )
}
