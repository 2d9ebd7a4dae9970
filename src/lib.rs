mod analysis;
mod backend;
mod cli;
mod deck;
mod element;
mod error;
mod examples;
mod job;
mod linear;
mod machine;
mod material;
mod mesh;
mod model;
mod output;
mod profile;
mod sparse;
mod tensor;
#[cfg(test)]
mod testing;
mod text;

#[doc(hidden)]
pub use cli::command_line;
