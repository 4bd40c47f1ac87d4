//! The store in Valkey or Redis.

mod address;
mod connection;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use futures_util::TryFutureExt;
use helve_core::__private::{Addition, Store, StoreError, StoreReply};
use helve_core::ToolResult;
use redis::Script;

use self::address::Address;
use self::connection::{Connector, TIMEOUT, silence};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("store.lua")));
/// The server refuses a lifetime that overflows its clock.
const LONGEST_LIFE: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// A store in one Valkey or Redis server.
///
/// It connects when a call first needs it, and again after any failure. While the server is down or
/// silent, the calls that need it are refused.
pub struct Redis {
    connector: Arc<Connector>,
    prefix: String,
}

/// What the script made of a request.
struct Answer {
    is_done: bool,
    value: Option<String>,
}

impl Redis {
    /// The store at `redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, or `rediss://` for TLS.
    /// `valkey://` and `valkeys://` mean the same.
    ///
    /// Processes share what they store under one `name`, which is usually the program's. A URL that
    /// ends in `?name=NAME` replaces it.
    ///
    /// # Errors
    /// The URL is malformed, or `HELVE_CA_FILE` cannot be read. The message shows no part of the URL.
    pub fn new(url: &str, name: &str) -> ToolResult<Self> {
        let Address { clients, prefix } = Address::parse(url, name)?;
        Ok(Self { connector: Arc::new(Connector::new(clients)), prefix })
    }

    fn run(
        &self,
        method: &'static str,
        key: &str,
        arguments: Vec<String>,
    ) -> impl Future<Output = Result<Answer, StoreError>> + use<> {
        let (connector, key) = (self.connector.clone(), format!("{}{key}", self.prefix));
        async move {
            let connection = connector.connection().await?;
            // Only a request that was late, and so changed nothing, is sent again: the server's
            // clock may have jumped. Any other might have been applied.
            for _ in 0..2 {
                let deadline = connection.time().saturating_add(TIMEOUT).as_millis().to_string();
                let (mut script, mut commands) = (SCRIPT.key(&key), connection.commands.clone());
                let request =
                    script.arg(deadline).arg(method).arg(&arguments).invoke_async(&mut commands);
                let (time, status, value): (u64, String, Option<String>) =
                    connector.answer(&connection, request).await?;
                connection.set_time(Duration::from_millis(time));
                if status != "late" {
                    return Ok(Answer { is_done: status == "done", value });
                }
            }
            Err(silence())
        }
    }
}

impl Store for Redis {
    fn get(&self, key: &str) -> StoreReply<Option<String>> {
        Box::pin(self.run("get", key, Vec::new()).map_ok(|answer| answer.value))
    }

    fn put_if_new(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<bool> {
        let arguments = vec![life(expires), value.to_owned()];
        Box::pin(self.run("put_if_new", key, arguments).map_ok(|answer| answer.is_done))
    }

    fn put(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<()> {
        Box::pin(self.run("put", key, vec![life(expires), value.to_owned()]).map_ok(drop))
    }

    fn add(
        &self,
        key: &str,
        amount: i64,
        bounds: RangeInclusive<i64>,
        expires: SystemTime,
    ) -> StoreReply<Addition> {
        let [amount, start, end] = [amount, *bounds.start(), *bounds.end()].map(i128::from);
        let (least, most) = (i128::from(i64::MIN) - amount, (end - amount).min(i64::MAX.into()));
        let numbers = [amount, start, least, most].map(|number| number.to_string());
        let added = self.run("add", key, [life(expires)].into_iter().chain(numbers).collect());
        let key = key.to_owned();
        Box::pin(async move {
            let answer = added.await?;
            if answer.is_done {
                return Ok(Addition::Made);
            }
            let held = answer.value.and_then(|held| held.parse().ok());
            held.map(Addition::Refused)
                .ok_or_else(|| StoreError::Failed(format!("{key} is no number")))
        })
    }

    fn remove(&self, key: &str) -> StoreReply<()> {
        Box::pin(self.run("remove", key, Vec::new()).map_ok(drop))
    }

    fn take(&self, key: &str) -> StoreReply<Option<String>> {
        Box::pin(self.run("take", key, Vec::new()).map_ok(|answer| answer.value))
    }

    fn time_at(&self, time: SystemTime) -> StoreReply<SystemTime> {
        let connector = self.connector.clone();
        Box::pin(async move {
            let theirs = connector.connection().await?.time();
            let ours = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            Ok(time.checked_add(theirs).and_then(|time| time.checked_sub(ours)).unwrap_or(time))
        })
    }

    fn epoch(&self) -> StoreReply<String> {
        let connector = self.connector.clone();
        Box::pin(async move { Ok(connector.connection().await?.run_id.clone()) })
    }
}

impl fmt::Debug for Redis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redis").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}

/// In milliseconds from now, so that it does not matter what the server's clock shows.
fn life(expires: SystemTime) -> String {
    let life = expires.duration_since(SystemTime::now()).unwrap_or_default();
    life.min(LONGEST_LIFE).as_nanos().div_ceil(1_000_000).to_string()
}
