//! `s3://`.
//!
//! Every client is handed its credentials. Only a client without any would look for them at a
//! metadata address, so none ever does.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AwsCredential};
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{
    ClientOptions, HeaderMap, HeaderValue, ObjectStore, PutMode, RetryConfig,
    StaticCredentialProvider,
};
use tokio::runtime::Runtime;

use super::objects::{Backend, Content, Objects};
use crate::client::variable;
use crate::error::with_causes;
use crate::{Error, Result};

/// S3 takes parts of 5 MiB to 5 GiB, and 10,000 at most. Some stores want them all of one size.
const PART_BYTES_MIN: u64 = 8 << 20;
const PARTS_MAX: u64 = 10_000;
/// A shorter secret is not hidden in messages, since it would match ordinary words.
const SECRET_BYTES_MIN: usize = 8;
const RETRIES: usize = 5;
/// How long a server may be silent.
const READ_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a part may take: 8 MiB at 110 kbit/s.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);
/// No retry begins later than this after a request's first try. It counts the time of the tries, so
/// it must outlast a large transfer on a slow link.
const RETRY_TIME: Duration = UPLOAD_TIMEOUT.saturating_mul(2);

pub(super) struct Bucket {
    address: String,
    builder: AmazonS3Builder,
    options: ClientOptions,
    secrets: Vec<String>,
}

impl Bucket {
    /// From what follows `s3://`.
    pub fn open(url: &str) -> Result<Objects> {
        let (name, prefix) = url.split_once('/').unwrap_or((url, ""));
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ".-_".contains(letter);
        let is_sound = !name.is_empty() && name.chars().all(is_plain) && !prefix.contains('?');
        let prefix = Path::parse(prefix).ok().filter(|_| is_sound).ok_or_else(|| {
            Error::Invalid(
                "the URL must be s3://BUCKET/PREFIX, with all else in AWS_ variables".into(),
            )
        })?;
        let credential = credential()?;
        let secrets = [&credential.key_id, &credential.secret_key].into_iter();
        let secrets = secrets.chain(&credential.token).cloned().collect();
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(name)
            .with_credentials(Arc::new(StaticCredentialProvider::new(credential)))
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig {
                max_retries: RETRIES,
                retry_timeout: RETRY_TIME,
                ..Default::default()
            });
        if let Some(region) = first_of(&["AWS_REGION", "AWS_DEFAULT_REGION"]) {
            if !region.chars().all(is_plain) {
                return Err(Error::Invalid(format!("{region:?} is not the name of a region")));
            }
            builder = builder.with_region(region);
        }
        let mut address = format!("s3://{name}/{prefix}");
        let mut options = ClientOptions::new().with_timeout_disabled();
        if let Some(endpoint) = endpoint()? {
            address = format!("{address} at {}", endpoint.origin().ascii_serialization());
            options = options.with_allow_http(endpoint.scheme() == "http");
            builder = builder.with_endpoint(endpoint);
        }
        // It fails only if the program has chosen its cryptography already.
        let _ = cryptography().install_default();
        let bucket = Self { address: address.clone(), builder, options, secrets };
        let client = bucket.client(|options| options.with_read_timeout(READ_TIMEOUT))?;
        Objects::new(address, prefix, client, bucket)
    }

    fn client(&self, adjust: impl FnOnce(ClientOptions) -> ClientOptions) -> Result<AmazonS3> {
        let builder = self.builder.clone().with_client_options(adjust(self.options.clone()));
        builder.build().map_err(|error| self.failed(error))
    }

    fn failed(&self, error: object_store::Error) -> Error {
        Error::Destination(format!("{}: {}", self.address, self.describe(&error)))
    }

    /// Whether a conditional write went through, or found its name taken.
    fn was_free<T>(&self, outcome: object_store::Result<T>) -> Result<bool> {
        use object_store::Error::{AlreadyExists, Precondition};
        match outcome {
            Err(AlreadyExists { .. } | Precondition { .. }) => Ok(false),
            outcome => outcome.map(|_| true).map_err(|error| self.failed(error)),
        }
    }
}

impl Backend for Bucket {
    /// An object of up to one part is sent in one request. A larger one is a multipart upload,
    /// which begins once its first part is full.
    fn create(
        &self,
        runtime: &Runtime,
        path: &Path,
        bytes_max: u64,
        content: &mut Content<'_>,
    ) -> Result<bool> {
        let client = self.client(|options| options.with_timeout(UPLOAD_TIMEOUT))?;
        let part_bytes = PART_BYTES_MIN.max(bytes_max / PARTS_MAX) as usize;
        let (mut upload, mut parts, mut pending) = (None, Vec::new(), Vec::new());
        let mut send = |upload: &mut Option<String>, part: Vec<u8>| {
            let sent = runtime.block_on(async {
                let id = match upload {
                    Some(id) => id,
                    None => upload.insert(client.create_multipart(path).await?),
                };
                client.put_part(path, id, parts.len(), part.into()).await
            });
            sent.map(|part| parts.push(part)).map_err(|error| self.failed(error))
        };
        let sent = content(&mut |bytes| {
            pending.extend_from_slice(bytes);
            while pending.len() > part_bytes {
                let rest = pending.split_off(part_bytes);
                send(&mut upload, std::mem::replace(&mut pending, rest))?;
            }
            Ok(())
        });
        let Some(id) = upload.clone() else {
            sent?;
            let put = client.put_opts(path, pending.into(), PutMode::Create.into());
            return self.was_free(runtime.block_on(put));
        };
        let is_made = sent.and_then(|()| send(&mut upload, pending)).and_then(|()| {
            // `object_store` has no other way to make the last request conditional.
            let if_free = (reqwest::header::IF_NONE_MATCH, HeaderValue::from_static("*"));
            let headers = HeaderMap::from_iter([if_free]);
            let client = self.client(|options| {
                options.with_timeout(UPLOAD_TIMEOUT).with_default_headers(headers)
            })?;
            self.was_free(runtime.block_on(client.complete_multipart(path, &id, parts)))
        });
        if !matches!(is_made, Ok(true)) {
            let abort = || tokio::time::timeout(READ_TIMEOUT, client.abort_multipart(path, &id));
            let _ = runtime.block_on(async { abort().await });
        }
        is_made
    }

    /// A refusal may quote the key and the token, so only its code and message are kept.
    fn describe(&self, error: &object_store::Error) -> String {
        let text = with_causes(error);
        let field = |name: &str| text.split_once(&format!("<{name}>"))?.1.split('<').next();
        let mut text = match field("Code") {
            Some(code) => format!("{code}: {}", field("Message").unwrap_or_default()),
            None => text,
        };
        for secret in self.secrets.iter().filter(|secret| secret.len() >= SECRET_BYTES_MIN) {
            text = text.replace(secret, "…");
        }
        text
    }
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is small and cross-compiles"
)]
fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn first_of(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| variable(name))
}

fn credential() -> Result<AwsCredential> {
    let read = |name: &str| match variable(name) {
        Some(value) if !value.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(Error::Invalid(format!("{name} holds a space or a character that no key has")))
        }
        value => Ok(value),
    };
    let both = read("AWS_ACCESS_KEY_ID")?.zip(read("AWS_SECRET_ACCESS_KEY")?);
    let (key_id, secret_key) = both.ok_or_else(|| {
        Error::Invalid(
            "no credentials for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into(),
        )
    })?;
    Ok(AwsCredential { key_id, secret_key, token: read("AWS_SESSION_TOKEN")? })
}

fn endpoint() -> Result<Option<reqwest::Url>> {
    let given = first_of(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
    let parse = |text: String| {
        let url = reqwest::Url::parse(&text).ok().filter(|_| !text.contains(['@', '?', '#']));
        url.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
            Error::Invalid("AWS_ENDPOINT_URL must be https://HOST:PORT or http://HOST:PORT".into())
        })
    };
    given.map(parse).transpose()
}
