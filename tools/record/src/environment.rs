//! The environment variables by which ROS 2 nodes find each other.

use crate::{Error, Result};

/// DDS computes its UDP ports from the domain, and higher ones would not fit in 16 bits.
const DOMAIN_MAX: u16 = 232;

/// Which graph to join.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Network {
    pub domain: u16,
    /// Whether only nodes on this host may be heard.
    pub is_local: bool,
}

impl Network {
    /// Reads the variables as `rcl` does, and warns of those that cannot be followed.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let domain = variable("ROS_DOMAIN_ID").unwrap_or_else(|| "0".into());
        let Ok(domain @ ..=DOMAIN_MAX) = domain.trim().parse() else {
            return Err(Error::Environment(format!(
                "ROS_DOMAIN_ID is {domain:?}, but it must be a number from 0 to {DOMAIN_MAX}"
            )));
        };
        let is_local = match variable("ROS_AUTOMATIC_DISCOVERY_RANGE").as_deref() {
            _ if variable("ROS_LOCALHOST_ONLY").as_deref() == Some("1") => true,
            None | Some("SUBNET" | "SYSTEM_DEFAULT") => false,
            Some("LOCALHOST") => true,
            Some("OFF") => {
                log::warn!(
                    "ROS_AUTOMATIC_DISCOVERY_RANGE is OFF, so nodes that share this setting cannot \
                     be found; listening to the other nodes on this host"
                );
                true
            }
            Some(other) => {
                log::warn!(
                    "ROS_AUTOMATIC_DISCOVERY_RANGE has the unknown value {other:?}, so LOCALHOST \
                     is assumed"
                );
                true
            }
        };
        for name in ["ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"] {
            if variable(name).is_some() {
                log::warn!("{name} is not supported, so nodes that rely on it may not be found");
            }
        }
        if variable("RMW_IMPLEMENTATION").is_some_and(|name| name.contains("zenoh")) {
            log::warn!("RMW_IMPLEMENTATION names Zenoh, but only nodes that use DDS can be found");
        }
        Ok(Self { domain, is_local })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<Network> {
        Network::from_variables(|name| {
            variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string())
        })
    }

    #[test]
    fn the_domain_is_zero_unless_a_valid_one_is_given() {
        assert_eq!(read(&[]).unwrap(), Network { domain: 0, is_local: false });
        assert_eq!(read(&[("ROS_DOMAIN_ID", "")]).unwrap().domain, 0);
        assert_eq!(read(&[("ROS_DOMAIN_ID", "232")]).unwrap().domain, 232);
        for bad in ["233", "-1", "lab"] {
            assert!(read(&[("ROS_DOMAIN_ID", bad)]).unwrap_err().to_string().contains(bad));
        }
    }

    #[test]
    fn only_a_range_that_plainly_allows_it_leaves_the_host() {
        let is_local = |only, range| {
            let variables =
                [("ROS_LOCALHOST_ONLY", only), ("ROS_AUTOMATIC_DISCOVERY_RANGE", range)];
            read(&variables).unwrap().is_local
        };
        assert!(!is_local("0", "SUBNET") && !is_local("", "SYSTEM_DEFAULT"));
        assert!(is_local("1", "") && is_local("1", "SUBNET"));
        assert!(is_local("0", "LOCALHOST") && is_local("", "OFF") && is_local("", "subnett"));
    }
}
