//! Listing and reading.

use std::sync::Arc;

use helve_core::Caller;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Mounted, NOT_FOUND, not_found};
use crate::protocol::RpcError;
use crate::server::offers::incoming::{Incoming, Started};
use crate::server::offers::{Offer, Offers, errand};

pub(super) const URI_BYTES: usize = 8192;

impl Offers {
    /// The author's resource or template that has `uri` for this caller, and the arguments for its handler.
    pub(super) fn locate(&self, uri: &str, caller: Option<&Caller>) -> Option<(&Offer, Value)> {
        let fixed = self.resources.iter().map(|resource| &resource.offer);
        let fixed = fixed.filter(|offer| offer.key() == uri).map(|offer| (offer, json!({})));
        let matched = (self.templates.iter())
            .filter_map(|it| Some((&it.offer, it.pattern.as_ref().ok()?.read(uri)?)));
        fixed.chain(matched).find(|(offer, _)| offer.allows(caller))
    }
}

impl Incoming<'_> {
    pub(super) fn uri(&self) -> Result<String, RpcError> {
        #[derive(Deserialize)]
        struct Named {
            uri: String,
        }
        let Named { uri } = self.request.params.read("params")?;
        if uri.len() > URI_BYTES {
            return Err(RpcError::invalid_params(format_args!(
                "a URI may have at most {URI_BYTES} bytes"
            )));
        }
        Ok(uri)
    }
}

pub(in crate::server::offers) fn list(incoming: Incoming) -> Started {
    let page = incoming.page("resources", "uri")?;
    let offers = Arc::clone(&incoming.session.server.offers);
    let mounts = Mounted::allowed(&incoming.toolset, incoming.caller);
    let job = errand::job("resources.list", move |context| {
        let (page, offers, mounts) = (page.clone(), Arc::clone(&offers), mounts.clone());
        async move {
            let fixed = offers.resources.iter().filter(|it| it.offer.allows(context.caller()));
            let mut all: Vec<_> = fixed.map(|it| it.offer.definition.clone()).collect();
            for template in &offers.templates {
                if template.offer.allows(context.caller()) {
                    all.extend(template.listed(&context).await?);
                }
            }
            for mount in mounts {
                all.extend(mount.resources(&context).await?);
            }
            page.of(all)
        }
    });
    let listing = incoming.offers.templates.iter().filter(|template| template.lister.is_some());
    let job = listing.fold(job, |job, template| template.offer.with_needs(job));
    let wanted = incoming.wanted();
    incoming.run(job, String::new(), wanted)
}

pub(in crate::server::offers) fn list_templates(incoming: Incoming) -> Started {
    let page = incoming.page("resourceTemplates", "uriTemplate")?;
    let own = incoming.offers.templates.iter().filter(|it| it.offer.allows(incoming.caller));
    let own: Vec<_> = own.map(|template| template.offer.definition.clone()).collect();
    let mounts = Mounted::allowed(&incoming.toolset, incoming.caller);
    let job = errand::job("resources.templates.list", move |context| {
        let (page, mut all, mounts) = (page.clone(), own.clone(), mounts.clone());
        async move {
            for mount in mounts {
                all.extend(mount.templates(&context).await?);
            }
            page.of(all)
        }
    });
    let wanted = incoming.wanted();
    incoming.run(job, String::new(), wanted)
}

pub(in crate::server::offers) fn read(incoming: Incoming) -> Started {
    let (uri, mut wanted) = (incoming.uri()?, incoming.wanted());
    wanted.uri = Some(uri.clone());
    if let Some((offer, arguments)) = incoming.offers.locate(&uri, incoming.caller) {
        wanted.mime_type = offer.definition["mimeType"].as_str().map(str::to_owned);
        return incoming.run(offer.tool.clone(), arguments.to_string(), wanted);
    }
    let mounts = Mounted::allowed(&incoming.toolset, incoming.caller);
    let arguments = json!({ "uri": uri }).to_string();
    let job = errand::job("resources.read", move |context| {
        let (uri, mounts) = (uri.clone(), mounts.clone());
        async move {
            for mount in mounts {
                match mount.read(&uri, &context).await {
                    Err(error) if error.code() == NOT_FOUND => {}
                    result => return result,
                }
            }
            Err(not_found(&uri))
        }
    });
    incoming.run(job, arguments, wanted)
}
