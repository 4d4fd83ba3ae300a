//! Every kind of record.

use shortstop_shared::directory::{AppFileContent, Directory};
use shortstop_shared::store::AnyKind;

use crate::{
    abuse, accounts, audit, bulk, catalog, certificates, clicks, columns, deployment, jobs, links, sign_in,
    workspaces,
};

pub fn all_kinds() -> Vec<AnyKind> {
    let domains = &[AnyKind::of::<Directory>(), AnyKind::of::<AppFileContent>()];
    [
        abuse::KINDS,
        accounts::KINDS,
        audit::KINDS,
        bulk::KINDS,
        catalog::KINDS,
        certificates::KINDS,
        clicks::KINDS,
        columns::KINDS,
        deployment::KINDS,
        domains,
        jobs::KINDS,
        links::KINDS,
        sign_in::KINDS,
        workspaces::KINDS,
    ]
    .concat()
}
