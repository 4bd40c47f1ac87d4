//! `--store URL`.

use std::sync::Arc;

use helve_core::__private::Store;
use helve_core::ToolResult;

const VARIABLE: &str = "HELVE_STORE";
/// Of `--budget` in a store. It is part of the stored keys.
pub(super) const BUDGET_NAME: &str = "all";

/// The store of the option, or else of the variable. An empty value stands for none.
pub(super) fn choose(option: Option<&str>, program: &str) -> ToolResult<Option<Arc<dyn Store>>> {
    let variable = std::env::var_os(VARIABLE).unwrap_or_default();
    let variable = variable.to_string_lossy();
    let (setting, url) = option.map_or((VARIABLE, &*variable), |url| ("--store", url));
    (!url.trim().is_empty()).then(|| open(setting, url, program)).transpose()
}

#[cfg(feature = "redis")]
fn open(setting: &str, url: &str, program: &str) -> ToolResult<Arc<dyn Store>> {
    match crate::stores::Redis::new(url, program) {
        Ok(store) => Ok(Arc::new(store)),
        Err(error) => Err(super::output::usage_error(format!("{setting}: {}", error.message()))),
    }
}

#[cfg(not(feature = "redis"))]
fn open(setting: &str, _url: &str, _program: &str) -> ToolResult<Arc<dyn Store>> {
    Err(super::absent::refusal(setting, "redis"))
}
