use proptest::test_runner::{Config, RngSeed};

/// The settings of a property test that runs the same cases every time.
pub fn seeded(seed: u64, cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() }
}
