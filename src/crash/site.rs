//! Where in its work a provider crashed, as far as the names in the trace say.

use heck::ToSnakeCase as _;

use super::trace::{Frame, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrashSite {
    BuildingRequest,
    /// In the SDK's waiter, which polls the API.
    Waiting,
    ReadingReply,
    /// In the resource's read, with which its create ends. Every refresh and import runs it too.
    ClosingRead,
    Unknown,
}

impl CrashSite {
    pub fn of(trace: &Trace) -> Self {
        let own: Vec<_> = trace.own_frames().map(Frame::short_function).collect();
        let is_called_by_create = |(index, name): (usize, &&str)| {
            let stem = name.strip_suffix("Read").filter(|stem| !stem.ends_with('.'));
            let is_create = |outer: &&str| outer.strip_suffix("Create") == stem;
            stem.is_some() && own[index..].iter().any(is_create)
        };
        let by_name = |name: &&str| {
            let name = name.split_once('.').map_or(*name, |(_, name)| name).to_snake_case();
            name.split('_').find_map(|word| match word {
                "expand" | "build" | "marshal" => Some(Self::BuildingRequest),
                "flatten" | "response" | "unmarshal" => Some(Self::ReadingReply),
                _ => None,
            })
        };
        if own.iter().enumerate().any(is_called_by_create) {
            Self::ClosingRead
        } else if let Some(site) = own.iter().find_map(by_name) {
            site
        } else if trace.frames.iter().any(|frame| frame.function.contains("StateChangeConf")) {
            Self::Waiting
        } else {
            Self::Unknown
        }
    }
}

/// Such as `vault.expandTune (structures.go:28)`.
pub fn place(frame: &Frame) -> String {
    format!("{} ({}:{})", frame.short_function(), frame.file_name(), frame.line)
}

/// If the blamed function is a library's, the provider's own function that called it.
pub fn caller_in_provider(trace: &Trace) -> Option<&Frame> {
    let top = trace.top()?;
    let from_top = || trace.frames.iter().skip_while(move |frame| *frame != top);
    let is_named = |frame: &&Frame| frame.provider_name().is_some();
    // Without its usual name, the provider is the module that the SDK called.
    let entered = || from_top().take_while(|frame| !frame.is_sdk()).filter(|it| it.is_own()).last();
    let own = module(from_top().find(is_named).or_else(entered)?);
    from_top().find(|frame| module(frame) == own).filter(|frame| *frame != top)
}

/// Such as `github.com/acme/shop`, or `main`.
fn module(frame: &Frame) -> Vec<&str> {
    let package = frame.package();
    let has_host = package.split('/').next().is_some_and(|first| first.contains('.'));
    package.split('/').take(if has_host { 3 } else { 1 }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &str = "github.com/acme/terraform-provider-shop/shop.";
    const APPLY: &str =
        "github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema.(*Resource).Apply";

    fn trace(functions: &[&str]) -> Trace {
        let frame = |name: &&str| Frame {
            function: if name.contains('/') { (*name).into() } else { format!("{OWN}{name}") },
            file: "file.go".into(),
            line: 1,
        };
        Trace { frames: functions.iter().map(frame).collect(), ..Trace::of_message("boom") }
    }

    #[test]
    fn the_site_is_named_only_on_evidence() {
        use CrashSite::*;
        let waiter = "github.com/hashicorp/terraform-plugin-sdk/v2/helper/retry.(*StateChangeConf).WaitForStateContext.func1";
        for (functions, site) in [
            (&["expandWrap", "orderCreate", APPLY][..], BuildingRequest),
            (&["flattenWrap", "orderRead", APPLY], ReadingReply),
            (&["flattenWrap", "orderRead", "orderCreate", APPLY], ClosingRead),
            (&["customerRead", "orderCreate", APPLY], Unknown),
            (&["orderStatus.func1", waiter], Waiting),
        ] {
            assert_eq!(CrashSite::of(&trace(functions)), site, "{functions:?}");
        }
    }

    #[test]
    fn a_librarys_frame_is_followed_to_the_providers() {
        let caller = |functions| caller_in_provider(&trace(functions)).map(place);
        let in_library = ["github.com/acme/shop-go/api.Parse", "lookUp", "orderCreate", APPLY];
        assert_eq!(caller(&in_library).as_deref(), Some("shop.lookUp (file.go:1)"));
        assert_eq!(caller(&in_library[1..]), None);
        let unnamed =
            ["github.com/acme/shop-go/api.Parse", "example.com/acme/tf/shop.create", APPLY];
        assert_eq!(caller(&unnamed).as_deref(), Some("shop.create (file.go:1)"));
    }
}
