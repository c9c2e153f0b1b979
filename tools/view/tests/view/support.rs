//! A store to look into, and a client that sends exactly what it is given.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use dormouse::{Memory, Metric, Store};
use dormouse_view::{Server, View};
use serde_json::Value;
use tempfile::TempDir;

pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn store() -> (Store, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Store::builder().modality("visual", 3, Metric::L2).open(folder.path()).unwrap(), folder)
}

pub fn seen(value: f32) -> Memory {
    Memory::new().vector("visual", [value, 0.0, 0.0])
}

pub fn serve(folder: &TempDir) -> Server {
    View::follow(folder.path()).unwrap().serve(Some(0)).unwrap()
}

pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
}

/// `head` is the request line and the headers, each ending in `\n`.
pub fn begin(address: SocketAddr, head: &str) -> TcpStream {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    // A server that refuses may hang up before it has all.
    _ = socket.write_all(head.replace('\n', "\r\n").as_bytes());
    socket
}

pub fn send(address: SocketAddr, head: &str) -> Reply {
    receive(begin(address, &format!("{head}\n\n")))
}

pub fn receive(mut socket: TcpStream) -> Reply {
    let mut bytes = Vec::new();
    _ = socket.read_to_end(&mut bytes);
    let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").expect("a reply");
    let head = String::from_utf8_lossy(&bytes[..end]).to_lowercase();
    Reply { status: head[9..12].parse().unwrap(), head, body: bytes[end + 4..].to_vec() }
}

/// The path with the server's secret before it.
pub fn with_secret(server: &Server, path: &str) -> String {
    format!("/{}{path}", server.url().split('/').nth(3).unwrap())
}

/// Asks, and leaves the reply unread.
pub fn request(server: &Server, path: &str) -> TcpStream {
    let path = with_secret(server, path);
    begin(server.address(), &format!("GET {path} HTTP/1.1\nHost: localhost\n\n"))
}

pub fn fetch(server: &Server, path: &str) -> Reply {
    receive(request(server, path))
}

pub fn post(server: &Server, path: &str) -> u16 {
    let (host, path) = (server.address(), with_secret(server, path));
    send(host, &format!("POST {path} HTTP/1.1\nHost: {host}\nOrigin: http://{host}")).status
}

pub fn get(server: &Server, question: &str) -> Value {
    let reply = fetch(server, &format!("/api/{question}"));
    let answer = serde_json::from_slice(&reply.body).unwrap();
    assert_eq!(reply.status, 200, "{question}: {answer}");
    answer
}

/// Asks until the answer passes.
pub fn wait_for(server: &Server, question: &str, passes: impl Fn(&Value) -> bool) -> Value {
    let started = Instant::now();
    loop {
        let answer = get(server, question);
        if passes(&answer) {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "{question}: {answer}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// What lies at a JSON pointer in each element of a list.
pub fn each(list: &Value, pointer: &str) -> Vec<Value> {
    let elements = list.as_array().unwrap().iter();
    elements.filter_map(|element| element.pointer(pointer).cloned()).collect()
}
