//! What this package's own tests, benchmarks and fuzz targets reach into. It is no interface: any of
//! it may change in any release. The rest stays private, so that the compiler finds dead code.

pub mod crash {
    pub use crate::crash::secrets::mask_by_form;
    pub use crate::crash::trace::{Reader, Trace};
    pub use crate::crash::{Report, Request, Secrets, suspects};
}

pub mod environment {
    pub use crate::environment::Environment;
}

pub mod golang {
    #[cfg(contains_panics)]
    pub use crate::golang::process::{Goroutine, Memory, Object, Types};
    pub use crate::golang::{Executable, FunctionTable};
}

pub mod install {
    pub use crate::install::edit;
}

pub mod platform {
    pub use crate::platform::connect;
}

pub mod plugin {
    pub use crate::plugin::{
        Address, CERTIFICATE_VARIABLE, COOKIE, COOKIE_VARIABLE, Handshake, Identity, Link, Record,
        SHUTDOWN, VERSIONS_VARIABLE,
    };
}

pub mod protocol {
    pub use crate::protocol::{
        CRASHED, Call, Diagnostic, Errors, Flow, METHODS, Message, Method, NOT_SENT, Operation,
        Reply, Rpc, Schemas, Slot, Subject, Version, frame,
    };
}

pub mod contain {
    pub use crate::provider::contain::{
        Channel, Containment, Handler, Parked, Progress, Standing, Unarmed, Verdict, Wait, check,
    };
}

pub mod proxy {
    pub use crate::proxy::rules::{ApplyRules, SavedPlan, SharedRules};
    pub use crate::proxy::{Concern, Next};
}

pub mod rules {
    pub use crate::rules::{
        Action, CallEdits, Input, Inputs, ProviderRules, ReplyContext, Rule, Rules, Scope, Stage,
        parse_version,
    };
}

pub mod triage {
    pub use crate::triage::{Format, Input, KnownCrashes, Triage, bug_report};
}

pub mod value {
    pub use crate::value::{Block, Field, Schema, Type, Value, json, msgpack};
}

pub mod workspace {
    pub use crate::workspace::config::document::Document;
    pub use crate::workspace::lock::parse as parse_lock_file;
    pub use crate::workspace::outline::{Item, items, literals};
    pub use crate::workspace::{Flavor, Source, Version};
}
