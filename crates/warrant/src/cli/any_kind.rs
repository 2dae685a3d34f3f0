//! `add` and `revise`: a subcommand for each kind of record, with an option for each field.

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Subcommand};
use serde_json::{Value, json};
use strum::VariantArray;
use warrant_core::Result;
use warrant_core::model::{Field, Fields, Form, Kind, Mode};

use super::{Global, Revision, prose};

pub const ADD_EXAMPLES: &str = "\
Examples:
  warrant add obligation \"Show that the gap survives L → ∞\" --claim c-7k
  warrant add run \"sbatch scan.sh 16\" --subject c-7k --host cluster --job 4242
  warrant add request \"Which cutoff?\" --about c-7k --options 1e-8 --options 1e-10";

/// The entry of one record, and what else a revision of it takes.
pub struct Entry<const REVISES: bool>(Vec<Value>);

impl<const REVISES: bool> Entry<REVISES> {
    pub fn run(self, global: &Global) -> Result<()> {
        global.write_one(&self.0)
    }

    fn fields(kind: Kind) -> impl Iterator<Item = &'static Field> {
        kind.fields().iter().filter(|field| match field.mode {
            Mode::Required | Mode::Optional => true,
            Mode::Fixed | Mode::Once => !REVISES,
            Mode::Kept => false,
        })
    }

    fn with_options(command: Command) -> Command {
        let kind: Kind = command.get_name().parse().expect("it is named after a kind");
        let command = if REVISES { Revision::augment_args(command) } else { command };
        command.args(Self::fields(kind).map(|field| {
            let is_required = !REVISES && matches!(field.mode, Mode::Required | Mode::Fixed);
            let argument = argument(field).required(is_required);
            match is_required && field.name == kind.title_field().name {
                true => argument,
                false => argument.long(field.name.replace('_', "-")).aliases(singular(kind, field)),
            }
        }))
    }
}

fn argument(field: &Field) -> Arg {
    let argument = Arg::new(field.name).help(field.doc);
    let argument = match field.form {
        Form::Choice(choices) | Form::Choices(choices) => {
            argument.value_name("CHOICE").value_parser(PossibleValuesParser::new(choices))
        }
        Form::Flag => argument
            .value_name("BOOL")
            .value_parser(["true", "false"])
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true"),
        Form::Link(..) | Form::Links(..) => argument.value_name("ID"),
        Form::Paths | Form::Pins | Form::Sources => argument.value_name("PATH"),
        Form::Fraction => argument.value_name("0..1"),
        Form::Seconds => argument.value_name("TIME"),
        Form::Values => argument
            .value_name("JSON")
            .value_parser(|text: &str| serde_json::from_str::<Fields>(text)),
        _ => argument.value_name("TEXT").allow_hyphen_values(true).value_parser(prose),
    };
    if is_list(field) { argument.action(ArgAction::Append) } else { argument }
}

/// Returns the name of a list's option as other commands spell it, such as `--input` for `inputs`.
fn singular(kind: Kind, field: &Field) -> Option<String> {
    let one =
        field.name.strip_suffix('s').filter(|one| is_list(field) && kind.field(one).is_none());
    one.map(|one| one.replace('_', "-"))
}

fn is_list(field: &Field) -> bool {
    matches!(
        field.form,
        Form::Texts | Form::Choices(_) | Form::Links(..) | Form::Paths | Form::Pins | Form::Sources
    )
}

impl<const REVISES: bool> Subcommand for Entry<REVISES> {
    fn augment_subcommands(command: Command) -> Command {
        let kinds = Kind::VARIANTS.iter().filter(|kind| Self::fields(**kind).next().is_some());
        let named = |&kind: &Kind| Command::new(<&str>::from(kind)).about(kind.doc());
        command.subcommands(kinds.map(|kind| named(kind).defer(Self::with_options)))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        name.parse::<Kind>().is_ok()
    }
}

impl<const REVISES: bool> FromArgMatches for Entry<REVISES> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let missing = || clap::Error::new(clap::error::ErrorKind::MissingSubcommand);
        let (name, given) = matches.subcommand().ok_or_else(missing)?;
        let mut entry = json!({"kind": name});
        for field in Self::fields(name.parse().map_err(|_| missing())?) {
            let one = || given.get_one::<String>(field.name);
            entry[field.name] = match field.form {
                Form::Values => json!(given.get_one::<Fields>(field.name)),
                Form::Flag => json!(one().map(|flag| flag == "true")),
                _ if is_list(field) => {
                    json!(given.get_many::<String>(field.name).map(Vec::from_iter))
                }
                _ => json!(one()),
            };
        }
        let revision = REVISES.then(|| Revision::from_arg_matches(given)).transpose()?;
        Ok(Self(vec![entry, json!(revision)]))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
