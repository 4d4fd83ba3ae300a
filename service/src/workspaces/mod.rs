//! Workspaces, which own links and keys, and their members.

mod management;
mod members;
mod storage;
mod view;
mod workspace;

pub use management::{NewWorkspace, WorkspacePatch};
pub use members::MemberRequest;
use shortstop_shared::store::AnyKind;
pub use view::{MemberView, WorkspaceDetail, WorkspaceView};
pub(crate) use workspace::carry_over;
pub use workspace::{Member, Role, Workspace};

pub(crate) const KINDS: &[AnyKind] = &[AnyKind::of::<Workspace>(), AnyKind::of::<workspace::Joined>()];
