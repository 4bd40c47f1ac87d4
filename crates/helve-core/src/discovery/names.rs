//! The names of derived tools, which give way to those of a toolset's own.

/// What a derived tool puts after its name, until the name is free.
pub(super) fn suffixes() -> impl Iterator<Item = String> {
    [String::new()].into_iter().chain((2_usize..).map(|n| format!("_{n}")))
}

/// The names of `tool_search` and `tool_call`.
pub(super) fn search_and_call(is_taken: impl Fn(&str) -> bool) -> Option<(String, String)> {
    suffixes()
        .map(|suffix| (format!("tool_search{suffix}"), format!("tool_call{suffix}")))
        .find(|(search, call)| !is_taken(search) && !is_taken(call))
}
