//! One call on a stack, and whose code it is.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    /// With its import path, and without arguments. Empty in a stack that lists files only.
    pub function: String,
    /// Empty, with line 0, if the trace was cut short here.
    pub file: String,
    pub line: u32,
}

/// Whose code a frame is, in the order of blame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layer {
    /// The provider, or a library of its own choice.
    Provider,
    Sdk,
    /// cty, and what carries the SDK's calls.
    Support,
    StandardLibrary,
    Runtime,
}

/// A module's name needs no dot (`module terraform-provider-x`), so Go's own are listed.
const STANDARD_LIBRARY: &str = "archive bufio bytes cmp compress container context crypto database \
    debug embed encoding errors expvar flag fmt go hash html image index internal io iter log maps \
    math mime net os path plugin reflect regexp simd slices sort strconv strings structs sync \
    syscall testing text time unicode unique unsafe uuid vendor weak";

const SUPPORT: &[&str] = &[
    "github.com/hashicorp/go-cty/",
    "github.com/zclconf/go-cty/",
    "github.com/hashicorp/go-plugin",
    "google.golang.org/grpc",
];

const PROVIDER_REPOSITORY: &str = "terraform-provider-";

/// Before the SDK was split off, providers were built on packages of the CLI's repository.
const TERRAFORM: &str = "github.com/hashicorp/terraform/";
const OPENTOFU: &str = "github.com/opentofu/opentofu/";

impl Frame {
    /// The function with the last part of its import path only: `vault.expandAuthMethodTune`.
    pub fn short_function(&self) -> &str {
        let (package, _) = self.split();
        let end = self.function.len() - self.unvendored().len() + package.len();
        &self.function[self.function[..end].rfind('/').map_or(0, |at| at + 1)..]
    }

    /// The file without its folders.
    pub fn file_name(&self) -> &str {
        self.file.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// Whether this is the provider's code or a library of its choice: not Go's, an SDK's or cty's.
    pub fn is_own(&self) -> bool {
        self.layer() == Layer::Provider
    }

    pub fn is_sdk(&self) -> bool {
        self.layer() == Layer::Sdk
    }

    pub fn package(&self) -> &str {
        self.split().0
    }

    /// The `NAME` of a `terraform-provider-NAME` in the import path.
    pub fn provider_name(&self) -> Option<&str> {
        let (_, rest) = (self.function.split_once(PROVIDER_REPOSITORY))
            // Until 2017 the providers lived in Terraform's repository.
            .or_else(|| self.function.split_once("/terraform/builtin/providers/"))?;
        rest.split(['/', '.']).next()
    }

    /// The import path, and the function's name within that package.
    pub(super) fn split(&self) -> (&str, &str) {
        let function = self.unvendored();
        // Type arguments may hold import paths of their own.
        let plain = function.find(['[', '(']).unwrap_or(function.len());
        let last_part = function[..plain].rfind('/').unwrap_or(0);
        match function[last_part..].find('.') {
            Some(dot) => (&function[..last_part + dot], &function[last_part + dot + 1..]),
            None => ("", function),
        }
    }

    fn unvendored(&self) -> &str {
        self.function.rsplit_once("/vendor/").map_or(&self.function, |(_, rest)| rest)
    }

    pub(super) fn layer(&self) -> Layer {
        if self.function.is_empty() {
            return self.layer_by_folder();
        }
        let (package, _) = self.split();
        let root = package.split('/').next().unwrap_or_default();
        if matches!(root, "" | "runtime" | "type" | "type:") {
            Layer::Runtime
        } else if !root.contains('.') && STANDARD_LIBRARY.split(' ').any(|name| name == root) {
            Layer::StandardLibrary
        } else if SUPPORT.iter().any(|start| package.starts_with(start)) {
            Layer::Support
        } else if package.starts_with("github.com/hashicorp/terraform-plugin-")
            || package.strip_prefix(TERRAFORM).is_some_and(|rest| !rest.starts_with("builtin/"))
        {
            Layer::Sdk
        } else {
            Layer::Provider
        }
    }

    fn layer_by_folder(&self) -> Layer {
        match self.folder() {
            "runtime" => Layer::Runtime,
            "cty" | "convert" | "gocty" => Layer::Support,
            "schema" | "tftypes" | "tf5server" | "tf6server" | "fwserver" => Layer::Sdk,
            name if STANDARD_LIBRARY.split(' ').any(|std| std == name) => Layer::StandardLibrary,
            _ => Layer::Provider,
        }
    }

    pub(super) fn folder(&self) -> &str {
        self.file.rsplit(['/', '\\']).nth(1).unwrap_or_default()
    }

    pub(super) fn is_panic(&self) -> bool {
        match self.function.as_str() {
            "" => self.file.ends_with("runtime/panic.go"),
            name => matches!(name, "panic" | "runtime.gopanic" | "runtime.panic"),
        }
    }

    pub(super) fn prints_stack(&self) -> bool {
        self.function.is_empty()
            || self.function == "runtime.Stack"
            || matches!(self.split().0, "runtime/debug" | "runtime/pprof")
    }

    pub(super) fn is_of_cli(&self) -> bool {
        let package = self.split().0;
        let shared_with_providers = |rest: &str| {
            let root = rest.split('/').next().unwrap_or_default();
            matches!(root, "helper" | "plugin" | "builtin" | "config" | "configs" | "terraform")
                || matches!(root, "flatmap" | "rpc")
                || rest.starts_with("internal/tfplugin")
        };
        package.starts_with(OPENTOFU)
            || package.strip_prefix(TERRAFORM).is_some_and(|rest| !shared_with_providers(rest))
    }

    /// The gRPC method that this frame serves. The SDKs' servers count beside the generated
    /// handler, which a trace that was cut short has lost.
    pub(super) fn rpc(&self) -> Option<&str> {
        let (package, name) = self.split();
        let handler = name.strip_prefix("_Provider_").and_then(|n| n.strip_suffix("_Handler"));
        let method = handler.or_else(|| {
            let (receiver, method) = name.split_once('.')?;
            let serves = receiver == "(*GRPCProviderServer)"
                || receiver == "(*server)" && package.contains("/tfprotov")
                || receiver == "(*Server)" && package.contains("/internal/proto");
            let exported = method.starts_with(char::is_uppercase) && !method.contains('.');
            (serves && exported).then_some(method)
        })?;
        Some(rpc_name(method))
    }
}

/// A method's name in protocol 6.
pub fn rpc_name(method: &str) -> &str {
    match method {
        "GetSchema" => "GetProviderSchema",
        "PrepareProviderConfig" => "ValidateProviderConfig",
        "ValidateResourceTypeConfig" => "ValidateResourceConfig",
        "ValidateDataSourceConfig" => "ValidateDataResourceConfig",
        "Configure" => "ConfigureProvider",
        "Stop" => "StopProvider",
        same => same,
    }
}
