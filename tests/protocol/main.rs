//! `proto/` and the table of methods, held to the descriptors that are compiled into the SDK.

#[path = "../cli/support/mod.rs"]
mod support;

use std::process::Command;

use protox::prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor,
};
use tfbrace::internals::protocol::{
    Diagnostic, Errors, Flow, METHODS, Method, Reply, Rpc, Slot, Subject, Version,
};

const VERSIONS: [Version; 2] = [Version::V5, Version::V6];

fn sdk() -> DescriptorPool {
    let printed = Command::new(support::fixture("descriptors")).output().unwrap().stdout;
    let mut pool = DescriptorPool::global();
    pool.decode_file_descriptor_set(&*hex::decode(printed).unwrap()).unwrap();
    pool
}

fn type_of(field: &FieldDescriptor) -> String {
    field
        .kind()
        .as_message()
        .map_or_else(|| format!("{:?}", field.kind()), |message| message.name().into())
}

#[track_caller]
fn field(message: &MessageDescriptor, number: u32) -> FieldDescriptor {
    message.get_field(number).unwrap_or_else(|| panic!("{} lacks {number}", message.full_name()))
}

/// Fields that Terraform has, and the fixtures' SDK does not yet.
fn is_newer_than_sdk(message: &MessageDescriptor, number: u32) -> bool {
    let name = message.full_name().split_once('.').unwrap().1;
    [("PlanResourceChange.Request", 9), ("Schema.Block", 8)].contains(&(name, number))
        && message.get_field(number).is_none()
}

fn check_slots(message: &MessageDescriptor, slots: &[(Slot, u32)]) {
    for &(slot, number) in slots.iter().filter(|(_, number)| !is_newer_than_sdk(message, *number)) {
        let found = field(message, number);
        let (name, ty) = (found.name(), type_of(&found));
        let fits = match slot {
            Slot::Config => name == "config",
            Slot::Prior => ["prior_state", "current_state", "state"].contains(&name),
            Slot::Planned => ["planned_state", "proposed_new_state"].contains(&name),
            Slot::State => name.ends_with("state") || name == "result",
            Slot::Private => name.ends_with("private"),
            Slot::RawState => ty == "RawState",
            Slot::Other => true,
        };
        assert!(
            fits && (!slot.is_typed() || ty == "DynamicValue"),
            "{slot:?}: {}",
            found.full_name()
        );
    }
}

#[test]
fn the_table_has_every_method_with_the_right_fields() {
    let sdk = sdk();
    for version in VERSIONS {
        let service = sdk.get_service_by_name(&format!("tfplugin{version}.Provider")).unwrap();
        for theirs in service.methods() {
            let ours = Method::at(&format!("/{}/{}", service.full_name(), theirs.name()));
            assert_ne!(ours.rpc, Rpc::Unknown, "{}", theirs.full_name());
            let flow = match (theirs.is_client_streaming(), theirs.is_server_streaming()) {
                (true, _) => Flow::Opaque,
                (false, true) => Flow::ServerStream,
                (false, false) => Flow::Unary,
            };
            assert_eq!(ours.flow, flow, "{}", ours.name);

            let (request, reply) = (theirs.input(), theirs.output());
            check_slots(&request, ours.request);
            check_slots(&reply, ours.reply);
            if ours.subject != Subject::Provider && flow != Flow::Opaque {
                let name = field(&request, ours.name_field);
                assert!(
                    ["type_name", "target_type_name", "action_type", "name"].contains(&name.name())
                );
            }
            let inside =
                |number| type_of(&field(field(&reply, number).kind().as_message().unwrap(), 1));
            match ours.errors {
                Errors::In(number) => assert_eq!(type_of(&field(&reply, number)), "Diagnostic"),
                Errors::InLastEvent(number) => assert_eq!(inside(number), "Diagnostic"),
                Errors::AsText(number) => assert_eq!(inside(number), "string"),
                Errors::AsStatus => {
                    assert!(reply.fields().all(|found| type_of(&found) != "Diagnostic"))
                }
            }
        }
        if version == Version::V6 {
            assert_eq!(service.methods().len(), METHODS.len());
        }
    }
}

#[test]
fn our_messages_are_wire_compatible_with_the_sdks() {
    let (sdk, folder) = (sdk(), concat!(env!("CARGO_MANIFEST_DIR"), "/proto"));
    let ours = DescriptorPool::from_file_descriptor_set(
        protox::compile(["provider.proto"], [folder]).unwrap(),
    );
    let ours = ours.unwrap();
    let mut compared = 0;
    for (version, message) in VERSIONS.iter().flat_map(|v| ours.all_messages().map(move |m| (v, m)))
    {
        let named = |scope| {
            sdk.get_message_by_name(&format!("tfplugin{version}.{scope}{}", message.name()))
        };
        let Some(theirs) = ["", "Schema.", "AttributePath."].into_iter().find_map(named) else {
            assert_eq!((message.name(), *version), ("Object", Version::V5));
            continue;
        };
        for mine in message.fields().filter(|it| !is_newer_than_sdk(&theirs, it.number())) {
            let found = field(&theirs, mine.number());
            let stands_in = matches!(
                (mine.kind(), found.kind()),
                (Kind::Bytes, Kind::Message(_)) | (Kind::Int32, Kind::Enum(_))
            );
            assert_eq!((mine.name(), mine.is_list()), (found.name(), found.is_list()));
            assert!(stands_in || type_of(&mine) == type_of(&found), "{}", found.full_name());
            compared += 1;
        }
    }
    assert!(compared > 40);
}

#[test]
fn the_fields_that_differ_between_the_versions_are_where_we_read_them() {
    let sdk = sdk();
    let name = |message: &str, number| {
        field(&sdk.get_message_by_name(message).unwrap(), number).name().to_owned()
    };
    assert_eq!(name("tfplugin5.Schema.Attribute", 10), "write_only");
    assert_eq!(name("tfplugin6.Schema.Attribute", 10), "nested_type");
    assert_eq!(name("tfplugin6.Schema.Attribute", 11), "write_only");
    assert_eq!(name("tfplugin6.ServerCapabilities", 2), "get_provider_schema_optional");
}

#[test]
fn an_error_in_configuring_a_state_store_has_the_capabilities_that_terraform_reads_first() {
    let reply = Reply::error(Rpc::ConfigureStateStore.method(), &Diagnostic::error("no", ""));
    let descriptor = sdk().get_message_by_name("tfplugin6.ConfigureStateStore.Response").unwrap();
    let decoded = DynamicMessage::decode(descriptor, reply.message.unwrap().as_ref()).unwrap();
    assert!(decoded.has_field_by_name("capabilities") && decoded.has_field_by_name("diagnostics"));
}
