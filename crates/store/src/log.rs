//! The workspace's transactions, numbered in the order of their commits.

use std::time::Duration;

use warrant_ledger::{Addition, Log, Page, Row, random_name};

use crate::link::time_for;
use crate::{Result, Store, Trouble, TroubleKind};

const PAGE: &str = "
    SELECT head, rewrites, (SELECT max(version) FROM warrant.migrations),
        (SELECT id FROM warrant.transactions WHERE workspace = $1 AND number = $2), number, next.id, body
    FROM warrant.workspaces LEFT JOIN (
        SELECT number, id, body, sum(octet_length(body)) OVER (ORDER BY number) AS bytes
        FROM warrant.transactions WHERE workspace = $1 AND number > $2 AND number <= $2 + $3
    ) next ON bytes <= $4 OR $5 AND bytes = octet_length(body)
    WHERE workspaces.id = $1 ORDER BY number";

type Found = (i64, i64, i64, Option<String>, Option<i64>, Option<String>, Option<String>);

/// One writer's use of a store's transactions.
struct Writer {
    store: Store,
    name: String,
}

impl Store {
    pub fn log(&self) -> Box<dyn Log> {
        Box::new(Writer { store: self.clone(), name: random_name() })
    }

    pub(crate) fn page(&self, after: i64, bytes: usize) -> Result<Page> {
        let (is_bulk, room) = (bytes >= Page::BULK, i64::try_from(bytes).unwrap_or(i64::MAX));
        let found: Vec<Found> = self.call_for(time_for(bytes), async |connection, _| {
            let query = sqlx::query_as(PAGE).bind(self.id()).bind(after);
            query
                .bind(Page::ROWS.min(room / 256))
                .bind(room)
                .bind(is_bulk)
                .fetch_all(connection)
                .await
        })?;
        let Some((head, rewrites, schema, anchor, ..)) = found.first().cloned() else {
            return Err(Trouble::refused(
                format!("the database at {} has no workspace {}", self.place(), self.id()),
                "check the URL; or fill it from .warrant/ledger with `warrant sync`",
            ));
        };
        self.expect_schema(schema)?;
        let row = |(.., number, id, text): Found| Some((number?, Row { id: id?, text: text? }));
        Ok(Page { head, rewrites, anchor, rows: found.into_iter().filter_map(row).collect() })
    }
}

impl Log for Writer {
    fn name(&self) -> &str {
        self.store.id()
    }

    fn is_at_work(&self) -> bool {
        self.store.worker.at_work().is_some()
    }

    fn page(&self, after: i64, bytes: usize) -> Result<Page> {
        self.store.page(after, bytes)
    }

    fn get(&self, id: &str) -> Result<Option<String>> {
        let sql =
            "SELECT body FROM warrant.transactions WHERE workspace || '/' || id = $1 || '/' || $2";
        self.store.call_for(time_for(Page::BULK), async |connection, _| {
            sqlx::query_scalar(sql).bind(self.store.id()).bind(id).fetch_optional(connection).await
        })
    }

    fn add(&self, Addition { new, edited, after, turn }: Addition<'_>) -> Result<bool> {
        let [(ids, texts), (edited_ids, edited_texts)] = [new, edited].map(|rows| {
            rows.iter().map(|row| (&*row.id, &*row.text)).collect::<(Vec<_>, Vec<_>)>()
        });
        let bytes = texts.iter().chain(&edited_texts).map(|text| text.len()).sum();
        let mut pause = Duration::from_micros(300);
        loop {
            let said = self.store.call_for(time_for(bytes), async |connection, worker| {
                sqlx::query_scalar::<_, String>(
                    "SELECT warrant.append($1, $2, $3, $4, $5, $6, $7, $8, $9)",
                )
                .bind(self.store.id())
                .bind(worker)
                .bind(&self.name)
                .bind(after)
                .bind(turn.as_secs_f64().min(self.store.space.worker_timeout.into()))
                .bind(&ids)
                .bind(&texts)
                .bind(&edited_ids)
                .bind(&edited_texts)
                .fetch_one(connection)
                .await
            });
            let unsure = |trouble: Trouble| match trouble.kind {
                TroubleKind::Away => {
                    let hint = "the write may have arrived; see `warrant log` once it is back";
                    Trouble { kind: TroubleKind::Unsure, hint: hint.into(), ..trouble }
                }
                _ => trouble,
            };
            match &*said.map_err(unsure)? {
                "closed" => {
                    let message =
                        "this workspace's ledger has moved from the database to its folder";
                    return Err(Trouble::refused(
                        message,
                        "nothing was written; pull, or run `warrant sync --to folder`",
                    ));
                }
                "wait" => std::thread::sleep(pause),
                said => return Ok(said == "written"),
            }
            pause = (pause * 3 / 2).min(Duration::from_millis(50));
        }
    }
}
