//! `pending`, `approve` and `reject`.

use std::path::PathBuf;

use clap::Args;
use warrant_core::model::Verdict;
use warrant_core::ops::{Decide, Packet, Page, Pending, Receipt, Review, Signer, Written};
use warrant_core::{Error, Result, text};

use super::keys::Desk;
use super::{Global, prose};
use crate::render::Render;
use crate::terminal;

const NOTHING_WAITS: &str = "Nothing waits for a decision.";
const EXAMPLES: &str = "\
Run it in your own terminal. It shows what you would sign, then asks for your passphrase once.

Examples:
  warrant approve c-7k i-4k
  warrant approve q-2m --option \"log scale\"
  warrant reject q-2m --why \"The fit is not converged\"
  warrant approve        # go through all that waits";

pub fn pending(global: &Global) -> Result<()> {
    let records = global.workspace()?.run(Pending)?;
    if records.is_empty() && !global.json {
        terminal::say(|text| text.line(NOTHING_WAITS));
    }
    terminal::print(&Page { records, omitted: 0 }, global.json)
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct DecideArgs {
    /// Claims, intents, requests, memories, links or policies [default: ask about each that waits]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The answer, for a request that offers options
    #[arg(long, value_name = "TEXT", requires = "ids", allow_hyphen_values = true)]
    option: Option<String>,
    /// The reason
    #[arg(long, value_name = "TEXT", requires = "ids", allow_hyphen_values = true, value_parser = prose)]
    why: Option<String>,
    /// The key to sign with [default: the one that you last used here]
    #[arg(long, value_name = "PRIVATE_KEY")]
    key: Option<PathBuf>,
}

struct Answer {
    packet: Packet,
    verdict: Verdict,
    option: Option<String>,
}

impl DecideArgs {
    pub fn run(self, verdict: Verdict, global: &Global) -> Result<()> {
        let mut desk = Desk::at(global)?;
        let answers =
            if self.ids.is_empty() { sitting(&mut desk)? } else { self.named(verdict, &mut desk)? };
        if answers.is_empty() {
            return terminal::data(if global.json { "{}\n" } else { "" });
        }
        let mut records = Vec::new();
        let signed = self.sign(answers, &mut desk, &mut records);
        if let Some(first) = records.first().cloned() {
            global.written(&Written { first, records })?;
        }
        signed
    }

    fn named(&self, verdict: Verdict, desk: &mut Desk<'_>) -> Result<Vec<Answer>> {
        let mut answers: Vec<Answer> = Vec::new();
        for id in &self.ids {
            let packet = desk.workspace.run(Review { id: id.clone() })?;
            if answers.iter().all(|earlier| earlier.packet.subject.id != packet.subject.id) {
                show(&packet);
                let option = packet.choose(verdict, self.option.as_deref())?;
                answers.push(Answer { packet, verdict, option });
            }
        }
        Ok(answers)
    }

    fn sign(
        &self,
        answers: Vec<Answer>,
        desk: &mut Desk<'_>,
        done: &mut Vec<Receipt>,
    ) -> Result<()> {
        let said = |answer: &Answer| {
            let option =
                answer.option.iter().map(|option| format!(" with \"{}\"", text::line(option, 200)));
            format!(
                "{} {}{}",
                answer.verdict,
                answer.packet.subject.name(),
                option.collect::<String>()
            )
        };
        let all = answers.iter().map(said).collect::<Vec<_>>().join(", ");
        terminal::say(|text| text.line(format_args!("You are about to {all}.")));
        let signer = &desk.enrolled_signer(self.key.as_deref())?;
        // Otherwise nothing would stand between reading the packet and signing it.
        let needs_pause = !signer.is_protected() && self.key.is_none() && !self.ids.is_empty();
        if needs_pause
            && !matches!(terminal::ask("Sign? [y/N] ")?.to_lowercase().as_str(), "y" | "yes")
        {
            return Err(Error::refused("nothing was signed", "answer y to sign"));
        }
        for Answer { packet, verdict, option } in answers {
            let why = self.why.clone();
            done.push(desk.workspace.run(Decide {
                packet: &packet,
                verdict,
                option,
                why,
                signer,
            })?);
            desk.remember(signer)?;
        }
        Ok(())
    }
}

fn show(packet: &Packet) {
    terminal::say(|text| {
        packet.render(text);
        text.line("");
    });
}

/// Shows each record that waits, and takes an answer to it.
fn sitting(desk: &mut Desk<'_>) -> Result<Vec<Answer>> {
    let (waiting, mut answers) = (desk.workspace.run(Pending)?, Vec::new());
    if waiting.is_empty() {
        terminal::say(|text| text.line(NOTHING_WAITS));
    }
    for record in waiting {
        let packet = match desk.workspace.run(Review { id: record.id.to_string() }) {
            Ok(packet) => packet,
            Err(error) => {
                terminal::report(&error, false);
                continue;
            }
        };
        show(&packet);
        let yes = if packet.choose(Verdict::Approve, None).is_ok() {
            "[a]pprove"
        } else {
            "Type an option or its start"
        };
        let answer = loop {
            let typed = terminal::ask(&format!("{yes}, [r]eject or [s]kip? "))?;
            let whole = packet.options.iter().find(|option| **option == typed);
            let begun: Vec<_> =
                packet.options.iter().filter(|option| option.starts_with(&typed)).collect();
            let (verdict, option) = match (
                whole.map_or(typed.to_lowercase(), String::clone).as_str(),
                whole,
                &begun[..],
            ) {
                ("reject", ..) | ("r", None, _) => (Verdict::Reject, None),
                (_, Some(option), _) => (Verdict::Approve, Some(option.as_str())),
                ("s" | "skip", ..) => break None,
                ("a" | "approve", ..) => (Verdict::Approve, None),
                (_, _, [option]) if !typed.is_empty() && *option != "reject" => {
                    (Verdict::Approve, Some(option.as_str()))
                }
                _ => continue,
            };
            if let Ok(option) = packet.choose(verdict, option) {
                break Some((verdict, option));
            }
        };
        answers.extend(answer.map(|(verdict, option)| Answer { packet, verdict, option }));
    }
    Ok(answers)
}
