//! Meshes with the oddities that meshers and pre-processors leave in them.
