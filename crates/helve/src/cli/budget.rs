//! `--budget UNIT=N`.

use helve_core::{Budget, Cost, Toolset};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    ToolCalls,
    Bytes,
    ComputeMs,
}

pub(super) fn parse(text: &str) -> Result<(Unit, u64), &'static str> {
    let (unit, amount) = text.split_once('=').ok_or("expected UNIT=N, such as tool_calls=50")?;
    let unit = match unit {
        "tool_calls" => Unit::ToolCalls,
        "bytes" => Unit::Bytes,
        "compute_ms" => Unit::ComputeMs,
        _ => return Err("the units are tool_calls, bytes and compute_ms"),
    };
    Ok((unit, amount.parse().map_err(|_| "expected a whole number, 0 or more, after the =")?))
}

/// Every limit holds, so of two in one unit the lower counts.
pub(super) fn of(limits: &[(Unit, u64)]) -> Budget {
    lowest(limits).fold(Budget::new(), |budget, (unit, amount)| match unit {
        Unit::ToolCalls => budget.tool_calls(amount),
        Unit::Bytes => budget.bytes(amount),
        Unit::ComputeMs => budget.compute_ms(amount),
    })
}

/// The names of the limited units that no tool is charged in.
pub(super) fn idle_units(limits: &[(Unit, u64)], toolset: &Toolset) -> Vec<&'static str> {
    let costs = || toolset.tools().filter_map(|tool| tool.cost());
    let idle = lowest(limits).filter_map(|(unit, _)| match unit {
        Unit::Bytes if !costs().any(|cost| matches!(cost, Cost::Bytes(_))) => Some("bytes"),
        Unit::ComputeMs if !costs().any(|cost| matches!(cost, Cost::ComputeMs(_))) => {
            Some("compute_ms")
        }
        _ => None,
    });
    idle.collect()
}

fn lowest(limits: &[(Unit, u64)]) -> impl Iterator<Item = (Unit, u64)> {
    [Unit::ToolCalls, Unit::Bytes, Unit::ComputeMs].into_iter().filter_map(|unit| {
        limits.iter().copied().filter(|limit| limit.0 == unit).min_by_key(|limit| limit.1)
    })
}
