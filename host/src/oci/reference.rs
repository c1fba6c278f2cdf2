//! `oci://HOST/REPOSITORY:TAG@DIGEST`

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::is_digest;
use crate::net;

/// What a plugin's `source` starts with when it is in a registry.
pub const SCHEME: &str = "oci://";

/// The distribution specification's grammar for names and tags.
static GRAMMAR: LazyLock<Regex> = LazyLock::new(|| {
    let part = "[a-z0-9]+(?:(?:[.]|__?|-+)[a-z0-9]+)*";
    let (host, tag) = (r"[A-Za-z0-9.:\[\]-]+", "[A-Za-z0-9_][A-Za-z0-9._-]{0,127}");
    Regex::new(&format!("^{SCHEME}({host})/({part}(?:/{part})*)(?::({tag}))?(?:@(.+))?$"))
        .expect("the grammar is a valid pattern")
});

/// Names an artifact in a registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    host: String,
    repository: String,
    tag: Option<String>,
    digest: Option<String>,
    api: Url,
}

impl FromStr for Reference {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "a reference has the form oci://HOST/REPOSITORY:TAG or \
            oci://HOST/REPOSITORY@sha256:DIGEST, with the repository in lower case";
        let parts = GRAMMAR.captures(text).ok_or(FORM)?;
        let part = |index| parts.get(index).map(|part| part.as_str().to_owned());
        let (host, repository, digest) = (parts[1].to_lowercase(), parts[2].to_owned(), part(4));
        if digest.as_deref().is_some_and(|digest| !is_digest(digest)) {
            return Err(FORM);
        }
        // Docker Hub serves its API from a different host name.
        let server = if host == "docker.io" { "registry-1.docker.io" } else { &host };
        let api =
            |scheme| Url::parse(&format!("{scheme}://{server}/v2/{repository}/")).or(Err(FORM));
        let api = api(if net::is_loopback(&api("http")?) { "http" } else { "https" })?;
        Ok(Self { host, repository, tag: part(3), digest, api })
    }
}

impl Reference {
    /// The last part of the repository's name.
    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// The same reference, with `tag` unless it has a tag or a digest.
    pub fn or_tag(self, tag: &str) -> Result<Self, &'static str> {
        if self.tag.is_some() || self.digest.is_some() {
            Ok(self)
        } else {
            format!("{self}:{tag}").parse()
        }
    }

    pub(super) fn host(&self) -> &str {
        &self.host
    }

    pub(super) fn repository(&self) -> &str {
        &self.repository
    }

    pub(super) fn digest(&self) -> Option<&str> {
        self.digest.as_deref()
    }

    /// An address within the repository's part of the API.
    pub(super) fn url(&self, path: &str) -> Url {
        self.api.join(path).expect("the path is relative")
    }

    pub(super) fn manifest_url(&self) -> Url {
        self.url(&format!(
            "manifests/{}",
            self.digest().or(self.tag.as_deref()).unwrap_or("latest")
        ))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}/{}", self.host, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_loopback_is_spoken_to_in_the_clear() {
        let url = |text: &str| text.parse::<Reference>().unwrap().manifest_url().to_string();
        assert_eq!(url("oci://r.test/a/b-c:1.0"), "https://r.test/v2/a/b-c/manifests/1.0");
        assert_eq!(url("oci://localhost.test/a"), "https://localhost.test/v2/a/manifests/latest");
        assert_eq!(url("oci://[::1]:5000/a:v1"), "http://[::1]:5000/v2/a/manifests/v1");
    }

    #[test]
    fn nothing_outside_the_grammar_reaches_a_url() {
        for rest in [
            "r.test",
            "r.test/A",
            "r.test/a/../b",
            "u@r.test/a",
            "r.test/a:b?c",
            "r.test/a@sha256:../x",
        ] {
            assert!(format!("oci://{rest}").parse::<Reference>().is_err(), "{rest}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_is_refused_or_stays_within_its_repository(
            host in r"r\.test|R\.TEST:5000|\[::1\]|[a-c0-9.:@\[\]-]{0,6}",
            repository in r"[ab]{1,2}(/[ab]{1,2})?|[ab/._-]{1,6}",
            rest in r"(:[aZ1._-]{0,3})?(@sha256:[0-9a-f]{63,64})?|[:@/?#%.\\a é\n]{1,6}",
        ) {
            let Ok(reference) = format!("{SCHEME}{host}/{repository}{rest}").parse::<Reference>() else {
                return Ok(());
            };
            prop_assert_eq!(reference.to_string().parse(), Ok(reference.clone()));
            let url = reference.manifest_url();
            let inside = format!("/v2/{}/manifests/", reference.repository());
            let name = url.path().strip_prefix(&inside);
            prop_assert!(name.is_some_and(|name| !name.is_empty() && !name.contains('/')), "{url}");
            prop_assert_eq!((url.username(), url.query(), url.fragment()), ("", None, None));
            prop_assert!(url.scheme() == "https" || net::is_loopback(&url));
        }
    }
}
