//! What a file's rows would change. Only the server knows the links, so it is asked in dry runs.

use shortstop_service::bulk::Difference;

use super::{Update, UpdateLine};

pub enum Verdict {
    Same,
    /// With the part of the row that makes the difference.
    Differs(Update, Difference),
    Refused(String),
}

pub struct Compared {
    pub line: u64,
    pub verdict: Verdict,
    pub notes: Vec<String>,
}

/// `dry_run` answers each update that it is given, in order, with its difference or why it is refused.
pub async fn compare<E, F>(
    mut lines: Vec<UpdateLine>,
    dry_run: impl Fn(Vec<Update>) -> F,
) -> Result<Vec<Compared>, E>
where
    F: Future<Output = Result<Vec<Result<Difference, String>>, E>>,
{
    let mut rough = Vec::new();
    for UpdateLine { update, notes, .. } in &mut lines {
        let update = update.as_mut().ok().filter(|update| !update.rough_times.is_empty());
        rough.extend(update.map(|update| (update, notes)));
    }
    if !rough.is_empty() {
        let questions = rough.iter().map(|(update, _)| update.asking_for_times()).collect();
        let answers = dry_run(questions).await?;
        for ((update, notes), answer) in rough.into_iter().zip(answers) {
            match answer {
                Ok(present) => update.spare_times(&present.changes),
                // As for a link that was taken down, whose unchanged row must not fail.
                Err(why) => {
                    update.drop_rough_times();
                    notes.push(format!("Its dates were left as they are. {why}"));
                }
            }
        }
    }

    let updates = lines.iter().filter_map(|line| line.update.clone().ok()).collect();
    let mut answers = dry_run(updates).await?.into_iter();
    let mut judge = |update: Result<Update, String>| {
        let mut update = update?;
        let difference = answers.next().ok_or("The server did not answer this row.")??;
        update.narrow_to(&difference.changes);
        Ok(if difference.changes.is_empty() { Verdict::Same } else { Verdict::Differs(update, difference) })
    };
    let compared = |UpdateLine { line, update, notes }| match judge(update) {
        Ok(verdict) => Compared { line, verdict, notes },
        Err(why) => Compared { line, verdict: Verdict::Refused(why), notes: Vec::new() },
    };
    Ok(lines.into_iter().map(compared).collect())
}
