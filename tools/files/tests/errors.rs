//! A caller can tell from an error's variant what to do next.

use dormouse::Store;
use dormouse_files::import::{Plan, Request};
use dormouse_files::sources::{Options, Role, files};
use dormouse_files::{Error, stream};

fn check_table(text: &str, options: Options) -> Error {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log.csv");
    std::fs::write(&path, text).unwrap();
    let (store, files) = (folder.path().join("robot.mem"), files(&[path], None).unwrap());
    let request = Request { store, files, meta: None, options, again: false, progress: |_, _| {} };
    Plan::check(&request, None).err().expect("the table is refused")
}

#[test]
fn an_error_keeps_its_kind_when_its_place_is_added() {
    let error = check_table("a,b\n1,2\n3,oops\n4,5\n", Options::default());
    assert!(matches!(&error, Error::BadInput(text) if text.contains("log.csv, line 3")), "{error}");

    let columns = vec![("speed".into(), Role::Ignore)];
    let error = check_table("a,b\n1,2\n", Options { columns, ..Options::default() });
    assert!(matches!(&error, Error::BadOptions(text) if text.contains("log.csv: ")), "{error}");

    let error = files(&["no-such-file.csv".into()], None).err().unwrap();
    assert!(matches!(&error, Error::Io(cause) if cause.kind() == std::io::ErrorKind::NotFound));
    assert!(error.to_string().starts_with("no-such-file.csv: "), "{error}");
}

#[test]
fn a_message_names_an_option_as_its_field_is_called() {
    let error = check_table("a,b\n1,2\n3,\n4,5\n", Options::default()).to_string();
    assert!(error.contains("the option `fill`") && !error.contains("--"), "{error}");
}

#[test]
fn a_stream_that_the_store_refuses_gives_the_engines_error() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::builder().open(folder.path()).unwrap();
    store.close().unwrap();
    let lines = &b"{\"note\":\"late\"}\n"[..];
    let stored = stream::remember::<Error>(&store, lines, stream::Options::default(), |_| Ok(()));
    let error = stored.unwrap_err();
    assert!(matches!(error.store_error(), Some(dormouse::Error::Closed)), "{error}");
    assert!(error.to_string().starts_with("line 1: "), "{error}");
}
