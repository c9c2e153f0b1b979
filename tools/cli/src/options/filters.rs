//! The options that make a [`Filter`].

use anyhow::{Result, anyhow, bail};
use dormouse::{Condition, Dreams, Filter, Near, Parameter, Place, Time};
use dormouse_ask::times::{Since, since, until};

use super::values::{parameter, place};
use crate::error::wrong_usage;

/// Conditions that a memory must all meet.
#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Take only memories that meet this condition, such as "room = 'hall' and confidence > 0.9".
    /// Repeat it to require several
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    conditions: Vec<String>,
    /// Give the value of :NAME in a condition. It is written as for `update --set`
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    #[arg(requires = "conditions")]
    parameters: Vec<(String, Parameter)>,
    /// Take only memories from this time on. Write a date, an RFC 3339 time, Unix seconds, or an
    /// age such as 10m
    #[arg(long, value_name = "TIME", value_parser = since, allow_negative_numbers = true)]
    since: Option<Since>,
    /// Take only memories up to this time, written as for --since. A date alone includes that whole
    /// day
    #[arg(long, value_name = "TIME", value_parser = until, allow_negative_numbers = true)]
    until: Option<Time>,
    /// Take only memories in this coordinate frame. Write '' for those that have no frame
    #[arg(long, value_name = "NAME")]
    frame: Option<String>,
    /// Take only memories close to this place. Add --within, and also --frame if the store has
    /// places in several frames
    #[arg(long, value_name = "X,Y[,Z]", value_parser = place, allow_hyphen_values = true)]
    near: Option<Place>,
    /// The greatest distance from --near
    #[arg(long, value_name = "METRES", requires = "near", allow_negative_numbers = true)]
    within: Option<f64>,
    /// Take only memories that have this tag. Repeat it to require several
    #[arg(long)]
    tag: Vec<String>,
}

impl Filters {
    /// Whether no filter was given.
    pub fn is_empty(&self) -> bool {
        self.filter_at_any_distance(Dreams::Without).is_ok_and(|filter| filter == Filter::new())
    }

    /// Refuses `--since 60` in a command that changes memories. As Unix seconds it would match them
    /// all.
    pub(super) fn refuse_missing_unit(&self) -> Result<()> {
        let Some(seconds) = self.since.and_then(|since| since.bare_seconds) else { return Ok(()) };
        Err(anyhow!(
            "--since {seconds} would mean a time in 1970; write an age as {seconds}s, or Unix \
             seconds as {seconds}.0"
        ))
    }

    pub fn filter(&self, dreams: Dreams) -> Result<Filter> {
        if self.near.is_some() && self.within.is_none() {
            return Err(wrong_usage(anyhow!(
                "--near needs --within METRES, except in `list --order distance`"
            )));
        }
        self.filter_at_any_distance(dreams)
    }

    /// As [`filter`](Self::filter), but `--near` without a radius passes every place.
    pub fn filter_at_any_distance(&self, dreams: Dreams) -> Result<Filter> {
        let within = self.within.unwrap_or(f64::INFINITY);
        Ok(Filter {
            since: self.since.map(|since| since.time),
            until: self.until,
            near: self.near.map(|place| Near { place, within }),
            frame: self.frame.clone(),
            tags: self.tag.clone(),
            modalities: Vec::new(),
            conditions: self.conditions().map_err(wrong_usage)?,
            dreams,
        })
    }

    fn conditions(&self) -> Result<Vec<Condition>> {
        for (position, (name, _)) in self.parameters.iter().enumerate() {
            if self.parameters[..position].iter().any(|(earlier, _)| earlier == name) {
                bail!("--param {name} is given twice");
            }
        }
        let parse = |text: &String| Ok(Condition::new(text, self.parameters.clone())?);
        self.conditions.iter().map(parse).collect()
    }
}
