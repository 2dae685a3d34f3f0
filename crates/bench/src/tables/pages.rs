//! Each page of the server, at each size.

use std::io::{BufRead, Read, Write};
use std::net::TcpStream;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::cells::{self, count, times, verdict};
use crate::Options;
use crate::data::records::{CLAIMS, JOBS, LEAF, TOPIC, id};
use crate::data::words;
use crate::harness::{Expect, Probe, Sample, Service, medians};
use crate::warrant::Workspace;

/// The most wall time that a page may take at 100,000 records.
const TARGET: Duration = Duration::from_millis(50);

/// A row's name, its page, and a part of that.
fn rows() -> Vec<(String, String, &'static str)> {
    let (top, own) = (id(0), |place| id(LEAF * TOPIC + place));
    let rows = [
        ("overview", "/".into(), "What fell?"),
        ("inbox", "/inbox".into(), "searched for drift"),
        ("intents", "/intents".into(), "criteria met"),
        ("intents-below", format!("/intents/{top}"), "criteria met"),
        ("jobs", "/jobs".into(), "Held back"),
        ("jobs-below", format!("/jobs/{top}"), "Held back"),
        ("claims", "/list/claim".into(), "Page 1 of"),
        ("jobs-far", "/list/job?page=50".into(), "Page 50 of"),
        ("top-intent", format!("/records/{top}"), "History"),
        ("claim", format!("/records/{}", own(CLAIMS.end - 1)), "What it rests on"),
        ("job", format!("/records/{}", own(JOBS.end - 1)), "History"),
        ("review", format!("/review/{}", own(CLAIMS.end - 1)), "What you sign"),
        ("search", format!("/search?q={}", words::common()), "These are the best"),
        ("activity", "/activity".into(), "Added"),
    ];
    rows.map(|(name, path, part)| (format!("pages/{name}"), path, part)).into()
}

pub fn names() -> Vec<String> {
    rows().into_iter().map(|row| row.0).collect()
}

struct Server {
    service: Service,
    host: String,
    token: String,
}

impl Server {
    fn start(Workspace(sandbox): &Workspace) -> Result<Rc<Self>> {
        let (service, _, output) =
            Service::piped(&mut sandbox.command(["serve", "--port", "0", "--rate", "100000"]))?;
        let url = output.lines().next().context("the server printed no address")??;
        let (host, token) =
            url.trim_start_matches("http://").split_once("/?token=").context(url.clone())?;
        Ok(Rc::new(Self { service, host: host.into(), token: token.into() }))
    }

    fn probe(self: Rc<Self>, path: &str, part: &str) -> Probe {
        let request = format!(
            "GET {path} HTTP/1.0\r\nhost: {}\r\nauthorization: Bearer {}\r\n\r\n",
            self.host, self.token
        );
        let expect = Expect::text(part);
        Box::new(move || {
            let (before, start, mut page) = (self.service.cpu()?, Instant::now(), String::new());
            let mut stream = TcpStream::connect(&self.host)?;
            stream.write_all(request.as_bytes())?;
            stream.read_to_string(&mut page)?;
            let wall = start.elapsed();
            expect.check(&page)?;
            Ok(Sample { cpu: self.service.cpu()?.saturating_sub(before), wall, bytes: page.len() })
        })
    }
}

pub fn print(options: &Options) -> Result<()> {
    let servers = options.sizes.iter().map(|&size| Server::start(&Workspace::warm(options, size)?));
    let servers = servers.collect::<Result<Vec<_>>>()?;
    let sizes = options.sizes.iter().copied().map(count);
    let columns: Vec<_> = ["Row".into()]
        .into_iter()
        .chain(sizes)
        .chain(["Most KB".into(), "50 ms at 100,000".into()])
        .collect();
    cells::heading(
        "Pages",
        "Median CPU time in ms at each number of records, with wall time in brackets. The target is for wall time.",
        &columns,
    );
    for (name, path, part) in rows().into_iter().filter(|row| options.wants(&row.0)) {
        let probes = servers.iter().map(|server| server.clone().probe(&path, part)).collect();
        let measured = medians(probes, options.samples).context(name.clone())?;
        let result = options
            .sizes
            .binary_search(&100_000)
            .map_or("not run".into(), |at| verdict(measured[at].wall < TARGET));
        let size = measured.iter().map(|sample| sample.bytes / 1000).max().unwrap_or(0);
        cells::row(
            &[name]
                .into_iter()
                .chain(measured.into_iter().map(times))
                .chain([size.to_string(), result])
                .collect::<Vec<_>>(),
        );
    }
    Ok(())
}
