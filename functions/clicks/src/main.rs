//! Counts the clicks in each access log that CloudFront delivers to S3.

use aws_lambda_events::s3::S3Event;
use aws_sdk_s3::config::retry::RetryConfig;
use lambda_runtime::{LambdaEvent, service_fn};
use percent_encoding::percent_decode_str;
use shortstop_access_logs::LogFile;
use shortstop_lambda::{Error, aws_config, service_with_files, variable};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let service = &service_with_files()?;
    let s3 = aws_sdk_s3::config::Builder::from(&aws_config("S3")?).retry_config(RetryConfig::standard());
    let s3 = &aws_sdk_s3::Client::from_conf(s3.build());
    let places = variable("SHORTSTOP_GEOIP").map(|file| shortstop_geoip::open(file.as_ref())).transpose()?;
    let locator = &Some(places.unwrap_or_else(shortstop_geoip::built_in));

    let count = |event: LambdaEvent<S3Event>| async move {
        for record in event.payload.records {
            let (bucket, key) =
                record.s3.bucket.name.zip(record.s3.object.key).ok_or("the event names no object")?;
            // S3 encodes keys as a form does.
            let key = percent_decode_str(&key.replace('+', " ")).decode_utf8()?.into_owned();
            let mut body = s3.get_object().bucket(&bucket).key(&key).send().await?.body;
            let mut log = LogFile::new(format!("s3://{bucket}/{key}"), locator.clone());
            while let Some(compressed) = body.try_next().await? {
                log.read(&compressed)?;
            }
            log.count(service).await?;
        }
        Ok::<_, Error>(())
    };
    lambda_runtime::run(service_fn(count)).await
}
