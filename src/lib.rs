//! Kafka topic administration for Node.js. `docs/architecture.md` has the map.
//!
//! Only what the binding, the fuzz targets and the benchmark use is public, so that the compiler finds dead code in the
//! rest.

pub mod api;
#[cfg(all(feature = "binding", not(test)))]
mod binding;
mod brokers;
mod engine;
pub mod model;
mod ops;
pub mod placement;
mod plan;
pub mod route;
#[cfg(test)]
mod simulation;
pub mod wire;

/// `Cargo.toml` says why it has to be this one.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
