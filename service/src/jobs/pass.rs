//! One run of a job over every page.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::job::Step;

#[derive(Clone, Serialize, Deserialize)]
pub struct Pass {
    pub began_at: Timestamp,
    pub requests: u64,
    pub position: Option<String>,
    pub examined: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<Round>,
}

/// For a pass that began part of the way through. It goes on from the last page to the first, and ends where it
/// began. So a request joins the scan that is under way, and costs no second one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Round {
    /// Positions cannot be compared, so the place is known by a record that is there.
    landmark: String,
    has_wrapped: bool,
}

impl Pass {
    pub fn new(began_at: Timestamp, requests: u64) -> Self {
        Self { began_at, requests, position: None, examined: 0, round: None }
    }

    /// This new pass, begun at the page that `step` has done. None if that page has no landmark.
    pub fn begun_at(self, step: &Step) -> Option<Self> {
        let landmark = step.landmarks.first()?.clone();
        Some(Self { round: Some(Round { landmark, has_wrapped: false }), ..self })
    }

    /// Moves past `step`, and returns whether the pass has ended.
    pub fn advance(&mut self, step: &Step) -> bool {
        self.examined += step.examined;
        self.position.clone_from(&step.next);
        match &mut self.round {
            None => step.next.is_none(),
            Some(round) if round.has_wrapped => {
                step.next.is_none() || step.landmarks.contains(&round.landmark)
            }
            Some(round) => {
                round.has_wrapped = step.next.is_none();
                false
            }
        }
    }
}
