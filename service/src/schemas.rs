//! OpenAPI schemas for the types of `shared`, which does without `utoipa`.

use std::borrow::Cow;

use shortstop_shared::error::ErrorCode;
use shortstop_shared::link::Status;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

fn one_of(description: &str, names: impl Iterator<Item = &'static str>) -> RefOr<Schema> {
    ObjectBuilder::new()
        .schema_type(Type::String)
        .description(Some(description))
        .enum_values(Some(names))
        .into()
}

pub struct StatusSchema;

impl PartialSchema for StatusSchema {
    fn schema() -> RefOr<Schema> {
        one_of(
            "What a visit finds. Only an active link redirects.",
            Status::ALL.into_iter().map(Status::as_str),
        )
    }
}

impl ToSchema for StatusSchema {
    fn name() -> Cow<'static, str> {
        "Status".into()
    }
}

pub struct ErrorCodeSchema;

impl PartialSchema for ErrorCodeSchema {
    fn schema() -> RefOr<Schema> {
        let description = "A code keeps its meaning, and a later release may add others. \
            A few arise only in the dashboard or the command line.";
        one_of(description, ErrorCode::ALL.iter().map(|code| code.as_str()))
    }
}

impl ToSchema for ErrorCodeSchema {
    fn name() -> Cow<'static, str> {
        "ErrorCode".into()
    }
}

/// One object with the fields of both: `allOf` cannot join objects that refuse unknown fields.
pub(crate) fn joined<A: PartialSchema, B: PartialSchema>() -> RefOr<Schema> {
    let mut schema = A::schema();
    if let (RefOr::T(Schema::Object(all)), RefOr::T(Schema::Object(other))) = (&mut schema, B::schema()) {
        all.properties.extend(other.properties);
    }
    schema
}
