//! Two settings of the DDS library's sockets, for which it has no option.
//!
//! The library listens on every interface, even when it is told to use only the loopback. Linux
//! then gives it the announcements of other hosts as soon as any program on this one has joined
//! their multicast group, and the library answers them. Binding its listening sockets to the
//! loopback device stops that.
//!
//! It also never joins the group on the loopback, which is where Humble's Fast DDS announces itself
//! under `ROS_LOCALHOST_ONLY`.

use std::net::Ipv4Addr;
use std::os::fd::{BorrowedFd, RawFd};

use socket2::{SockRef, Type};

use crate::environment::Network;
use crate::{Error, Result};

const DISCOVERY_GROUP: Ipv4Addr = Ipv4Addr::new(239, 255, 0, 1);

/// Adjusts the sockets of the participant that has this id.
pub fn adjust(network: Network, participant: u16) -> Result<()> {
    // The ports are those of section 9.6.1 of the RTPS specification.
    let group_port = 7400 + 250 * u32::from(network.domain);
    let own_port = group_port + 10 + 2 * u32::from(participant);
    let ports = [group_port, group_port + 1, own_port, own_port + 1];

    let mut is_confined = false;
    let descriptors = match std::fs::read_dir("/proc/self/fd") {
        Err(_) if !network.is_local => return Ok(()),
        listed => listed.map_err(|cause| cannot_confine("/proc/self/fd", cause))?,
    };
    for entry in descriptors {
        let entry = entry.map_err(Error::network)?;
        let Ok(number) = entry.file_name().to_string_lossy().parse::<RawFd>() else { continue };
        #[allow(unsafe_code, reason = "the library does not hand out its sockets")]
        // SAFETY: the participant outlives this call, so its sockets stay open. Any other number is
        // only asked for its address, which fails harmlessly if it has been closed since.
        let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
        let socket = SockRef::from(&descriptor);
        let Some(port) = udp_port(&socket).filter(|port| ports.contains(port)) else { continue };
        if port == group_port {
            // This fails if the library has joined the group already, and then nothing is missing.
            let _ = socket.join_multicast_v4(&DISCOVERY_GROUP, &Ipv4Addr::LOCALHOST);
        }
        if network.is_local {
            #[cfg(target_os = "linux")]
            socket
                .bind_device(Some(b"lo"))
                .map_err(|cause| cannot_confine("Linux 5.7 or later, or CAP_NET_RAW", cause))?;
            is_confined |= port == own_port;
        }
    }
    if network.is_local && !is_confined {
        return Err(Error::network("the DDS sockets could not be kept on this host"));
    }
    Ok(())
}

fn cannot_confine(requirement: &str, cause: std::io::Error) -> Error {
    Error::Network(format!("keeping DDS on this host needs {requirement}: {cause}"))
}

fn udp_port(socket: &SockRef<'_>) -> Option<u32> {
    let address = socket.local_addr().ok()?.as_socket_ipv4()?;
    (socket.r#type().ok()? == Type::DGRAM).then_some(address.port().into())
}
