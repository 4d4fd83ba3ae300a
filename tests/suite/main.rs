//! Every test that needs a store or a binary, in one program so that they share one emulator.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

/// Makes two tests of each `async fn scenario(Host)`: through `serve` on SQLite, and through the functions' events on DynamoDB.
macro_rules! on_both_hosts {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use shortstop_tests::deployment::Host;

            #[tokio::test]
            async fn on_serve() {
                super::$scenario(Host::Serve).await;
            }

            #[tokio::test]
            async fn on_lambda() {
                super::$scenario(Host::Lambda).await;
            }
        }
    )*};
}

mod abuse;
mod accounts;
mod auditing;
mod bulk;
mod caching;
mod catalog;
mod click_details;
mod click_log;
mod command_line;
mod command_line_bulk;
mod conditions;
mod counting;
mod creating;
mod credentials;
mod damage;
mod dashboard;
mod doctor;
mod domains;
mod editing;
mod ending;
mod exporting;
mod faults;
mod file_shapes;
mod finding;
mod forwarding;
mod generating;
mod guessing;
mod histories;
mod https;
mod importing;
mod lasting;
mod leaving;
mod listing;
mod metadata;
mod migrating;
mod moving;
mod paths;
mod permissions;
mod policies;
mod pressure;
mod released_clicks;
mod released_stores;
mod repeating;
mod reputation;
mod rerunning;
mod restoring;
mod routing;
mod schemes;
mod serving;
mod shared_cache;
mod shell;
mod single_clicks;
mod spellings;
mod statistics;
mod store_contract;
mod sweeping;
mod template;
mod updating;
mod upgrading;
mod visiting;
mod visitors;
mod workspaces;
