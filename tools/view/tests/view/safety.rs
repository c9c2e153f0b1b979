//! Which requests are served, their limits, and what a store's content can do in a browser.

use std::io::Read;
use std::time::Duration;

use dormouse_view::View;

use crate::support::*;

#[test]
fn the_server_listens_on_loopback_and_names_a_port_that_is_taken() {
    let (_store, folder) = store();
    let server = serve(&folder);
    assert!(server.address().ip().is_loopback());
    let port = server.address().port();
    let error = View::follow(folder.path()).unwrap().serve(Some(port)).err().unwrap();
    assert!(error.to_string().starts_with(&format!("cannot listen on port {port}: ")), "{error}");
}

#[test]
fn only_a_loopback_host_header_is_accepted_with_any_port() {
    let (_store, folder) = store();
    let server = serve(&folder);
    let path = with_secret(&server, "/api/store");
    let status = |rest: &str| send(server.address(), &format!("GET {path} HTTP/1.1{rest}")).status;
    for own in ["localhost", "LocalHost:9000", "127.0.0.1:80", "[::1]", "[::1]:7878"] {
        assert_eq!(status(&format!("\nHost: {own}")), 200, "{own}");
    }
    let foreign = [
        "a.test",
        "localhost.a.test",
        "127.0.0.1.a.test:80",
        "localhost:80@a.test",
        "localhost:",
        "",
    ];
    for host in foreign {
        assert_eq!(status(&format!("\nHost: {host}")), 403, "{host}");
    }
    assert_eq!(status(""), 403);
    assert_eq!(status("\nHost: localhost\nSec-Fetch-Site: cross-site"), 403);
    assert_eq!(status("\nHost: localhost\nHost: a.test"), 403);
    let proxied = format!("GET http://a.test{path} HTTP/1.1\nHost: localhost");
    assert_eq!(send(server.address(), &proxied).status, 403);
}

#[test]
fn nothing_is_served_without_the_secret_of_this_very_server() {
    let (store, folder) = store();
    store.remember(seen(1.0).payload("image/png", "picture")).unwrap();
    let (server, other) = (serve(&folder), serve(&folder));
    let ask = |path: &str| send(server.address(), &format!("GET {path} HTTP/1.1\nHost: localhost"));
    let own = with_secret(&server, "");
    let guesses = ["", "/", &own[..own.len() - 1], &format!("{own}0"), &with_secret(&other, "")];
    for guess in guesses {
        for path in ["/", "/main.js", "/api/store", "/api/payload?id=1"] {
            let Reply { status, head, body } = ask(&format!("{guess}{path}"));
            let said = head + &String::from_utf8(body).unwrap();
            assert!(status == 403 && !said.contains(&own[1..]), "{guess}{path}: {said}");
        }
    }
    let page = ask(&format!("{own}/"));
    assert!(page.status == 200 && !page.head.contains("cookie"));
    assert!(ask(&own).head.contains(&format!("location: {own}/\r")));
}

#[test]
fn a_payload_is_a_picture_a_sound_or_a_download() {
    let (store, folder) = store();
    let shown = [("image/jpeg", "image/jpeg"), ("Audio/WAV; rate=8000", "audio/wav")];
    let saved = ["text/html", "image/svg+xml", "text/javascript", "image/png\r\nx-own: 1", ""];
    let types = shown.into_iter().chain(saved.map(|given| (given, "application/octet-stream")));
    for (given, _) in types.clone() {
        store.remember(seen(1.0).payload(given, "<script>")).unwrap();
    }
    let server = serve(&folder);
    for (id, (given, served)) in (1..).zip(types) {
        let Reply { head, body, .. } = fetch(&server, &format!("/api/payload?id={id}"));
        assert_eq!(body, b"<script>");
        assert!(head.contains(&format!("content-type: {served}\r")), "{head}");
        assert!(head.contains("sandbox") && head.contains("nosniff") && !head.contains("x-own"));
        assert_eq!(head.contains("content-disposition: attachment"), saved.contains(&given));
    }
}

#[test]
fn every_file_of_the_page_is_served_under_its_policy() {
    let (_store, folder) = store();
    let server = serve(&folder);
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("page");
    let mut paths = vec![root.clone()];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if !path.ends_with("types.d.ts") {
            let reply =
                fetch(&server, &format!("/{}", path.strip_prefix(&root).unwrap().display()));
            assert!(reply.body == std::fs::read(&path).unwrap(), "{}", path.display());
            assert!(
                reply.head.contains("script-src 'self';")
                    && reply.head.contains("ancestors 'none'")
            );
        }
    }
    assert_eq!(fetch(&server, "/../Cargo.toml").status, 404);
}

#[test]
fn a_request_that_is_too_large_or_makes_no_sense_is_refused_with_its_cause() {
    let (store, folder) = store();
    store.remember(seen(1.0).place(1.0, 2.0)).unwrap();
    let server = serve(&folder);
    assert_eq!(fetch(&server, &format!("/?{}", "a".repeat(31_000))).status, 200);
    assert_eq!(fetch(&server, &format!("/?{}", "a".repeat(33_000))).status, 431);
    for body in ["Content-Length: 1000000000000", "Transfer-Encoding: chunked"] {
        let head = format!("GET {} HTTP/1.1\nHost: localhost\n{body}", with_secret(&server, "/"));
        assert_eq!(send(server.address(), &head).status, 413);
    }
    for (question, cause) in [
        ("map?columns=201&rows=1", "1 to 200 cells"),
        ("map?columns=0&rows=1", "1 to 200 cells"),
        ("timeline?modality=smell", "unknown modality"),
        ("timeline?since=soon", "is not a time"),
        ("timeline?since=9&until=8", "later than"),
        ("memory?id=-1", "invalid digit"),
        ("payload?id=1", "has no payload"),
        ("nothing", "no such page"),
    ] {
        let reply = fetch(&server, &format!("/api/{question}"));
        let text = String::from_utf8(reply.body).unwrap();
        assert!((400..500).contains(&reply.status) && text.contains(cause), "{question}: {text}");
    }
    let most = u64::MAX;
    get(&server, "map?columns=9&rows=9&left=NaN&right=inf&bottom=5&top=-5");
    get(&server, &format!("timeline?since=1678-01-01&until=2261-01-01&day={most}"));
    get(&server, &format!("map?columns=9&rows=9&page={most}&dot={most}&hits=0,x,{most}"));
    assert_eq!(get(&server, &format!("forgetting?page={most}"))["tonight"]["page"], 0);
}

#[test]
fn stalled_clients_hold_up_nobody_and_are_dropped() {
    let (store, folder) = store();
    store.remember(seen(1.0).payload("audio/wav", vec![0; 16 << 20])).unwrap();
    let server = serve(&folder);
    let _not_reading = [(); 8].map(|()| request(&server, "/api/payload?id=1"));
    let not_sending = [(); 8].map(|()| begin(server.address(), "GET / HTTP/1.1\nHo"));
    assert_eq!(get(&server, "store")["memories"], 1);
    for mut socket in not_sending {
        socket.read_to_end(&mut Vec::new()).expect("the server hangs up first");
    }
}

#[test]
fn slow_clients_share_one_copy_and_a_reply_that_does_not_fit_waits_for_them() {
    // Two of these are more than the server may hold.
    const BYTES: usize = 33 << 20;
    let (store, folder) = store();
    for byte in [1, 2] {
        store.remember(seen(1.0).payload("audio/wav", vec![byte; BYTES])).unwrap();
    }
    let server = serve(&folder);
    let slow = [(); 4].map(|()| request(&server, "/api/payload?id=1"));
    for socket in &slow {
        socket.peek(&mut [0]).expect("its reply has begun");
    }
    assert!(fetch(&server, "/api/payload?id=1").body == vec![1; BYTES]);

    let waiting = request(&server, "/api/payload?id=2");
    waiting.set_read_timeout(Some(Duration::from_secs(2))).unwrap();
    waiting.peek(&mut [0]).expect_err("there is no room for its reply");
    assert_eq!(get(&server, "store")["memories"], 2);
    drop(slow);
    waiting.set_read_timeout(Some(PATIENCE)).unwrap();
    assert!(receive(waiting).body == vec![2; BYTES]);
}
