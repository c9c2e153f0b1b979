//! `brain`: showing, exporting, importing and discarding a checkpoint.

use dormouse::Store;
use dormouse_brain::network::{Shape, Weights};
use dormouse_brain::{Brain, Config, Pace};
use serde_json::json;

use crate::support::Shell;

fn config() -> Config {
    let mut config = Config::plain(2, 3);
    (config.hidden, config.pace, config.learning.steps_min) = (4, Pace::LockStep, 0);
    config
}

/// A store that is still open, with a brain that has lived 64 ticks.
fn lived(shell: &Shell) -> Store {
    let store = Store::builder().open(shell.path("s")).unwrap();
    let mut brain = Brain::open(&store, config()).unwrap();
    for _ in 0..64 {
        brain.think(&[&[0.5, 1.0]]).unwrap();
        brain.outcome(1.0, None).unwrap();
    }
    brain.close().unwrap();
    store
}

#[test]
fn a_checkpoint_is_shown_and_exported_while_its_brain_is_running() {
    let shell = Shell::new();
    let _brain = Brain::open(&lived(&shell), config()).unwrap();
    let shown = &shell.json("brain s --export w.safetensors")[0];
    let checksum = Weights::from_safetensors(&shell.read("w.safetensors")).unwrap().checksum();
    let fields = ["parameters", "ticks", "updates", "checksum"].map(|field| &shown[field]);
    assert_eq!(json!(fields), json!([127, 64, 8, format!("{checksum:016x}")]));
    assert!(shell.ok("brain s").out.contains("2 inputs, 1 × 4 cells and 3 outputs"));
    shell.fails("brain s --import w.safetensors", "locked");
}

#[test]
fn an_import_must_fit_and_a_refusal_keeps_the_brain() {
    let shell = Shell::new();
    drop(lived(&shell));
    let before = shell.json("brain s");
    let wider = Shape { hidden: 5, ..config().shape() };
    shell.write("wider", Weights::random(wider, 8, 1).to_safetensors());
    shell.write("pickled.pt", "PK");
    shell.fails("brain s --import wider", "1 × 5 cells");
    shell.fails("brain s --import pickled.pt", "pickled.pt: unusable weights");
    shell.fails("brain s --import missing", "missing: No such file");
    assert_eq!(shell.json("brain s"), before);

    let fitting = Weights::random(config().shape(), 8, 1);
    shell.write("fitting", fitting.to_safetensors());
    let after = &shell.json("brain s --import fitting")[0];
    assert_eq!(after["checksum"], format!("{:016x}", fitting.checksum()));

    shell.ok("brain s --discard");
    shell.fails("brain s --discard", "has no brain to discard");
    shell.fails("brain s", "has no brain yet");
    assert_eq!(shell.column("brain s --import wider", "hidden"), json!([5]));
}

#[test]
fn falling_back_to_the_previous_checkpoint_gives_a_warning() {
    let shell = Shell::new();
    let store = lived(&shell);
    let mut transaction = store.transaction();
    transaction.put_state("brain", "not a brain");
    transaction.commit().unwrap();
    let run = shell.ok("brain s --json");
    assert!(run.err.contains("previous checkpoint") && run.out.contains("\"ticks\":64"), "{run:?}");
}
