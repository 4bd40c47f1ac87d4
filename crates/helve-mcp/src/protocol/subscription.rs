//! The messages of `subscriptions/listen`.

use serde::de::IgnoredAny;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{Id, ServerCapabilities, ServerInfo, meta};

/// What a client asks to hear of, or the part of that which the server accepts.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SubscriptionFilter {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tools_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resources_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) prompts_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resource_subscriptions: Option<Vec<String>>,
    /// Never accepted: tasks are polled.
    #[serde(skip_serializing)]
    pub(crate) task_ids: Option<IgnoredAny>,
}

impl SubscriptionFilter {
    pub(crate) fn supported_by(self, offered: &ServerCapabilities) -> Self {
        let both = |asked: Option<bool>, offered| asked.filter(|&asked| asked && offered);
        Self {
            tools_list_changed: both(self.tools_list_changed, offered.tools_change),
            resources_list_changed: both(
                self.resources_list_changed,
                offered.content.resources_change,
            ),
            prompts_list_changed: both(self.prompts_list_changed, offered.content.prompts_change),
            resource_subscriptions: self
                .resource_subscriptions
                .filter(|_| offered.content.subscribe),
            task_ids: None,
        }
    }
}

/// The body of any message that belongs to a subscription. Its id goes back as it came, which a
/// `Value` could not promise of a number.
pub(crate) struct Tagged<'a> {
    pub(crate) body: Value,
    pub(crate) subscription: &'a Id,
    pub(crate) server: Option<ServerInfo<'a>>,
}

impl<'a> Tagged<'a> {
    pub(crate) fn new(body: Value, subscription: &'a Id) -> Self {
        Self { body, subscription, server: None }
    }
}

impl Serialize for Tagged<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (key, value) in self.body.as_object().into_iter().flatten() {
            map.serialize_entry(key, value)?;
        }
        map.serialize_entry("_meta", &Tag(self))?;
        map.end()
    }
}

struct Tag<'a>(&'a Tagged<'a>);

impl Serialize for Tag<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(meta::SUBSCRIPTION_ID, self.0.subscription)?;
        if let Some(server) = &self.0.server {
            map.serialize_entry(meta::SERVER_INFO, server)?;
        }
        map.end()
    }
}
