//! The schema, as numbered migrations. A database's `user_version` is the last that it has had.

use rusqlite::{Connection, TransactionBehavior};

/// "SStp"
pub const APPLICATION_ID: i32 = 0x5353_7470;

/// Add to the end. One that has been released never changes.
pub const MIGRATIONS: &[&str] = &[include_str!("../migrations/1-records.sql")];

/// Runs all the migrations that the database lacks, or none, and returns its version.
pub fn migrate(connection: &mut Connection, migrations: &[&str]) -> rusqlite::Result<usize> {
    // The version is read under the write lock, so two processes cannot both run a migration.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for (version, migration) in (1_u32..).zip(migrations).skip(found as usize) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    transaction.commit()?;
    Ok(migrations.len().max(found as usize))
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use shortstop_shared::store::StoreError;

    use super::*;
    use crate::database::open_writer;

    const COUNTER: &str = "CREATE TABLE runs (count); INSERT INTO runs VALUES (0);";
    const COUNT: &str = "UPDATE runs SET count = count + 1;";

    fn runs(connection: &Connection) -> u32 {
        connection.query_row("SELECT count FROM runs", [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn each_migration_runs_once_though_processes_race() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let open = || Connection::open(file.path()).unwrap();
        assert_eq!(migrate(&mut open(), &[COUNTER]).unwrap(), 1);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(migrate(&mut open(), &[COUNTER, COUNT, COUNT]).unwrap(), 3));
            }
        });
        assert_eq!(runs(&open()), 2);
    }

    #[test]
    fn a_failed_migration_leaves_the_database_as_it_was() {
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, &[COUNTER]).unwrap();
        assert!(migrate(&mut connection, &[COUNTER, COUNT, "not SQL"]).is_err());
        assert_eq!((migrate(&mut connection, &[COUNTER]).unwrap(), runs(&connection)), (1, 0));
    }

    #[test]
    fn a_schema_from_a_later_release_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        migrate(&mut open_writer(file.path()).unwrap(), &[MIGRATIONS, &[COUNTER]].concat()).unwrap();
        assert_matches!(open_writer(file.path()), Err(StoreError::Unreadable(why)) if why.contains("later release"));
    }
}
