//! Signing in and out, and what protects an account.

mod entry;
pub mod password;
pub mod second_factor;
pub mod security;
pub mod single_sign_on;
