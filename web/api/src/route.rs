//! What every file of routes is written with.

use std::sync::Arc;

use shortstop_service::Service;
use shortstop_web::Problem;
use utoipa_axum::router::OpenApiRouter;

pub type Routes = OpenApiRouter<Arc<Service>>;
pub type Answer<T> = Result<T, Problem>;

/// Declares the answer of a list, with its items under `$field`.
macro_rules! page_of {
    ($name:ident { $field:ident: $item:ty }) => {
        #[derive(serde::Serialize, utoipa::ToSchema)]
        struct $name {
            $field: Vec<$item>,
            /// `null` on the last page. A page can be short, or empty, and still have a next.
            next_cursor: Option<String>,
            /// What this page passed over because its record cannot be read. A link is named by its code.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            damaged: Vec<String>,
        }

        impl From<shortstop_service::paging::Paged<$item>> for $name {
            fn from(page: shortstop_service::paging::Paged<$item>) -> Self {
                Self { $field: page.items, next_cursor: page.next_cursor, damaged: page.damaged }
            }
        }
    };
}
pub(crate) use page_of;
