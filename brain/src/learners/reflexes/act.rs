//! What a reflex can do.

type Stage<World, Command> = Box<dyn FnMut(&World, u32) -> Option<Command> + Send>;

/// An action that takes some ticks. Its children follow it, each when the one before is over.
pub struct Act<World, Command> {
    pub(super) name: String,
    stages: Vec<Stage<World, Command>>,
}

#[derive(Default)]
pub(super) struct ActProgress {
    stage: usize,
    ticks: u32,
}

impl<World, Command> Act<World, Command> {
    /// One that does nothing but hold children.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), stages: Vec::new() }
    }

    /// `command` is called at each tick, with the ticks since the start, until it gives `None`.
    pub fn new(
        name: &str,
        command: impl FnMut(&World, u32) -> Option<Command> + Send + 'static,
    ) -> Self {
        Self { name: name.into(), stages: vec![Box::new(command)] }
    }

    /// Gives one command for so many ticks.
    pub fn hold(name: &str, command: Command, ticks: u32) -> Self
    where
        Command: Clone + Send + 'static,
    {
        Self::new(name, move |_, tick| (tick < ticks).then(|| command.clone()))
    }

    /// Adds a child, which may have children of its own.
    #[must_use]
    pub fn then(mut self, child: Self) -> Self {
        self.stages.extend(child.stages);
        self
    }

    /// This tick's command, or `None` once all is over.
    pub(super) fn poll(&mut self, progress: &mut ActProgress, world: &World) -> Option<Command> {
        loop {
            if let Some(command) = self.stages.get_mut(progress.stage)?(world, progress.ticks) {
                progress.ticks = progress.ticks.saturating_add(1);
                return Some(command);
            }
            *progress = ActProgress { stage: progress.stage + 1, ticks: 0 };
        }
    }
}
