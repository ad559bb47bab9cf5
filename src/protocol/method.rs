//! One table of the methods of versions 5 and 6. A new method is one more row.

use super::Version;

/// What a call is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Provider,
    Resource,
    DataSource,
    Ephemeral,
    List,
    Action,
    StateStore,
    Function,
}

/// A field of a request or reply that holds users' data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The configuration as written.
    Config,
    /// The state before the call.
    Prior,
    /// The proposed state in a plan request; the planned state in its reply and in an apply request.
    Planned,
    /// The state or result that a reply brings.
    State,
    /// Opaque bytes of the provider's.
    Private,
    /// A `RawState`, under the stored schema version.
    RawState,
    /// Anything else: an import ID, an identity, a function's arguments.
    Other,
}

impl Slot {
    /// Whether the field is a `DynamicValue` of the subject's schema.
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Config | Self::Prior | Self::Planned | Self::State)
    }
}

/// How a reply reports an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errors {
    /// Diagnostics, in this field.
    In(u32),
    /// Diagnostics in field 1 of the last event, which is in this field.
    InLastEvent(u32),
    /// A text in field 1 of the message in this field.
    AsText(u32),
    /// Only by its gRPC status.
    AsStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Unary,
    /// One request, and any number of replies.
    ServerStream,
    /// Relayed as it comes, in both directions.
    Opaque,
}

#[derive(Debug)]
pub struct Method {
    pub rpc: Rpc,
    /// The name in version 6.
    pub name: &'static str,
    name_in_5: Option<&'static str>,
    /// Completes "the provider crashed while …".
    pub doing: &'static str,
    pub subject: Subject,
    /// The request field that holds the subject's name.
    pub name_field: u32,
    pub request: &'static [(Slot, u32)],
    pub reply: &'static [(Slot, u32)],
    pub errors: Errors,
    pub flow: Flow,
    /// Whether it has no side effects, and so may be sent again.
    pub repeatable: bool,
}

/// A method that tfbrace does not know, and the defaults of those that it does.
static UNKNOWN: Method = Method {
    rpc: Rpc::Unknown,
    name: "Unknown",
    name_in_5: None,
    doing: "serving a call that tfbrace does not know",
    subject: Subject::Provider,
    name_field: 1,
    request: &[],
    reply: &[],
    errors: Errors::AsStatus,
    flow: Flow::Opaque,
    repeatable: false,
};

macro_rules! methods {
    ($($rpc:ident($subject:ident, $doing:literal) { $($field:ident: $value:expr),* $(,)? })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Rpc { $($rpc,)* Unknown }

        pub static METHODS: &[Method] = {
            use {Errors::*, Slot::*};
            const UNARY: Method = Method { flow: Flow::Unary, ..UNKNOWN };
            &[$(Method {
                rpc: Rpc::$rpc,
                name: stringify!($rpc),
                subject: Subject::$subject,
                doing: $doing,
                $($field: $value,)*
                ..UNARY
            }),*]
        };
    };
}

methods! {
    GetMetadata(Provider, "listing what it offers") { errors: In(2), repeatable: true }
    GetProviderSchema(Provider, "building its schema") {
        name_in_5: Some("GetSchema"), errors: In(4), repeatable: true,
    }
    GetResourceIdentitySchemas(Provider, "building its identity schemas") {
        errors: In(2), repeatable: true,
    }
    GetFunctions(Provider, "listing its functions") { errors: In(2), repeatable: true }
    ValidateProviderConfig(Provider, "validating its configuration") {
        name_in_5: Some("PrepareProviderConfig"), request: &[(Config, 1)], errors: In(2),
        repeatable: true,
    }
    ConfigureProvider(Provider, "being configured") {
        name_in_5: Some("Configure"), request: &[(Config, 2)], errors: In(1), repeatable: true,
    }
    StopProvider(Provider, "stopping") { name_in_5: Some("Stop") }

    ValidateResourceConfig(Resource, "validating") {
        name_in_5: Some("ValidateResourceTypeConfig"), request: &[(Config, 2)], errors: In(1),
        repeatable: true,
    }
    UpgradeResourceState(Resource, "upgrading the state of") {
        request: &[(RawState, 3)], reply: &[(State, 1)], errors: In(2), repeatable: true,
    }
    UpgradeResourceIdentity(Resource, "upgrading the identity of") {
        request: &[(RawState, 3)], errors: In(2), repeatable: true,
    }
    ReadResource(Resource, "reading") {
        request: &[(Prior, 2), (Private, 3), (Other, 4), (Other, 6)],
        reply: &[(State, 1), (Private, 3)], errors: In(2), repeatable: true,
    }
    PlanResourceChange(Resource, "planning") {
        request: &[(Prior, 2), (Planned, 3), (Config, 4), (Private, 5), (Other, 6), (Other, 8), (Private, 9)],
        reply: &[(Planned, 1), (Private, 3)], errors: In(4), repeatable: true,
    }
    ApplyResourceChange(Resource, "changing") {
        request: &[(Prior, 2), (Planned, 3), (Config, 4), (Private, 5), (Other, 6), (Other, 7)],
        reply: &[(State, 1), (Private, 2)], errors: In(3),
    }
    ImportResourceState(Resource, "importing") {
        request: &[(Other, 2), (Other, 4)], reply: &[(Other, 1)], errors: In(2), repeatable: true,
    }
    MoveResourceState(Resource, "moving state into") {
        name_field: 5, request: &[(RawState, 4), (Private, 6)], reply: &[(State, 1), (Private, 3)],
        errors: In(2), repeatable: true,
    }
    GenerateResourceConfig(Resource, "generating configuration for") {
        request: &[(Prior, 2)], reply: &[(Config, 1)], errors: In(2), repeatable: true,
    }

    ValidateDataResourceConfig(DataSource, "validating") {
        name_in_5: Some("ValidateDataSourceConfig"), request: &[(Config, 2)], errors: In(1),
        repeatable: true,
    }
    // Not repeatable: a data source can invoke a function or run a script.
    ReadDataSource(DataSource, "reading") {
        request: &[(Config, 2), (Other, 3)], reply: &[(State, 1)], errors: In(2),
    }
    CallFunction(Function, "calling") {
        request: &[(Other, 2)], reply: &[(Other, 1)], errors: AsText(2), repeatable: true,
    }

    ValidateEphemeralResourceConfig(Ephemeral, "validating") {
        request: &[(Config, 2)], errors: In(1), repeatable: true,
    }
    OpenEphemeralResource(Ephemeral, "opening") {
        request: &[(Config, 2)], reply: &[(State, 3), (Private, 4)], errors: In(1),
    }
    RenewEphemeralResource(Ephemeral, "renewing") {
        request: &[(Private, 2)], reply: &[(Private, 3)], errors: In(1),
    }
    CloseEphemeralResource(Ephemeral, "closing") { request: &[(Private, 2)], errors: In(1) }

    ValidateListResourceConfig(List, "validating") {
        request: &[(Config, 2)], errors: In(1), repeatable: true,
    }
    ListResource(List, "running") {
        request: &[(Config, 2)], errors: In(4), flow: Flow::ServerStream, repeatable: true,
    }

    ValidateActionConfig(Action, "validating") {
        request: &[(Config, 2)], errors: In(1), repeatable: true,
    }
    PlanAction(Action, "planning") { request: &[(Config, 2)], errors: In(1), repeatable: true }
    InvokeAction(Action, "invoking") {
        request: &[(Config, 2)], errors: InLastEvent(2), flow: Flow::ServerStream,
    }

    ValidateStateStoreConfig(StateStore, "validating") { request: &[(Config, 2)], errors: In(1) }
    ConfigureStateStore(StateStore, "configuring") { request: &[(Config, 2)], errors: In(1) }
    ReadStateBytes(StateStore, "reading") { errors: In(4), flow: Flow::ServerStream }
    WriteStateBytes(StateStore, "writing") { errors: In(1), flow: Flow::Opaque }
    LockState(StateStore, "locking") { errors: In(2) }
    UnlockState(StateStore, "unlocking") { errors: In(1) }
    GetStates(StateStore, "listing the states of") { errors: In(2) }
    DeleteState(StateStore, "deleting a state of") { errors: In(1) }
}

impl Rpc {
    pub fn method(self) -> &'static Method {
        METHODS.get(self as usize).unwrap_or(&UNKNOWN)
    }
}

impl Method {
    /// The method at a gRPC path, such as `/tfplugin5.Provider/GetSchema`.
    pub fn at(path: &str) -> &'static Self {
        let known = || {
            let (version, name) = split_path(path)?;
            METHODS.iter().find(|method| method.name_in(version) == name)
        };
        known().unwrap_or(&UNKNOWN)
    }

    pub fn name_in(&self, version: Version) -> &'static str {
        self.name_in_5.filter(|_| version == Version::V5).unwrap_or(self.name)
    }
}

pub(super) fn split_path(path: &str) -> Option<(Version, &str)> {
    let (version, name) = path.strip_prefix("/tfplugin")?.split_once('.')?;
    Some((Version::parse(version)?, name.strip_prefix("Provider/")?))
}

pub(super) fn field_of(slots: &[(Slot, u32)], wanted: Slot) -> Option<u32> {
    slots.iter().find(|(slot, _)| *slot == wanted).map(|(_, number)| *number)
}
