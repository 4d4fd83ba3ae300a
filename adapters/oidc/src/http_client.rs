//! Requests to the provider, bounded in time and size.

use std::io;
use std::pin::Pin;
use std::sync::OnceLock;
use std::time::Duration;

use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};

/// A sign-in makes up to six, within the gateway's 30 seconds.
const TIMEOUT: Duration = Duration::from_secs(4);
const MAX_ANSWER_BYTES: usize = 1 << 20;

/// Made when it is first needed, since loading the system's roots would slow every start.
#[derive(Default)]
pub struct HttpClient(OnceLock<reqwest::Result<reqwest::Client>>);

impl HttpClient {
    async fn send(&self, request: HttpRequest) -> io::Result<HttpResponse> {
        let client = self.0.get_or_init(|| shortstop_http_client::builder().timeout(TIMEOUT).build());
        let client = client.as_ref().map_err(|error| io::Error::other(error.to_string()))?;
        let request = request.try_into().map_err(io::Error::other)?;
        let mut response = client.execute(request).await.map_err(io::Error::other)?;
        let mut answer = http::Response::new(Vec::new());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        while let Some(chunk) = response.chunk().await.map_err(io::Error::other)? {
            answer.body_mut().extend(chunk);
            if answer.body().len() > MAX_ANSWER_BYTES {
                return Err(io::Error::other("the answer is over 1 MB"));
            }
        }
        Ok(answer)
    }
}

impl<'a> AsyncHttpClient<'a> for HttpClient {
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<HttpResponse>> + Send + 'a>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}
