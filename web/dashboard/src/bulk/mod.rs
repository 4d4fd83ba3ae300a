//! Changing many links: what to do, the steps that lead to a job, and the job's own page.

pub mod action;
pub mod jobs;
pub mod steps;
