//! How a session shows who it is, and what to tell a user whom ZooKeeper turns away.

use crate::error;
use crate::model::options::AdminOptions;
use crate::model::security::Login;
use crate::model::{Error, Result};
use crate::wire::TokenSource;
use crate::wire::auth::Credentials;
use crate::wire::tls::Connector;

pub struct Security {
    pub tls: Option<Connector>,
    pub sasl: Option<Credentials>,
    /// ZooKeeper's own `digest` scheme, which is no SASL.
    pub auth: Option<Login>,
    has_certificate: bool,
}

/// What a request asks of a znode's ACL.
#[derive(Clone, Copy)]
pub enum Permission {
    Read,
    Write,
    Create,
    Delete,
    Admin,
}

impl Permission {
    /// Such as "CREATE on /admin". ZooKeeper checks a create or a delete against the ACL of the parent.
    fn for_znode(self, path: &str) -> String {
        let parent = path.rsplit_once('/').map(|(parent, _)| parent).filter(|parent| !parent.is_empty()).unwrap_or("/");
        match self {
            Self::Read => format!("READ on {path}"),
            Self::Write => format!("WRITE on {path}"),
            Self::Create => format!("CREATE on {parent}"),
            Self::Delete => format!("DELETE on {parent}"),
            Self::Admin => format!("ADMIN on {path}"),
        }
    }
}

impl Security {
    /// Checks the TLS options.
    pub fn new(options: &AdminOptions, tokens: TokenSource) -> Result<Self> {
        let tls = options.zookeeper_tls.as_ref();
        Ok(Self {
            tls: tls.map(Connector::new).transpose()?,
            sasl: options.zookeeper_sasl.clone().map(|sasl| Credentials::new(sasl, tokens)),
            auth: options.zookeeper_auth.clone(),
            has_certificate: tls.is_some_and(|tls| tls.identity.is_some()),
        })
    }

    /// The client library has neither TLS nor SASL.
    pub fn needs_relay(&self) -> bool {
        self.tls.is_some() || self.sasl.is_some()
    }

    pub fn awaited_login(&self) -> Option<String> {
        self.sasl.as_ref()?.awaited()
    }

    /// `needs` is `None` where ZooKeeper has refused the ACL that we gave a new znode.
    pub fn access_denied(&self, place: &str, path: &str, needs: Option<Permission>) -> Error {
        let missing =
            needs.map_or(String::new(), |needs| format!(" That needs the permission {}.", needs.for_znode(path)));
        let advice = if self.sasl.is_some() || self.has_certificate {
            "It has accepted the login, but that identity has no rights there. Kafka grants them to the brokers' own \
             user or certificate, so log in as they do."
        } else {
            "Log in as the brokers do: with zookeeperSasl, with a certificate in zookeeperTls, or with zookeeperAuth \
             for an ACL that names a digest user."
        };
        error!(NotAuthorized, "ZooKeeper at {place} denies access to {path}.{missing} {advice}")
    }
}

pub fn sasl_required(place: &str) -> Error {
    error!(AuthenticationFailed, "ZooKeeper at {place} requires a SASL login. Pass zookeeperSasl.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_create_or_a_delete_needs_its_permission_on_the_parent() {
        assert_eq!(Permission::Delete.for_znode("/config/topics/t"), "DELETE on /config/topics");
        assert_eq!(Permission::Create.for_znode("/config"), "CREATE on /");
        assert_eq!(Permission::Read.for_znode("/config/topics/t"), "READ on /config/topics/t");
    }
}
