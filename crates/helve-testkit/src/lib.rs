//! What the tests of Helve's crates share.
