//! Where replicas keep what they share: approvals, rates, budgets and jobs.
//!
//! Give a store to [`Policy::store`](crate::Policy::store), and to
//! [`Run::with_shared_budget`](crate::Run::with_shared_budget). Without one, each process keeps
//! these in its own memory.

mod redis;

pub use self::redis::Redis;
