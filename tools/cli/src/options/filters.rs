//! The options that make a [`Filter`].

use anyhow::{Result, anyhow};
use dormouse::{Condition, Dreams, Filter, Near, Parameter, Place, Time};
use dormouse_ask::times::{Since, since, until};

use super::values::{parameter, place};
use super::wrong_usage;

/// Conditions that a memory must all meet.
#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Meeting a condition, such as "room = 'hall' and confidence > 0.9"; can be repeated
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    conditions: Vec<String>,
    /// The value of :NAME in a condition; its kind is read as in `update --set`
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    #[arg(requires = "conditions")]
    parameters: Vec<(String, Parameter)>,
    /// At this time or later: RFC 3339, a date, Unix seconds, or an age such as 10m
    #[arg(long, value_name = "TIME", value_parser = since, allow_negative_numbers = true)]
    since: Option<Since>,
    /// At this time or earlier, or of at least this age; a date alone takes in the whole day
    #[arg(long, value_name = "TIME", value_parser = until, allow_negative_numbers = true)]
    until: Option<Time>,
    /// In this coordinate frame; '' stands for memories that have none
    #[arg(long, value_name = "NAME")]
    frame: Option<String>,
    /// Close to this place; it needs --frame if the store has places in several
    #[arg(long, value_name = "X,Y[,Z]", value_parser = place, allow_hyphen_values = true)]
    near: Option<Place>,
    /// How close
    #[arg(long, value_name = "METRES", requires = "near", allow_negative_numbers = true)]
    within: Option<f64>,
    /// With this tag; repeat it to ask for several
    #[arg(long)]
    tag: Vec<String>,
}

impl Filters {
    /// Whether no filter was given.
    pub fn is_empty(&self) -> bool {
        self.filter_at_any_distance(Dreams::Without).is_ok_and(|filter| filter == Filter::new())
    }

    /// For a command that changes what passes: as Unix seconds, `--since 60` passes everything.
    pub(super) fn refuse_missing_unit(&self) -> Result<()> {
        let Some(seconds) = self.since.and_then(|since| since.bare_seconds) else { return Ok(()) };
        Err(anyhow!(
            "--since {seconds} lies in 1970; write an age as {seconds}s, or Unix seconds as {seconds}.0"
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
                return Err(anyhow!("--param {name} is given twice"));
            }
        }
        let parse = |text: &String| Ok(Condition::new(text, self.parameters.clone())?);
        self.conditions.iter().map(parse).collect()
    }
}
