//! Telemetry, from the moment that a program has its tools until it exits.

use std::sync::{Arc, OnceLock};

use super::invocation::Factory;
use crate::telemetry::{Telemetry, announce, for_program};

/// A factory that starts telemetry once `factory` has run, since the author may set a subscriber
/// there. Dropping what comes with it sends what is left.
pub(super) fn after(
    factory: Factory,
    name: String,
    version: Option<String>,
) -> (Factory, Arc<OnceLock<Telemetry>>) {
    let telemetry = Arc::new(OnceLock::new());
    let place = Arc::downgrade(&telemetry);
    let factory: Factory = Box::new(move |invocation| {
        announce();
        let making = factory(invocation);
        Box::pin(async move {
            let made = making.await;
            if let Some(place) = place.upgrade() {
                place.get_or_init(|| for_program(&name, version.as_deref()));
            }
            made
        })
    });
    (factory, telemetry)
}
